#include "record/blocks/heap.h"

#include "capture/writer.h"
#include "record/blocks/failures.h"
#include "record/blocks/repeats.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"
#include "record/sites/sites.h"
#include "record/sites/streams.h"
#include "record/threads/callers.h"

_Static_assert(SPACE_ROW_BITS + BLOCK_MAP_SIZE_BITS == 32, "a row and a size fill one word");
_Static_assert((int)BLOCK_MAP_LARGE <= (int)CLASSES_SMALL_BYTES, "the fast path looks classes up");

HOT_DATA size_t heap_fast_limit = BLOCK_MAP_SAMPLE;

/* A block that must be counted exactly, and found no room for its site, has its row's bare one. */
static uint64_t site_of(const struct heap_block *block) {
  return block->site || block->bytes < sites_min_exact_bytes ? block->site : block->row;
}

static size_t weight_of(const struct heap_block *block) {
  return block->site ? (size_t)block->weight : block->bytes;
}

static int64_t count_in(struct ledger *ledger, struct row *row, const struct heap_block *block) {
  int64_t peak = ledger_alloc(ledger, row, block->bytes);
  uint64_t site = site_of(block);
  if (site) sites_alloc(ledger, site, weight_of(block), peak);
  if (site_is_sampled(site)) sites_note_sample(ledger, site, block->bytes);
  observer_tell_count(ledger, site, (int64_t)weight_of(block), (int64_t)block->bytes);
  return peak;
}

ALWAYS_INLINE void tick_if_due(struct thread *thread, size_t bytes) {
  if (!ledger_is_repeating(&thread->heap, bytes) && observer_tick_is_due(&thread->heap))
    observers_tick(recorder.heap);
}

static void count_free(struct thread *thread, uintptr_t address, struct heap_block block) {
  if (UNLIKELY(!block.row || block.row == BLOCK_MAP_OWN_ROW)) {
    if (!block.row) capture_lose(LOSS_UNKNOWN_FREE);
    return;
  }
  struct row *row = space_row_by_id(block.row);
  int64_t peak = ledger_free(&thread->heap, row, block.bytes);
  uint64_t site = site_of(&block);
  if (site) sites_free(&thread->heap, site, weight_of(&block), peak);
  observer_tell_count(&thread->heap, site, -(int64_t)weight_of(&block), -(int64_t)block.bytes);
  if (block.watched)
    OBSERVERS_TELL(watched_free, &(struct observed_block){row, address, block.bytes, NULL, peak});
}

/* A large block's free may end a peak, so observers get to look while it is still in the map. */
static struct heap_block take_block(const struct thread *thread, const void *block) {
  size_t bytes = recorder.heap ? block_map_get((uintptr_t)block).bytes : 0;
  if (bytes >= OBSERVER_TICK_BYTES && !ledger_is_repeating(&thread->heap, bytes)) {
    observers_tick(recorder.heap);
    OBSERVERS_TELL(releasing, bytes);
  }
  return block_map_take((uintptr_t)block);
}

static bool enter_block(struct thread *thread, const void *address, struct heap_block *block) {
  struct block_map_displaced displaced[2];
  int count = block_map_put((uintptr_t)address, block, displaced);
  if (count < 0) capture_lose(LOSS_NO_MEMORY);
  for (int i = 0; i < count; i++) {
    capture_lose(LOSS_MISSED_FREE);
    count_free(thread, displaced[i].address, displaced[i].block);
  }
  return count >= 0;
}

/* Finds the row to charge, and leaves it where the fast path looks. */
static struct row *find_row(struct thread *thread, size_t bytes, const void *caller) {
  if (UNLIKELY(LOAD(callers_finder)) && bytes >= heap_fast_limit) {
    struct row *found = callers_row(recorder.heap, thread, caller);
    return ledger_cell(&thread->heap, found) ? found : NULL;
  }
  struct capture_cell *cell;
  uint32_t id;
  if (LIKELY(thread_try_shortcut(thread, caller, &cell, &id))) return space_row_by_id(id);
  uint32_t epoch = ACQUIRE(thread_shortcut_epoch);
  struct row *row = callers_plain_row(recorder.heap, thread, caller);
  cell = ledger_cell(&thread->heap, row);
  if (cell && !callers_are_unloading()) thread_set_shortcut(thread, caller, cell, epoch);
  return cell ? row : NULL;
}

/* A block that takes a small row to a new high is likely to stay, and a row of a few windows might
 * get no sample at all. So such blocks have a stream of their own, with narrow windows. */
ALWAYS_INLINE size_t stream_of(const struct capture_cell *cell, size_t bytes) {
  enum { SMALL_ROW_BYTES = 4 << 20 };
  if (bytes >= CLASSES_SMALL_BYTES) return stream_of_size(bytes);
  int64_t level = LOAD(cell->bytes.value) + (int64_t)bytes;
  bool raises_small_row = level < SMALL_ROW_BYTES && level > LOAD(cell->bytes.high);
  return raises_small_row ? STREAM_OF_RISES : stream_of_small(bytes);
}

ALWAYS_INLINE bool try_rise(struct thread *thread, struct capture_cell *cell, size_t bytes) {
  int32_t *until_pick = &thread->streams.until_pick[stream_of(cell, bytes)];
  bool counted = *until_pick >= (int32_t)bytes && ledger_try_rise(&thread->heap, cell, bytes);
  if (counted) *until_pick -= (int32_t)bytes;
  return counted;
}

