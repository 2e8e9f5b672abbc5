/* Follows the job from outside while it runs, and keeps the job file (features/job/format.h).
 * It has a thread to itself, so that a slow read of /proc never delays a signal. */
#pragma once

#include "cli/watch/child.h"
#include "features/job/model.h"

/* Makes the file, before the job starts. Its captures will go to `folder` too. */
void monitor_prepare(const char *folder, int64_t start_unix_ns);
void monitor_start(pid_t first_pid);
/* Takes a last reading, and completes the file, and returns what that holds. */
struct report_job *monitor_finish(struct arena *arena, const struct child *ended);
