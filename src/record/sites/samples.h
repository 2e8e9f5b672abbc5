/* Samples of the heap's small blocks. Call these inside a guard. */
#pragma once

#include "base/base.h"

/* A small block has no room for its site in the block map, so its word there names one of these. */
struct sample {
  uint64_t site;
  int64_t weight;
  uint32_t row, bytes;
  uint32_t next_free;
  bool watched; /* as in struct heap_block */
};

/* Gives an id above 0 that fits in a row's place, or 0 when there is none left. No lock is taken,
 * but for more memory. */
uint32_t samples_keep(struct sample sample);
struct sample samples_get(uint32_t id);
void samples_watch(uint32_t id);
void samples_drop(uint32_t id);
