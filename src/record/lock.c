#include "record/lock.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"
#include "record/guard.h"

enum { SPINS = 200, YIELDS = 20, NAP_NS = 50000 };

static uint32_t generation = 1;
static struct lock registry;
static uint64_t registry_signal_mask;

uint32_t lock_generation(void) { return LOAD(generation); }

void lock_next_generation(void) { BUMP(generation, 1); }

bool lock_try(struct lock *lock) {
  uint32_t mine = lock_generation(), holder = LOAD(lock->holder);
  /* Acquire pairs with lock_release. */
  return holder != mine && __atomic_compare_exchange_n(&lock->holder, &holder, mine, false,
                                                       __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void lock_take(struct lock *lock) {
  for (uint64_t tries = 0; !lock_try(lock); tries++) {
    if (tries < SPINS) continue;
    /* Yielding alone would starve a holder of lower priority. */
    if (tries < SPINS + YIELDS) {
      syscall(SYS_sched_yield);
    } else {
      syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NS}, NULL);
    }
  }
}

void lock_release(struct lock *lock) { PUBLISH(lock->holder, 0); }

void registry_lock(void) {
  if (local.registry_depth == 0) {
    uint64_t mask = sys_block_signals();
    lock_take(&registry);
    registry_signal_mask = mask;
  }
  local.registry_depth++;
}

void registry_unlock(void) {
  if (--local.registry_depth > 0) return;
  uint64_t mask = registry_signal_mask;
  lock_release(&registry);
  sys_restore_signals(mask);
}
