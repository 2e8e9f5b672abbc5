#include "record/blocks/mappings.h"

#include <unistd.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "guest/local.h"
#include "guest/ranges.h"
#include "record/blocks/blocks.h"
#include "record/blocks/failures.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"
#include "record/sites/sites.h"
#include "record/threads/callers.h"

static struct space *mmap_space, *shared_space;
static bool any_exist;

/* A range's owner is its site, or 0 for a reservation. The lock is taken before a space's. */
static struct lock lock;
static struct ranges ranges;
static uint64_t last_stamp;

bool mappings_exist(void) { return LOAD(any_exist); }

struct space *mappings_space(void) {
  return ACQUIRE(mmap_space);
}

/* Signals are blocked: a garbage collector may suspend the lock's holder by a signal and then call
 * mmap itself, which would deadlock. Returns the mask to restore. */
static uint64_t lock_ranges(void) {
  uint64_t mask = sys_block_signals();
  lock_take(&lock);
  return mask;
}

static void unlock_ranges(uint64_t mask) {
  lock_release(&lock);
  sys_restore_signals(mask);
}

static void tick_if_due(struct space *space) {
  if (!space) return;
  lock_take(&space->lock);
  blocks_unlock(space);
}

static void unlock_after_change(uint64_t mask) {
  lock_release(&lock);
  tick_if_due(ACQUIRE(mmap_space));
  tick_if_due(ACQUIRE(shared_space));
  sys_restore_signals(mask);
}

static struct space *open_space(struct space **space, enum space_source source) {
  struct space *found = ACQUIRE(*space);
  if (!found && (found = space_of_host(source))) PUBLISH(*space, found);
  return found;
}

static bool is_counted(enum mapping_kind kind) {
  return kind == MAPPING_MEMORY || kind == MAPPING_SHARED;
}

/* A file's mapping is counted nowhere. It borrows a row of the heap, since a site needs a row to
 * name its op. */
static uint64_t site_for(struct mappings_caller caller, size_t bytes, enum mapping_kind kind) {
  struct space *space = kind == MAPPING_FILE     ? recorder.heap
                        : kind == MAPPING_SHARED ? open_space(&shared_space, SOURCE_SHARED)
                                                 : open_space(&mmap_space, SOURCE_MMAP);
  if (!space || kind == MAPPING_RESERVED) return 0;
  if (local.fills_pool)
    return space_row(space, callers_library(caller.address))->id | SITE_FOR_POOL;
  uint64_t site = site_here(callers_row(space, caller.thread, caller.address), bytes);
  return local.hides_python_stack && LOAD(space->holds_samples) ? site | SITE_FOR_POOL : site;
}

static uint64_t end_of(uintptr_t start, size_t bytes) {
  return start + ROUND_UP(bytes, (size_t)getpagesize());
}

/* What a partial unmap leaves was not allocated anew, and its block was not freed. Only a block
 * that is split in two counts as one more allocation, of no bytes. */
static void count_rest(struct row *row, struct capture_cell *cell, uint64_t bytes, bool is_second) {
  struct space *space = row->space;
  ledger_alloc(&space->ledger, row, bytes);
  BUMP(cell->counts.total_bytes, -bytes);
  if (is_second) return;
  BUMP(cell->counts.allocs, -1);
  BUMP(cell->counts.frees, -1);
  BUMP(space->ledger.record->classes[classes_find(bytes)].allocs, -1);
}

static void cut_range(struct range *range, uint64_t start, uint64_t end) {
  uint64_t site = is_counted(range->kind) ? range->owner : 0, bytes = range->end - range->start;
  uint64_t first = range->start;
  bool has_above = end < range->end;
  struct range_rest rest = ranges_cut(&ranges, range, start, end);
  if (has_above && !rest.above_bytes) capture_lose(LOSS_NO_MEMORY);
  if (!site) return;
  struct row *row = space_row_by_id(site_row(site));
  struct space *space = row->space;
  lock_take(&space->lock);
  struct capture_cell *cell = ledger_cell(&space->ledger, row);
  if (cell) {
    int64_t peak = ledger_free(&space->ledger, row, bytes);
    uint64_t freed = bytes - rest.below_bytes - rest.above_bytes;
    sites_free(&space->ledger, site, freed, peak);
    observer_tell_count(&space->ledger, site, -(int64_t)freed, -(int64_t)freed);
    if (!rest.below_bytes) blocks_tell_free(site, first, bytes, peak);
    if (rest.below_bytes) count_rest(row, cell, rest.below_bytes, false);
    if (rest.above_bytes) count_rest(row, cell, rest.above_bytes, rest.below_bytes);
  }
  lock_release(&space->lock);
}

static void cut(uint64_t start, uint64_t end, uint64_t newest_stamp) {
  struct range *range;
  for (uint64_t at = start; at < end && (range = ranges_from(&ranges, at)) && range->start < end;) {
    at = range->end;
    if (range->stamp <= newest_stamp) cut_range(range, start, end);
  }
}

/* Returns false without memory. */
static bool count_in(struct range *range) {
  struct row *row = space_row_by_id(site_row(range->owner));
  struct space *space = row->space;
  lock_take(&space->lock);
  bool countable = ledger_cell(&space->ledger, row);
  if (countable) {
    range->owner = sites_admit(&space->ledger, range->owner);
    blocks_count_in(range->owner, range->end - range->start);
  }
  lock_release(&space->lock);
  return countable;
}

