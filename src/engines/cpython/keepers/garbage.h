/* Finds what the cycle collector would free, by its own arithmetic, and frees nothing. */
#pragma once

#include "engines/cpython/keepers/walk/blocks.h"

/* A free-threaded build keeps no lists of its objects, and leaves some references uncounted. */
bool garbage_can_be_found(void);

enum garbage_state {
  STATE_OTHER,
  STATE_NAMED,     /* it has a chain, but the search has yet to come to it */
  STATE_ALIVE,     /* a search has reached it */
  STATE_CANDIDATE, /* it is garbage unless it turns out to be reachable */
  STATE_HELD,      /* something other than a candidate refers to it */
  STATE_REACHABLE,
  STATE_GARBAGE,
};

/* Adds the youngest `limit` objects that the graph lacks, and gives each its state. Any set of
 * objects will do, since a reference from outside it counts as one that is alive. Returns false if
 * there were more. Trust no state if the graph is cut short. */
bool garbage_classify(size_t limit);

/* Adds what only the garbage from node `first` on refers to, and visits each block that would be
 * freed. The parent of a garbage node is then a garbage node that refers to it. */
void garbage_each_block(uint32_t first, void (*visit)(struct block block, uint32_t holder));

/* Spells the cycle that keeps `holder`, into KEEPER_CHAIN_BYTES. */
void garbage_describe_cycle(uint32_t holder, char *text);
