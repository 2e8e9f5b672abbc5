/* Finds memspy's own record of a block. Call these outside a guard. */
#pragma once

#include "engines/cpython/keepers/walk/graph.h"

struct block {
  uintptr_t key;  /* names it in the graph, where no object has that address; 0 for none */
  uint64_t site;  /* or 0 */
  int64_t weight; /* what it counts for in that site */
};

/* The size of the heap's block that starts at `address`, or 0. */
size_t block_heap_bytes(uintptr_t address);

/* What is left of the heap's block that `address` lies near the start of, or 0. */
size_t block_heap_bytes_from(uintptr_t address);

/* The block that a node itself lies in, or that NODE_MEMORY points at. A block of a pool or of a
 * device comes before the one that it is carved from. */
struct block block_of(uintptr_t address, enum node_kind kind);
