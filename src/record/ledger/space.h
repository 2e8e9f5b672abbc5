/* Spaces and their rows. Both are never removed, and keep their ids in a forked child.
 * record/blocks/heap.h counts the heap's blocks, and record/blocks/blocks.h those of every other
 * space. */
#pragma once

#include "record/ledger/ledger.h"
#include "record/ledger/ops.h"

/* Finds or adds the space called `prefix` + `name`. NULL, with a warning, beyond the limit. */
struct space *space_named(enum space_kind kind, const char *prefix, const char *name);
/* The same for the space of a source other than SOURCE_OTHER. */
struct space *space_of_host(enum space_source source);

/* Says that the blocks of `space` are carved from those of `outer`, which counts them too. */
void space_set_inside(struct space *space, const struct space *outer);

/* NULL past the last one. The heap, if it is watched, is space 0. */
struct space *space_by_id(uint32_t id);
struct row *space_row_by_id(uint32_t id);

/* The row that `op` allocates into now. Never fails: beyond a limit it gives the overflow row. */
struct row *space_row(struct space *space, struct op *op);

/* Writes all spaces, empty, into a new capture. Their rows follow as they are used. */
bool space_restart(void);
