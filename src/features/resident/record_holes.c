/* A scan copies a pool's ranges and blocks under its lock, and then sorts and sweeps the copy. */
#include "features/resident/record_holes.h"

#include "base/sys.h"
#include "capture/site.h"
#include "capture/writer.h"
#include "features/resident/record_owners.h"
#include "guest/budget.h"
#include "guest/ranges.h"
#include "record/blocks/blocks.h"
#include "record/ledger/observer.h"
#include "record/recorder.h"

enum { DIGIT_BITS = 11 };

struct pool {
  struct ranges ranges; /* under the space's lock */
  struct capture_holes *record;
  bool is_stale; /* it has changed since its last scan */
};

static struct pool *pools[SPACE_MAX_SPACES];
static struct lock scan_lock; /* taken before a space's */

struct extent {
  uint64_t start, end;
  uint32_t row;
};

struct copy {
  size_t bytes, range_count, block_count;
  struct extent *ranges, *blocks, *spare;
  size_t places[1 << DIGIT_BITS];
  struct pinners pinners;
  struct extent extents[];
};

static struct copy *copy_pool(const struct space *space, const struct pool *pool) {
  size_t ranges = pool->ranges.count, blocks = table_count(&space->blocks), cursor = 0;
  size_t bytes = sizeof(struct copy) + (ranges + 2 * blocks) * sizeof(struct extent);
  struct copy *copy = private_map(bytes);
  if (!copy) return NULL;
  copy->bytes = bytes;
  copy->ranges = copy->extents;
  copy->blocks = copy->ranges + ranges;
  copy->spare = copy->blocks + blocks;
  for (const struct range *at = pool->ranges.first[0]; at; at = at->next[0])
    copy->ranges[copy->range_count++] = (struct extent){at->start, at->end};
  for (const struct table_entry *at; (at = table_next(&space->blocks, &cursor));)
    if (at->bytes && copy->block_count < blocks)
      copy->blocks[copy->block_count++] =
          (struct extent){at->key, ranges_end(at->key, at->bytes), site_row(at->owner)};
  return copy;
}

/* A radix sort over the bits in which addresses differ. */
static void sort_blocks(struct copy *copy) {
  const uint64_t mask = COUNT_OF(copy->places) - 1;
  uint64_t differing = 0;
  for (size_t i = 0; i < copy->block_count; i++)
    differing |= copy->blocks[i].start ^ copy->blocks[0].start;
  while (differing) {
    int shift = __builtin_ctzll(differing);
    differing &= ~(mask << shift);
    struct extent *from = copy->blocks, *to = copy->spare;
    for (size_t digit = 0; digit <= mask; digit++) copy->places[digit] = 0;
    for (size_t i = 0; i < copy->block_count; i++) copy->places[from[i].start >> shift & mask]++;
    for (size_t digit = 1; digit <= mask; digit++) copy->places[digit] += copy->places[digit - 1];
    for (size_t i = copy->block_count; i-- > 0;)
      to[--copy->places[from[i].start >> shift & mask]] = from[i];
    copy->blocks = to;
    copy->spare = from;
  }
}

static int64_t add_bytes(int64_t sum, uint64_t bytes) {
  return sum + (int64_t)LESSER(bytes, (uint64_t)(INT64_MAX - sum));
}

static uint64_t count_hole(struct capture_hole_scan *scan, uint64_t start, uint64_t end) {
  if (end <= start) return 0;
  scan->holes++;
  scan->free_bytes = add_bytes(scan->free_bytes, end - start);
  scan->largest_free_bytes = GREATER(scan->largest_free_bytes, add_bytes(0, end - start));
  return end - start;
}

/* Any one block keeps its range from being returned, so they share its free bytes equally. Blocks
 * may overlap, or reach across ranges: `reach` is the one that ends last so far. */
