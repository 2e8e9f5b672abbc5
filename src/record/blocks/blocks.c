#include "record/blocks/blocks.h"

#include <stdlib.h>

#include "capture/writer.h"
#include "record/ledger/observer.h"
#include "record/sites/sites.h"

/* Most samples come and go within microseconds, so one or two of them are no move of the level.
 * They still give a tick now and then, for a program that has no others. */
static bool tick_is_due(struct space *space) {
  enum { NOISE_BYTES = 256 << 10, QUIET_NS = 20000000 };
  struct ledger *ledger = &space->ledger;
  if (space->kind == SPACE_SAMPLED && ledger->record && !local.slow_calls &&
      !LOAD(recorder.awaits_tick)) {
    int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC_COARSE);
    if (labs(ledger->record->bytes.value - ledger->bytes_at_tick) <= NOISE_BYTES &&
        now_ns < space->quiet_until_ns)
      return false;
    space->quiet_until_ns = now_ns + QUIET_NS;
  }
  return observer_tick_is_due(ledger);
}

void blocks_unlock(struct space *space) {
  bool tick = tick_is_due(space);
  lock_release(&space->lock);
  if (tick) observers_tick(space);
}

void blocks_tell_free(uint64_t site, uint64_t key, size_t bytes, int64_t peak) {
  struct row *row = space_row_by_id(site_row(site));
  if (LOAD(row->space->tells_frees))
    OBSERVERS_TELL(watched_free, &(struct observed_block){row, key, bytes, NULL, peak});
}

static bool retire(struct space *space, uint64_t key) {
  struct table_entry *entry = table_find(&space->blocks, key);
  if (!entry) return false;
  int64_t peak = ledger_free(&space->ledger, space_row_by_id(site_row(entry->owner)), entry->bytes);
  sites_free(&space->ledger, entry->owner, entry->bytes, peak);
  observer_tell_count(&space->ledger, entry->owner, -(int64_t)entry->bytes, -(int64_t)entry->bytes);
  blocks_tell_free(entry->owner, key, entry->bytes, peak);
  table_remove(&space->blocks, entry);
  return true;
}

void blocks_count_in(uint64_t site, size_t bytes) {
  struct row *row = space_row_by_id(site_row(site));
  struct ledger *ledger = &row->space->ledger;
  sites_alloc(ledger, site, bytes, ledger_alloc(ledger, row, bytes));
  observer_tell_count(ledger, site, (int64_t)bytes, (int64_t)bytes);
}

static void add(struct row *row, uint64_t site, uint64_t key, size_t bytes) {
  struct space *space = row->space;
  lock_take(&space->lock);
  if (retire(space, key)) capture_lose(LOSS_MISSED_FREE);
  site = sites_admit(&space->ledger, site);
  int64_t peak_before = LOAD(space->record->peak_bytes);
  bool is_added = ledger_cell(&space->ledger, row) &&
                  table_add(&space->blocks, (struct table_entry){key, bytes, site});
  if (is_added) {
    blocks_count_in(site, bytes);
  } else {
    capture_lose(LOSS_NO_MEMORY);
  }
  blocks_unlock(space);
  if (is_added && space->kind != SPACE_SAMPLED)
    OBSERVERS_TELL(added, &(struct observed_block){row, key, bytes, NULL, peak_before}, site);
}

void blocks_add(struct row *row, uint64_t key, size_t bytes) {
  add(row, site_here(row, bytes), key, bytes);
}

void blocks_add_sample(struct row *row, uint64_t key, size_t weight) {
  add(row, site_of_sample(row), key, weight);
}

bool blocks_remove(struct space *space, uint64_t key) {
  lock_take(&space->lock);
  bool known = retire(space, key);
  blocks_unlock(space);
  return known;
}

struct table_entry blocks_find(struct space *space, uint64_t key) {
  lock_take(&space->lock);
  const struct table_entry *entry = table_find(&space->blocks, key);
  struct table_entry block = entry ? *entry : (struct table_entry){0};
  lock_release(&space->lock);
  return block;
}

struct table_entry blocks_take(struct space *space, uint64_t key) {
  lock_take(&space->lock);
  const struct table_entry *entry = table_find(&space->blocks, key);
  struct table_entry block = entry ? *entry : (struct table_entry){0};
  retire(space, key);
  blocks_unlock(space);
  return block;
}

void blocks_put_back(struct table_entry block) {
  add(space_row_by_id(site_row(block.owner)), block.owner, block.key, block.bytes);
}

bool blocks_are_inherited(const struct space *space) {
  return space->kind == SPACE_POOL || space->kind == SPACE_SAMPLED;
}

void blocks_inherit(struct space *space) {
  if (!blocks_are_inherited(space)) space->blocks = (struct table){0};
  size_t cursor = 0;
  for (const struct table_entry *entry; (entry = table_next(&space->blocks, &cursor));)
    blocks_count_in(entry->owner, entry->bytes);
}
