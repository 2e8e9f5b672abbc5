#include "engines/cpython/interpreter/sleepers.h"

#include "engines/cpython/api/calls.h"

static python_call *real_sleep;
static uintptr_t sleepers[64]; /* any more go unnoticed */

static void *on_sleep(void *self, void *seconds) {
  python_pause();
  uintptr_t thread = (uintptr_t)python_api.PyGILState_GetThisThreadState();
  uintptr_t *slot = sleepers, *end = sleepers + COUNT_OF(sleepers);
  while (slot < end && !__atomic_compare_exchange_n(slot, &(uintptr_t){0}, thread, false,
                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    slot++;
  void *result = real_sleep(self, seconds);
  if (slot < end) STORE(*slot, 0);
  return result;
}

void python_sleepers_start(void) {
  python_sleepers_restart();
  python_wrap_builtin("time", "sleep", on_sleep, &real_sleep);
}

void python_sleepers_restart(void) {
  for (size_t i = 0; i < COUNT_OF(sleepers); i++)
    if (LOAD(sleepers[i])) STORE(sleepers[i], 0);
}

bool python_is_sleeping(uintptr_t thread) {
  for (size_t i = 0; i < COUNT_OF(sleepers); i++)
    if (LOAD(sleepers[i]) == thread) return true;
  return false;
}
