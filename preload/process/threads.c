/* glibc maps a thread's stack by itself, so only this hook can tell which line made it.
 *
 * With each new stack glibc allocates one block, for thread-local storage, and frees it with the
 * stack. So that block shows for how long the stack exists. The thread's handle would not, and the
 * new thread may already have freed the place where it was stored. */
#include <pthread.h>

#include "capture/site.h"
#include "common/next.h"
#include "features/growth/record.h"
#include "record/sites/sites.h"
#include "record/threads/guard.h"

#define EACH_FUNCTION(X) X(pthread_create)
NEXT_FUNCTIONS(EACH_FUNCTION)

/* A pool's worker may run nothing but a library's code. The user's line is then the one that
 * started it, so a thread that a script starts begins by taking that stack from here. */
static struct start {
  void *(*run)(void *); /* NULL while the place is free */
  void *argument;
  uint32_t python_stack;
} starts[64];

static void *begin(void *place) {
  struct start start = *(struct start *)place;
  PUBLISH(((struct start *)place)->run, NULL);
  local.starter_python_stack = start.python_stack | SITE_PYTHON_INFERRED;
  return start.run(start.argument);
}

/* NULL if no script is running, or if all places are taken. */
static struct start *prepare_start(void *(*run)(void *), void *argument) {
  uint32_t python_stack = 0;
  GUARDED(guard) python_stack = sites_script_stack();
  /* A worker hands on the stack that it was given. With its own frames on top, a timer that starts
   * the next would make a longer one each time. */
  if (python_stack & SITE_PYTHON_INFERRED && local.starter_python_stack)
    python_stack = local.starter_python_stack;
  for (struct start *at = starts; python_stack && at < starts + COUNT_OF(starts); at++) {
    void *(*none)(void *) = NULL;
    /* Acquire pairs with each PUBLISH of NULL. */
    if (!__atomic_compare_exchange_n(&at->run, &none, run, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
      continue;
    at->argument = argument;
    at->python_stack = python_stack;
    return at;
  }
  return NULL;
}

HOOK int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *argument) {
  struct start *start = prepare_start(run, argument);
  local.last_block = NULL;
  int error =
      NEXT(pthread_create)(thread, attributes, start ? begin : run, start ? start : argument);
  if (error && start) PUBLISH(start->run, NULL);
  const void *block = local.last_block;
  if (!error && block && !local.own_calls)
    GUARDED(guard) growth_note_thread((struct mappings_caller){guard.thread, CALLER}, block);
  return error;
}
