/* Blocks of the spaces other than the heap. Calls take the space's lock and publish at once, so
 * every figure is exact. Call these inside a guard. */
#pragma once

#include "record/ledger/space.h"

/* Counts a block of `row` under `key`. A block that still has this key is retired first. */
void blocks_add(struct row *row, uint64_t key, size_t bytes);

/* The same for a sampled block, which stands for `weight` bytes. */
void blocks_add_sample(struct row *row, uint64_t key, size_t weight);

/* The block under `key`, whose owner is its site, or 0 if there is none. */
struct table_entry blocks_find(struct space *space, uint64_t key);

/* Counts the free of the block under `key`. Returns false if there is none. */
bool blocks_remove(struct space *space, uint64_t key);

/* The same for a block that may come back, as after a failed realloc. Gives what blocks_put_back
 * takes, with an owner of 0 if there was none. */
struct table_entry blocks_take(struct space *space, uint64_t key);
void blocks_put_back(struct table_entry block);

/* For code that keeps a space's blocks itself. The first counts one in its row and its site, under
 * the space's lock. The second releases that lock, and ticks if due. */
void blocks_count_in(uint64_t site, size_t bytes);
void blocks_unlock(struct space *space);
/* Under the lock, once a free is counted. `peak` is what ledger_free gave. */
void blocks_tell_free(uint64_t site, uint64_t key, size_t bytes, int64_t peak);

/* Counts what a forked child inherits. Only the blocks of pools in the host's memory are inherited:
 * a device's memory stays with the parent. */
void blocks_inherit(struct space *space);
bool blocks_are_inherited(const struct space *space);
