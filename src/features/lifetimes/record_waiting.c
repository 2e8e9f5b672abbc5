#include "features/lifetimes/record_waiting.h"

enum { SLOTS = 256 };

static struct slot {
  uint64_t number; /* that of its change, from 1, once that is whole */
  struct life_change change;
} slots[SLOTS];
static uint64_t added, taken;

bool life_waiting_add(const struct life_change *change) {
  uint64_t before = LOAD(added);
  do {
    if (before - ACQUIRE(taken) >= SLOTS) return false;
  } while (!__atomic_compare_exchange_n(&added, &before, before + 1, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
  slots[before % SLOTS].change = *change;
  PUBLISH(slots[before % SLOTS].number, before + 1);
  return true;
}

bool life_waiting_exists(void) { return LOAD(added) != LOAD(taken); }

bool life_waiting_take(struct life_change *change) {
  if (LIKELY(!life_waiting_exists())) return false;
  const struct slot *slot = &slots[taken % SLOTS];
  if (ACQUIRE(slot->number) != taken + 1) return false;
  *change = slot->change;
  PUBLISH(taken, taken + 1);
  return true;
}

void life_waiting_restart(void) { taken = added; }
