/* Hooks for the forks that run no fork handlers. They matter on a kernel without MADV_WIPEONFORK,
 * such as gVisor, where the child would otherwise go on writing to its parent's capture. */
#include "process/fork.h"

#include <unistd.h>

#include "common/next.h"
#include "record/recorder.h"

#define EACH_FUNCTION(X) X(_Fork) X(clone)
NEXT_FUNCTIONS(EACH_FUNCTION)

long fork_returned(long result) {
  /* A kernel that wipes pages has left the recorder unready. */
  if (result == 0 && recorder_is_ready()) recorder_note_fork();
  return result;
}

HOOK pid_t _Fork(void) { return (pid_t)fork_returned(NEXT(_Fork)()); }

struct start {
  int (*function)(void *);
  void *argument;
};

/* `start` lies in the child's copy of the parent's stack. */
static int start_child(void *start) {
  const struct start *programs = start;
  fork_returned(0);
  return programs->function(programs->argument);
}

/* The last three parameters are variadic to callers, and are only passed on. */
HOOK int hook_clone(int (*function)(void *), void *stack, int flags, void *argument,
                    pid_t *parent_tid, void *tls, pid_t *child_tid) __asm__("clone");

int hook_clone(int (*function)(void *), void *stack, int flags, void *argument, pid_t *parent_tid,
               void *tls, pid_t *child_tid) {
  /* memspy cannot reach its thread's state in a child that was given other thread-local storage. */
  if (!function || flags & (CLONE_VM | CLONE_SETTLS))
    return NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
  struct start start = {function, argument};
  return NEXT(clone)(start_child, stack, flags, &start, parent_tid, tls, child_tid);
}
