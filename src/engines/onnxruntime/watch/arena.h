/* Counts the CPU's arenas of all sessions as one pool, whose ranges are their regions. Call these
 * inside a guard. */
#pragma once

#include "record/threads/slot.h"

void ort_arena_add_region(uintptr_t start, size_t bytes);
/* Does nothing for a block that is no region. */
void ort_arena_remove_region(uintptr_t start);

struct ort_block {
  uintptr_t address;
  size_t bytes;
  size_t grown_bytes; /* of the regions that were added for it */
  bool is_weight, is_pattern;
};

/* Returns false for a block outside the regions, such as one of pinned memory. */
bool ort_arena_add(const struct thread *thread, const struct ort_block *block);
void ort_arena_remove(uintptr_t address);
void ort_arena_fail(const struct thread *thread, size_t bytes);
/* The run that added a pattern has ended. */
void ort_arena_end_pattern(void);

/* What an arena says of itself, where its blocks cannot be seen. */
struct ort_totals {
  int64_t used_bytes, most_used_bytes, reserved_bytes;
};
/* `arena` tells arenas apart. Totals of zero say that it is gone. */
void ort_arena_set_totals(uintptr_t arena, struct ort_totals totals);