static struct heap_block describe(struct thread *thread, struct row *row, size_t bytes) {
  struct heap_block block = {row->id, bytes, 0, (int64_t)bytes};
  if (bytes >= sites_min_exact_bytes) {
    uint64_t site = site_here(row, bytes) | (local.fills_pool ? SITE_FOR_POOL : 0);
    block.site = sites_admit(&thread->heap, site);
  } else if ((block.weight = streams_weigh(
                  &thread->streams, stream_of(ledger_cell(&thread->heap, row), bytes), bytes))) {
    block.site = sites_admit(&thread->heap, site_of_sample(row));
  }
  return block;
}

static void count_alloc(struct thread *thread, const void *block, size_t bytes,
                        const void *caller) {
  if (UNLIKELY(local.own_calls)) {
    if (block) enter_block(thread, block, &(struct heap_block){.row = BLOCK_MAP_OWN_ROW});
    return;
  }
  if (UNLIKELY(!block)) {
    if (local.on_behalf_of) caller = local.on_behalf_of;
    failures_add(callers_row(recorder.heap, thread, caller), bytes);
    return;
  }
  struct row *row = find_row(thread, bytes, caller);
  if (UNLIKELY(!row)) {
    capture_lose(LOSS_NO_MEMORY);
    return;
  }
  struct heap_block entry = describe(thread, row, bytes);
  if (enter_block(thread, block, &entry)) {
    int64_t peak = count_in(&thread->heap, row, &entry);
    if (bytes >= CLASSES_SMALL_BYTES) repeats_consider(thread, block, &entry);
    if (bytes >= heap_fast_limit)
      OBSERVERS_TELL(large_alloc,
                     &(struct observed_block){row, (uintptr_t)block, bytes, caller, peak});
    tick_if_due(thread, bytes);
  }
}

__attribute__((noinline)) static void *add_guarded(void *block, size_t bytes, const void *caller) {
  /* local.last_block keeps nested hooks from counting a block twice. A failure has no block, so the
   * address of `local` stands for it. */
  const void *outcome = block ? block : (const void *)&local;
  struct guard guard;
  if (local.last_block == outcome || !guard_enter(&guard)) return block;
  if (recorder.heap) count_alloc(guard.thread, block, bytes, caller);
  guard_leave(&guard);
  const struct op_finder *finder = ACQUIRE(callers_finder);
  if (UNLIKELY(finder) && bytes >= heap_fast_limit && !local.own_calls) finder->after_block();
  local.last_block = outcome;
  return block;
}

/* NULL has no word in the directory, so a failure is never counted here. */
ALWAYS_INLINE bool try_add(const void *block, size_t bytes, const void *caller,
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

__attribute__((noinline)) static void *add_slowly(void *block, size_t bytes, const void *caller) {
  bool counted = bytes >= CLASSES_SMALL_BYTES ? repeats_try_add(block, bytes, caller)
                                              : try_add(block, bytes, caller, try_rise);
  return counted ? block : add_guarded(block, bytes, caller);
}

/* Counts a block that is no sample, and sets no high-water mark. */
ALWAYS_INLINE bool try_count_plainly(struct thread *thread, struct capture_cell *cell,
                                     size_t bytes) {
  if (UNLIKELY((thread->streams.until_pick[stream_of_small(bytes)] -= (int32_t)bytes) < 0) ||
      UNLIKELY(!ledger_try_alloc(&thread->heap, cell, bytes))) {
    __asm__("" : "+r"(bytes)); /* or registers are saved to keep the address for this rare case */
    local.thread->streams.until_pick[stream_of_small(bytes)] += (int32_t)bytes;
    return false;
  }
  return true;
}

HOT __attribute__((aligned(64))) void *heap_add(void *block, size_t bytes, const void *caller) {
  bool counted = try_add(block, bytes, caller, try_count_plainly);
  return LIKELY(counted) ? block : add_slowly(block, bytes, caller);
}

void heap_count_taken_slowly(uint32_t entry) { heap_settle(NULL, block_map_unpack(entry), true); }

void heap_remove_slowly(const void *block) {
  struct guard guard;
  if (repeats_try_remove(block) || !guard_enter(&guard)) return;
  struct heap_block taken = take_block(guard.thread, block);
  if (recorder.heap && (taken.row || block != local.leaving)) {
    count_free(guard.thread, (uintptr_t)block, taken);
    tick_if_due(guard.thread, taken.bytes);
  }
  guard_leave(&guard);
}

struct heap_block heap_detach(const void *block) {
  struct heap_block detached = {0};
  struct guard guard;
  if (!guard_enter(&guard)) return detached;
  detached = take_block(guard.thread, block);
  guard_leave(&guard);
  return detached;
}

/* There is no tick until the new block is counted: the program never went without the memory. */
void heap_settle(const void *block, struct heap_block detached, bool freed) {
  struct guard guard;
  if (!guard_enter(&guard)) return;
  if (recorder.heap && freed) count_free(guard.thread, (uintptr_t)block, detached);
  if (detached.row && !freed) enter_block(guard.thread, block, &detached);
  guard_leave(&guard);
}

static void inherit_block(uintptr_t address, struct heap_block block, void *ledger) {
  (void)address;
  count_in(ledger, space_row_by_id(block.row), &block);
}

void heap_inherit(struct thread *thread) { block_map_walk(inherit_block, &thread->heap); }
