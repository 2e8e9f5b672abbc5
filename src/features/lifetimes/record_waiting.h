/* Births and frees of the heap's blocks that found its log locked. A collector may stop a thread
 * that holds the lock, and allocate before it lets that thread go on. So nobody waits: the change
 * is left here, and the next holder of the lock enters it. */
#pragma once

#include "features/log/format.h"

struct life_change {
  uintptr_t address;
  int64_t peak_before;
  struct capture_lifetime life; /* its bytes are 0 for a free */
};

/* Any thread may call the first two. The first returns false without room. */
bool life_waiting_add(const struct life_change *change);
bool life_waiting_exists(void);
/* Under the log's lock: the oldest change, unless its thread is still writing it. */
bool life_waiting_take(struct life_change *change);
void life_waiting_restart(void);
