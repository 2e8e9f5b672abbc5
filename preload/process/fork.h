/* Noticing a fork, whether or not it runs fork handlers. */
#pragma once

#include <sched.h>
#include <sys/syscall.h>

#include "base/base.h"

/* Registers memspy's fork handlers, unless that is done. */
void fork_add_handlers(void);

/* Whether this system call returns a second time, in a copy of the process, on the same stack. */
ALWAYS_INLINE bool fork_is_syscall(long number, long flags, long stack) {
#ifdef SYS_fork
  if (number == SYS_fork) return true;
#endif
  return number == SYS_clone && !(flags & CLONE_VM) && !stack;
}

/* Give it the result of such a call, on both sides. It returns the result. */
long fork_returned(long result);
