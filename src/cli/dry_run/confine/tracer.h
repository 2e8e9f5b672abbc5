/* The process that follows every thread of the job. If it dies, the kernel kills them all. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

/* Sets errno on failure. */
bool tracer_attach(pid_t job);
/* Returns once `job` has ended and none of the processes that it started is left. SIGCHLD has to
 * be blocked, and not ignored. */
void tracer_follow(pid_t job);
