/* glibc maps a thread's stack by itself, so only this hook can tell which line made it.
 *
 * With each new stack glibc allocates one block, for thread-local storage, and frees it with the
 * stack. So that block shows for how long the stack exists. The thread's handle would not, and the
 * new thread may already have freed the place where it was stored. */
#include <pthread.h>

#include "common/next.h"
#include "features/growth/record.h"
#include "record/threads/guard.h"

#define EACH_FUNCTION(X) X(pthread_create)
NEXT_FUNCTIONS(EACH_FUNCTION)

HOOK int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                        void *argument) {
  local.last_block = NULL;
  int error = NEXT(pthread_create)(thread, attributes, run, argument);
  const void *block = local.last_block;
  if (!error && block && !local.own_calls)
    GUARDED(guard) growth_note_thread((struct mappings_caller){guard.thread, CALLER}, block);
  return error;
}