static void sweep(struct copy *copy, struct capture_hole_scan *scan) {
  const struct extent *block = copy->blocks, *end = block + copy->block_count;
  struct extent reach = {0};
  for (size_t i = 0; i < copy->range_count; i++) {
    const struct extent range = copy->ranges[i];
    for (; block < end && block->start < range.start; block++) {
      if (block->end > reach.end) reach = *block;
      scan->outside_bytes =
          add_bytes(scan->outside_bytes, LESSER(block->end, range.start) - block->start);
    }
    const struct extent *first = block;
    uint32_t reaching_row = reach.end > range.start ? reach.row : 0;
    uint64_t free_bytes = 0;
    for (; block < end && block->start < range.end; block++) {
      free_bytes += count_hole(scan, GREATER(reach.end, range.start), block->start);
      if (block->end > reach.end) reach = *block;
    }
    free_bytes += count_hole(scan, GREATER(reach.end, range.start), range.end);
    scan->reserved_bytes = add_bytes(scan->reserved_bytes, range.end - range.start);

    int64_t holders = (block - first) + (reaching_row != 0);
    if (!holders) continue;
    int64_t before = scan->pinned_free_bytes;
    scan->pinned_free_bytes = add_bytes(before, free_bytes);
    int64_t pinned = scan->pinned_free_bytes - before, odd = pinned % holders;
    if (reaching_row) pinners_charge(&copy->pinners, reaching_row, pinned / holders);
    for (; first < block; first++)
      pinners_charge(&copy->pinners, first->row, pinned / holders + (odd-- > 0));
  }
  for (; block < end; block++)
    scan->outside_bytes = add_bytes(scan->outside_bytes, block->end - block->start);
  scan->ranges = (int64_t)copy->range_count;
  pinners_rank(&copy->pinners, scan->pinners);
}

static bool open_record(const struct space *space, struct pool *pool) {
  if (pool->record) return true;
  registry_lock();
  if ((pool->record = capture_begin(RECORD_HOLES, sizeof *pool->record))) {
    pool->record->space = space->id;
    capture_commit();
  }
  registry_unlock();
  return pool->record;
}

/* Under scan_lock. `request_bytes` is -1 unless an allocation failed. */
static void scan_pool(struct space *space, enum capture_occasion occasion, int64_t request_bytes) {
  struct pool *pool = pools[space->id];
  int64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC);
  STORE(pool->is_stale, false);
  lock_take(&space->lock);
  struct copy *copy = open_record(space, pool) ? copy_pool(space, pool) : NULL;
  lock_release(&space->lock);
  if (copy) {
    struct capture_hole_scans *now = &pool->record->now, *failed = &pool->record->at_failure;
    struct capture_hole_scan *slot = &now->slots[(now->count + 1) % 2];
    *slot = (struct capture_hole_scan){start_ns, occasion, .request_bytes = request_bytes};
    sort_blocks(copy);
    sweep(copy, slot);
    private_unmap(copy, copy->bytes);
    PUBLISH(now->count, now->count + 1);
    if (request_bytes >= 0) {
      failed->slots[(failed->count + 1) % 2] = *slot;
      PUBLISH(failed->count, failed->count + 1);
    }
  }
}

/* Periodic scans serve readers of the capture file. Without a file, every report is made by the
 * process itself, which scans first. */
static void scan_stale_pools(void) {
  if (!lock_try(&scan_lock)) return;
  struct budget_work work = budget_begin();
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    if (ACQUIRE(pools[id]) && LOAD(pools[id]->is_stale)) scan_pool(space, OCCASION_RUNNING, -1);
  budget_end(CHORE_HOLES, work);
  lock_release(&scan_lock);
}

/* Returns whether it is such a pool, and has never been scanned or may be again. */
static bool mark_stale(const struct space *space) {
  struct pool *pool = ACQUIRE(pools[space->id]);
  if (!pool || !capture_is_file()) return false;
  STORE(pool->is_stale, true);
  return !LOAD(pool->record) || budget_allows(CHORE_HOLES, URGENCY_ROUTINE);
}

