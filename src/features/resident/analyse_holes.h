/* Advice on the holes in pools whose ranges are known. */
#pragma once

#include "features/resident/model.h"

/* For each pool that is not inside another space. */
void holes_advise(struct arena *arena, struct report_process *process);

/* For an engine that gives its own advice on the holes of a pool inside another space. Each
 * advises, and ends with `remedy`, if its case applies. The first returns whether it did:
 * `more_bytes` is what the pool could still have added to its ranges. */
bool holes_advise_on_failure(struct arena *arena, struct report_process *process,
                             const struct report_space *space, int64_t more_bytes,
                             const char *remedy);
void holes_advise_on_fragmentation(struct arena *arena, struct report_process *process,
                                   const struct report_space *space, const char *remedy);

/* Whether most of the free memory lies in ranges that blocks keep reserved. */
static inline bool holes_are_pinned(const struct report_holes *holes) {
  return holes->stranded_count && holes->stranded_bytes >= holes->free_bytes / 2;
}