static void add(uint64_t site, enum mapping_kind kind, uint64_t start, uint64_t end) {
  if (is_counted(kind) && !site) return; /* there was no room for its space */
  struct range *range = ranges_add(&ranges, start, end);
  if (range) {
    range->stamp = ++last_stamp;
    range->owner = site;
    range->kind = kind;
    if (!is_counted(kind) || count_in(range)) return;
    ranges_remove(&ranges, range);
  }
  capture_lose(LOSS_NO_MEMORY);
}

void mappings_map(struct mappings_caller caller, uintptr_t start, size_t bytes,
                  enum mapping_kind kind) {
  if (!bytes) return;
  uint64_t site = kind == MAPPING_UNKNOWN ? 0 : site_for(caller, bytes, kind);
  if (!mappings_exist()) STORE(any_exist, true);
  uint64_t mask = lock_ranges();
  cut(start, end_of(start, bytes), UINT64_MAX);
  if (kind != MAPPING_UNKNOWN) add(site, kind, start, end_of(start, bytes));
  unlock_after_change(mask);
}

void mappings_protect(struct mappings_caller caller, uintptr_t start, size_t bytes,
                      enum mapping_kind kind) {
  if (!mappings_space()) return;
  uint64_t site = site_for(caller, bytes, kind);
  uint64_t end = end_of(start, bytes);
  enum mapping_kind opposite = kind == MAPPING_MEMORY ? MAPPING_RESERVED : MAPPING_MEMORY;
  uint64_t mask = lock_ranges();
  struct range *range;
  for (uint64_t at = start; at < end && (range = ranges_from(&ranges, at)) && range->start < end;) {
    uint64_t from = GREATER(range->start, at);
    at = LESSER(range->end, end);
    if (range->kind != opposite) continue;
    cut_range(range, from, at);
    add(site, kind, from, at);
  }
  unlock_after_change(mask);
}

void mappings_fail(struct mappings_caller caller, size_t bytes) {
  struct space *space = open_space(&mmap_space, SOURCE_MMAP);
  if (space) failures_add(callers_row(space, caller.thread, caller.address), bytes);
}

/* Under the lock. NULL if there is none. */
static const struct range *range_at(uintptr_t address) {
  const struct range *range = ranges_from(&ranges, address);
  return range && range->start <= address ? range : NULL;
}

struct mappings_before mappings_before_unmap(uintptr_t start, size_t bytes) {
  if (!mappings_exist()) return (struct mappings_before){0};
  /* As before a large free, observers get to look while the pages are still there. */
  if (bytes >= OBSERVER_TICK_BYTES) {
    if (mappings_space()) observers_tick(mappings_space());
    OBSERVERS_TELL(releasing, bytes);
  }
  uint64_t mask = lock_ranges();
  const struct range *range = range_at(start);
  struct mappings_before before = {last_stamp, range ? range->kind : MAPPING_UNKNOWN};
  unlock_ranges(mask);
  return before;
}

void mappings_unmap(struct mappings_before before, uintptr_t start, size_t bytes) {
  if (!before.stamp) return;
  uint64_t mask = lock_ranges();
  cut(start, end_of(start, bytes), before.stamp);
  (before.moves ? unlock_ranges : unlock_after_change)(mask);
}

struct mapping_span mappings_find(uintptr_t address) {
  if (!mappings_exist()) return (struct mapping_span){0};
  uint64_t mask = lock_ranges();
  const struct range *range = range_at(address);
  struct mapping_span span = {0};
  if (range)
    span =
        (struct mapping_span){range->start, range->end, range->owner, range->kind, 1, range->stamp};
  unlock_ranges(mask);
  return span;
}

size_t mappings_copy_spans(struct mapping_span *out, size_t capacity, size_t *count) {
  *count = 0;
  if (!mappings_exist()) return 0;
  uint64_t mask = lock_ranges();
  struct mapping_span *last = NULL;
  for (const struct range *at = ranges.first[0]; at && *count < capacity; at = at->next[0]) {
    if (!last || last->end != at->start || last->site != at->owner || last->kind != at->kind) {
      last = &out[(*count)++];
      *last = (struct mapping_span){.start = at->start, .site = at->owner, .kind = at->kind};
    }
    last->end = at->end;
    last->count++;
  }
  size_t needed = ranges.count;
  unlock_ranges(mask);
  return needed;
}

void mappings_each(enum mapping_kind kind,
                   void (*visit)(uint64_t site, size_t bytes, void *context), void *context) {
  if (!mappings_exist()) return;
  uint64_t mask = lock_ranges();
  for (const struct range *at = ranges.first[0]; at; at = at->next[0])
    if (at->kind == kind && at->owner) visit(at->owner, at->end - at->start, context);
  unlock_ranges(mask);
}

void mappings_inherit(struct space *inherited) {
  if (inherited != mmap_space && inherited != shared_space) return;
  enum mapping_kind kind = inherited == mmap_space ? MAPPING_MEMORY : MAPPING_SHARED;
  for (const struct range *at = ranges.first[0]; at; at = at->next[0])
    if (at->kind == kind) blocks_count_in(at->owner, at->end - at->start);
}
