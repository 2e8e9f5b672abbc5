/* Builds the model of one process: it reads the bytes of a capture, in which nothing is trusted,
 * and then analyses what it read. */
#pragma once

#include "capture/format.h"
#include "report/model/analysis.h"

/* Returns NULL, or why `header` is not the start of a readable capture of `bytes` bytes. */
const char *report_check_header(const struct capture_header *header, size_t bytes);

/* `capture` is aligned to 8 bytes and does not change meanwhile. The model keeps no pointer into
 * it. Returns NULL, or why it cannot be read. A process that left no mark is STATE_RUNNING: only
 * the caller can tell whether it died, and how long it has run. */
const char *report_read(struct arena *arena, const void *capture, size_t bytes,
                        struct report_process *process);
const char *report_read_with(struct arena *arena, const void *capture, size_t bytes,
                             struct report_choices choices, struct report_process *process);
