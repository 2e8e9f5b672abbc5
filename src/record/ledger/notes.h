/* Sentences for the report. Each distinct one is kept once, and a forked child inherits them.
 * Call these inside a guard. Losses that can happen on every call use capture_lose instead. */
#pragma once

#include "base/base.h"

/* `id` is a literal that names the kind of warning for programs (docs/reference/limits.md). */
PRINTF_LIKE(2) void notes_warn(const char *id, const char *format, ...);

/* Says that an optional hook is at work, as in "torch 2.3.1". */
PRINTF_LIKE(1) void notes_attached(const char *format, ...);

/* Writes all notes into a new capture, including those made before there was one. */
void notes_restart(void);

bool notes_exist(void);
