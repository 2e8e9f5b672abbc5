/* What the user is told at the end. It lies in memory that the command, the tracer and the child
 * before its exec all share. */
#pragma once

#include "base/base.h"

void account_open(void);
void account_add_child(void);
bool account_has_child(void);

/* A sentence on what was thrown away. */
PRINTF_LIKE(1) void account_note(const char *format, ...);
/* What the job was not allowed, to follow "refused: ". Repeats are left out. */
PRINTF_LIKE(1) void account_refuse(const char *format, ...);
/* Why the job must not run, or not run on. The first reason counts. */
PRINTF_LIKE(1) void account_stop(const char *format, ...);
bool account_is_stopped(void);

void account_say(void);
