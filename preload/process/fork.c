/* Hooks that tell the recorder of a fork before anything else runs in the child. They matter where
 * the kernel wipes no pages, as under gVisor or a seccomp filter: the child would go on writing to
 * its parent's capture. */
#include "process/fork.h"

#include <pthread.h>
#include <unistd.h>

#include "common/next.h"
#include "features/growth/record.h"
#include "guest/proc/own_memory.h"
#include "record/recorder.h"

/* What pthread_atfork calls. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
HOOK int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                           void *library);

#define EACH_FUNCTION(X) X(_Fork) X(clone) X(__register_atfork)
NEXT_FUNCTIONS(EACH_FUNCTION)

static void note_fork(void) {
  own_memory_restart();
  if (recorder_may_start()) recorder_note_fork();
}

static void note_child(void) {
  own_memory_after_fork();
  growth_note_child();
}

void fork_add_handlers(void) {
  static bool are_added;
  if (!__atomic_exchange_n(&are_added, true, __ATOMIC_RELAXED))
    pthread_atfork(own_memory_before_fork, note_child, note_fork);
}

/* The child's handlers run in the order in which they came, and may allocate. Other libraries add
 * theirs before memspy's constructor has run. */
int __register_atfork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void),
                      void *library) {
  fork_add_handlers();
  return NEXT(__register_atfork)(before, in_parent, in_child, library);
}

long fork_returned(long result) {
  if (result == 0) own_memory_restart();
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
