/* Counts the heap's blocks. The inline functions are the fast path: no lock, no atomic
 * read-modify-write, no system call. Whatever they cannot do goes to the functions in heap.c. */
#pragma once

#include "record/blocks/block_map.h"
#include "record/sites/streams.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

/* Smaller blocks may take the fast path. At most BLOCK_MAP_SAMPLE. */
extern INTERNAL size_t heap_fast_limit;

/* Counts an allocation that `caller` made, or a failure if `block` is NULL, and returns `block`.
 * Clear local.last_block before the real call, so that a nested hook's count is recognised. */
void *heap_add_slowly(void *block, size_t bytes, const void *caller);

/* Counts a free. Call it before the real one, which lets another thread have the address. */
void heap_remove_slowly(const void *block);

/* A realloc takes its block out of the map before the real call, and settles afterwards, when it
 * knows whether the block was freed or is still there. */
struct heap_block heap_detach(const void *block);
void heap_settle(const void *block, struct heap_block detached, bool freed);

/* Counts the blocks that a forked child inherits. */
void heap_inherit(struct thread *thread);

/* NULL has no word in the directory, so a failure is never counted here. */
ALWAYS_INLINE bool heap_try_add(const void *block, size_t bytes, const void *caller,
                                bool (*try_count)(struct thread *, struct capture_cell *, size_t)) {
  uint32_t *word;
  if (UNLIKELY(!local.open || bytes >= heap_fast_limit ||
               !block_map_try_word((uintptr_t)block, &word) || PEEK(*word)))
    return false;
  guard_set_open(false);
  struct thread *thread = local.thread;
  struct capture_cell *cell;
  uint32_t row;
  bool counted = thread_try_shortcut(thread, caller, &cell, &row) && try_count(thread, cell, bytes);
  if (LIKELY(counted)) {
    STORE(*word, row << BLOCK_MAP_SIZE_BITS | (uint32_t)bytes);
    local.last_block = block;
  }
  guard_set_open(true);
  return counted;
}

/* Counts a block that is no sample, and sets no high-water mark. */
ALWAYS_INLINE bool heap_try_count(struct thread *thread, struct capture_cell *cell, size_t bytes) {
  int32_t *until_pick = &thread->streams.until_pick[stream_of_small(bytes)];
  if (LIKELY((*until_pick -= (int32_t)bytes) >= 0) &&
      LIKELY(ledger_try_alloc(&thread->heap, cell, bytes)))
    return true;
  *until_pick += (int32_t)bytes;
  return false;
}

ALWAYS_INLINE void *heap_add(void *block, size_t bytes, const void *caller) {
  bool counted = heap_try_add(block, bytes, caller, heap_try_count);
  return LIKELY(counted) ? block : heap_add_slowly(block, bytes, caller);
}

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
