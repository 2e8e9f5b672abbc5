/* Puts the ways to a suspect's blocks into words. */
#pragma once

#include "engines/cpython/keepers/walk/graph.h"
#include "features/keepers/format.h"

enum { STEP_BYTES = 80 };

/* Appends the step that leads to `node`, of at most STEP_BYTES, and returns its end. A key or
 * an attribute's name that is not in the source is shown as a star. Finding that out is slow. */
char *chain_put_step(char *at, const struct node *node);
/* The same for the name of an object's type. */
char *chain_put_type(char *at, uintptr_t object);

struct chain {
  char text[KEEPER_CHAIN_BYTES];
  size_t steps;
  size_t lead_steps; /* those before the blocks' ways part, which lead to their keeper */
  int64_t kept_bytes;
  enum label root;
  uintptr_t container; /* the first object whose items share the blocks, or 0 */
  bool is_shared_out;  /* no item holds more than a third */
};

/* The longest chain that leads to more than `needed_bytes` of the blocks in `owned`, which are ids
 * of NODE_OWNED. It reorders them. */
void chain_find(struct chain *chain, uint32_t *owned, size_t count, int64_t needed_bytes);