static void on_tick(struct space *space) {
  if (mark_stale(space)) scan_stale_pools();
}

static void on_time_passed(void) {
  bool is_due = false;
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) is_due |= mark_stale(space);
  if (is_due) scan_stale_pools();
}

static void on_failure(struct row *row, size_t bytes) {
  if (!ACQUIRE(pools[row->space->id])) return;
  lock_take(&scan_lock);
  if (budget_allows(CHORE_HOLES, URGENCY_NEEDED)) {
    struct budget_work work = budget_begin();
    scan_pool(row->space, OCCASION_RUNNING, add_bytes(0, bytes));
    budget_end(CHORE_HOLES, work);
  }
  lock_release(&scan_lock);
}

static void on_report(bool at_exit) {
  if (at_exit && recorder.options.report_off && !capture_is_file()) return;
  struct space *space;
  lock_take(&scan_lock);
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    if (ACQUIRE(pools[id])) scan_pool(space, at_exit ? OCCASION_EXIT : OCCASION_REQUEST, -1);
  lock_release(&scan_lock);
}

static void on_reset(void) {
  lock_take(&scan_lock);
  for (uint32_t id = 0; space_by_id(id); id++) {
    const struct pool *pool = ACQUIRE(pools[id]);
    if (pool && pool->record) STORE(pool->record->at_failure.count, 0);
  }
  lock_release(&scan_lock);
}

static void on_restart(void) {
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    if (!pools[id]) continue;
    *pools[id] = (struct pool){.ranges = pools[id]->ranges};
    if (!blocks_are_inherited(space)) pools[id] = NULL;
  }
}

const struct observer holes_observer = {.restart = on_restart,
                                        .tick = on_tick,
                                        .failure = on_failure,
                                        .time_passed = on_time_passed,
                                        .reset = on_reset,
                                        .report = on_report};

static void cut(struct ranges *ranges, uint64_t start, uint64_t end) {
  for (struct range *at; (at = ranges_from(ranges, start)) && at->start < end;)
    ranges_cut(ranges, at, start, end);
}

static void add(struct space *space, uint64_t start, uint64_t end, bool join) {
  if (start == end) return;
  lock_take(&space->lock);
  if (!pools[space->id]) PUBLISH(pools[space->id], private_alloc(sizeof(struct pool)));
  struct ranges *ranges = pools[space->id] ? &pools[space->id]->ranges : NULL;
  if (ranges && join) {
    const struct range *below = start ? ranges_from(ranges, start - 1) : NULL;
    const struct range *above = ranges_from(ranges, end);
    if (below) start = LESSER(start, below->start);
    if (above && above->start <= end) end = above->end;
  }
  if (ranges) cut(ranges, start, end);
  if (!ranges || !ranges_add(ranges, start, end)) capture_lose(LOSS_NO_MEMORY);
  lock_release(&space->lock);
  on_tick(space);
}

void holes_reserve(struct space *space, uint64_t start, uint64_t bytes) {
  add(space, start, ranges_end(start, bytes), false);
}

void holes_grow(struct space *space, uint64_t start, uint64_t bytes) {
  add(space, start, ranges_end(start, bytes), true);
}

bool holes_release(struct space *space, uint64_t start) {
  lock_take(&space->lock);
  struct pool *pool = pools[space->id];
  struct range *range = pool ? ranges_from(&pool->ranges, start) : NULL;
  bool known = range && range->start == start;
  if (known) ranges_remove(&pool->ranges, range);
  lock_release(&space->lock);
  on_tick(space);
  return known;
}

void holes_shrink(struct space *space, uint64_t start, uint64_t bytes) {
  lock_take(&space->lock);
  if (pools[space->id] && bytes) cut(&pools[space->id]->ranges, start, ranges_end(start, bytes));
  lock_release(&space->lock);
  on_tick(space);
}
