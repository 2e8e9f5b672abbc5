/* Counts the heap's blocks. A small block takes a fast path: no lock, no atomic read-modify-write,
 * no system call. All hooks share its code, so that a rare one finds it in the cache. */
#pragma once

#include "record/blocks/block_map.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

/* Smaller blocks may take the fast path. At most BLOCK_MAP_SAMPLE. */
extern INTERNAL size_t heap_fast_limit;

/* Counts an allocation that `caller` made, or a failure if `block` is NULL, and returns `block`.
 * Clear local.last_block before the real call, so that a nested hook's count is recognised. */
void *heap_add(void *block, size_t bytes, const void *caller);

/* Counts a free. Call it before the real one, which lets another thread have the address. */
void heap_remove_slowly(const void *block);

/* A realloc takes its block out of the map before the real call, and settles afterwards, when it
 * knows whether the block was freed or is still there. */
struct heap_block heap_detach(const void *block);
void heap_settle(const void *block, struct heap_block detached, bool freed);

/* Counts the blocks that a forked child inherits. */
void heap_inherit(struct thread *thread);

/* A small block's free has two halves. The first takes it out of the map before the real free,
 * and gives its word, or 0 if heap_remove_slowly must do the job. The second counts it afterwards:
 * by then the word has arrived from memory, so the allocator's loads do not wait for the addresses
 * of our stores. That is a third of our cost. */
ALWAYS_INLINE uint32_t heap_try_take(const void *block) {
  uint32_t *word;
  if (UNLIKELY(!local.open || !block_map_try_word((uintptr_t)block, &word))) return 0;
  uint32_t entry = LOAD(*word);
  if (UNLIKELY((entry & BLOCK_MAP_LARGE) >= heap_fast_limit)) return 0;
  STORE(*word, 0);
  return entry;
}

void heap_count_taken_slowly(uint32_t entry);

ALWAYS_INLINE void heap_count_taken(uint32_t entry) {
  uint32_t row = entry >> BLOCK_MAP_SIZE_BITS, bytes = entry & BLOCK_MAP_LARGE;
  if (LIKELY(local.open)) {
    guard_set_open(false);
    struct thread *thread = local.thread;
    struct capture_cell *cell;
    bool counted = LIKELY(cells_try_home(&thread->heap.cells, row, &cell)) &&
                   ledger_try_free(&thread->heap, cell, bytes);
    guard_set_open(true);
    if (LIKELY(counted)) return;
  }
  heap_count_taken_slowly(entry);
}

ALWAYS_INLINE void heap_remove(const void *block) {
  uint32_t entry = heap_try_take(block);
  if (LIKELY(entry)) {
    heap_count_taken(entry);
  } else {
    heap_remove_slowly(block);
  }
}
