#include "record/blocks/repeats.h"

#include "record/sites/sites.h"
#include "record/threads/guard.h"

void repeats_consider(struct thread *thread, const void *address, const struct heap_block *block) {
  bool qualifies = thread->heap.repeat.count > LEDGER_REPEATS &&
                   block->bytes >= sites_min_exact_bytes && block->site == block->row;
  thread->repeated_block = qualifies ? address : NULL;
  thread->has_freed_repeated = false;
  if (qualifies) thread->repeated_entry = block_map_large((uintptr_t)address);
}

/* Finding the word also shows that no fork has come in between. */
ALWAYS_INLINE struct thread *repeating_thread(const void *address, uint32_t **word) {
  bool repeats =
      local.open && local.thread->repeated_block && block_map_try_word((uintptr_t)address, word);
  return repeats ? local.thread : NULL;
}

/* Threads that share an arena of malloc take each other's addresses. So the block may move, once
 * the thread has freed the last one itself. */
bool repeats_try_add(const void *address, size_t bytes, const void *caller) {
  uint32_t *word;
  struct thread *thread = repeating_thread(address, &word);
  if (!thread || !thread->has_freed_repeated) return false;
  guard_set_open(false);
  struct ledger *ledger = &thread->heap;
  struct block_map_large *entry = address == thread->repeated_block
                                      ? thread->repeated_entry
                                      : block_map_large((uintptr_t)address);
  struct capture_cell *cell;
  uint32_t row;
  int64_t peak;
  bool counted = !LOAD(*word) && !LOAD(entry->address) &&
                 thread_try_shortcut(thread, caller, &cell, &row) && cell == ledger->repeat.cell &&
                 ledger_try_repeat(ledger, (int64_t)bytes, &peak);
  if (counted) {
    block_map_set_large(word, entry, (uintptr_t)address,
                        &(struct heap_block){row, bytes, row, (int64_t)bytes});
    sites_alloc(ledger, row, bytes, peak);
    local.last_block = thread->repeated_block = address;
    thread->repeated_entry = entry;
    thread->has_freed_repeated = false;
  }
  guard_set_open(true);
  return counted;
}

bool repeats_try_remove(const void *address) {
  uint32_t *word;
  struct thread *thread = repeating_thread(address, &word);
  if (!thread || address != thread->repeated_block) return false;
  guard_set_open(false);
  struct ledger *ledger = &thread->heap;
  struct block_map_large *entry = thread->repeated_entry;
  struct heap_block block = block_map_unpack(ACQUIRE(*word));
  size_t bytes = LOAD(entry->bytes);
  int64_t peak;
  bool counted = block.bytes == BLOCK_MAP_LARGE && LOAD(entry->site) == block.row &&
                 !LOAD(entry->watched) && ledger->repeat.cell &&
                 block.row == ledger->repeat.cell->row &&
                 ledger_try_repeat(ledger, -(int64_t)bytes, &peak);
  if (counted) {
    STORE(*word, 0);
    STORE(entry->address, 0);
    sites_free(ledger, block.row, bytes, peak);
    thread->has_freed_repeated = true;
  }
  guard_set_open(true);
  return counted;
}
