#include <string.h>

#include "capture/writer.h"
#include "features/growth/record.h"
#include "record/ledger/space.h"
#include "record/ledger/state.h"
#include "record/sites/sites.h"

/* A part gets its history once it holds enough. That doubles with every so many histories, which
 * bounds their number. The rest of its row, or of its space, covers whatever has none. */
enum { MIN_STEP_BYTES = 4 << 10, MIN_BYTES = 64 << 10, PARTS_TO_DOUBLE = 512 };

static struct state {
  struct capture_looks *record;
  struct looks looks;
  struct private_array parts;
  size_t part_count, counts[HELD_KINDS];
  struct table known[HELD_KINDS]; /* by subject + 1. bytes: its highest level; owner: its record */
  struct table sums[HELD_KINDS];  /* by subject + 1, during a look */
  struct capture_part_levels total;
  /* Of the look that is being taken, or else of the newest. */
  size_t slot;
  bool has_rounds;
  int64_t enough_bytes, climbed_bytes;
  const struct capture_part_levels *climber;
} state;

static void add_to_sum(enum part_kind kind, uint64_t subject, int64_t bytes) {
  struct table_entry *sum = bytes ? table_find(&state.sums[kind], subject + 1) : NULL;
  if (sum) {
    sum->bytes += (uint64_t)bytes;
  } else if (bytes) {
    table_add(&state.sums[kind], (struct table_entry){subject + 1, (uint64_t)bytes, 1});
  }
}

/* Its earlier looks read as 0. NULL without memory. */
static struct table_entry *add_part(enum part_kind kind, uint64_t subject) {
  registry_lock();
  struct capture_part_levels *part = private_array_reserve(&state.parts, state.part_count)
                                         ? capture_begin(RECORD_PART, sizeof *part)
                                         : NULL;
  if (part) {
    part->kind = kind;
    part->subject = subject;
    capture_commit();
    private_array_set(&state.parts, state.part_count++, part);
    state.counts[kind]++;
    table_add(&state.known[kind], (struct table_entry){subject + 1, 0, (uintptr_t)part});
  }
  registry_unlock();
  return table_find(&state.known[kind], subject + 1);
}

/* Returns whether the part has a history. */
static bool write_level(enum part_kind kind, uint64_t subject, int64_t bytes, bool may_begin) {
  struct table_entry *entry = table_find(&state.known[kind], subject + 1);
  int64_t enough = kind == HELD_IN_THREADS ? 2 : state.enough_bytes;
  if (!entry && (!may_begin || bytes < enough << state.counts[kind] / PARTS_TO_DOUBLE ||
                 !(entry = add_part(kind, subject))))
    return false;
  struct capture_part_levels *part = (struct capture_part_levels *)entry->owner;
  STORE(part->bytes[state.slot], bytes);
  if (kind > HELD_BY_SPACE || subject & (SITE_IMPORT | SITE_FOR_POOL)) return true;
  /* A rest is exact, but holds small imports too. So without rounds its samples stand for it. */
  if (kind != HELD_BY_SITE && !state.has_rounds) return true;
  if (!state.has_rounds || !site_is_sampled(subject)) state.total.bytes[state.slot] += bytes;
  int64_t climbed = bytes - part->bytes[state.looks.slots[state.looks.count / 2]];
  if (bytes > (int64_t)entry->bytes && climbed > state.climbed_bytes) {
    state.climbed_bytes = climbed;
    state.climber = part;
  }
  entry->bytes = (uint64_t)GREATER(bytes, (int64_t)entry->bytes);
  return true;
}

static void add_cell(struct capture_cell *cell, void *context) {
  struct work *now = context;
  now->on[WORK_CALLS] += (int64_t)LOAD(cell->counts.allocs);
  now->on[WORK_ALLOCATED] += (int64_t)LOAD(cell->counts.total_bytes);
  add_to_sum(HELD_BY_ROW, cell->row, LOAD(cell->bytes.value));
}

static void add_site(uint64_t site, int64_t live_bytes, void *unused) {
  (void)unused;
  add_to_sum(HELD_BY_SITE, leaks_site_of(site), live_bytes);
}

/* Segments that are no longer mapped go on in their site's history, but its row does not hold them.
 */
static void add_outside(enum part_kind kind, uint64_t site, int64_t amount) {
  if (site & SITE_IMPORT) return;
  add_to_sum(kind, leaks_site_of(site), amount);
  if (kind == HELD_BY_SITE) add_to_sum(HELD_BY_ROW, site_row(site), amount);
}

/* What has a history of its own leaves the row, and what has none joins the space. */
static void write_sums(enum part_kind kind) {
  size_t cursor = 0;
  for (struct table_entry *sum; (sum = table_next(&state.sums[kind], &cursor)); sum->bytes = 0) {
    uint64_t subject = sum->key - 1;
    int64_t bytes = (int64_t)sum->bytes;
    if (bytes <= 0) continue;
    bool is_in_row = kind == HELD_BY_SITE || kind == HELD_BY_ROW;
    const struct row *row = is_in_row ? space_row_by_id(site_row(subject)) : NULL;
    bool is_judged = !row || !LOAD(row->startup);
    bool is_written = write_level(kind, subject, bytes, is_judged);
    if (!row) continue;
    if (kind == HELD_BY_SITE && is_written && !site_is_sampled(subject))
      add_to_sum(HELD_BY_ROW, row->id, -bytes);
    if (kind == HELD_BY_ROW && !is_written && is_judged)
      add_to_sum(HELD_BY_SPACE, row->space->id, bytes);
  }
}

/* Returns false without memory. */
static bool open_slot(const struct work *now) {
  if (!state.record) {
    registry_lock();
    if ((state.record = capture_begin(RECORD_LOOKS, sizeof *state.record))) capture_commit();
    registry_unlock();
    if (!state.record) return false;
  }
  state.slot = looks_find_slot(&state.looks, now);
  STORE(state.record->points[state.slot].serial, 0);
  state.total.bytes[state.slot] = 0;
  for (size_t i = 0; i < state.part_count; i++)
    STORE(((struct capture_part_levels *)state.parts.items[i])->bytes[state.slot], 0);
  return true;
}

static void show_slot(const struct work *now, int64_t stalled_ns) {
  struct capture_point *point = &state.record->points[state.slot];
  point->began = *now;
  point->stalled_ms = (uint32_t)(stalled_ns / 1000000);
  routes_look(state.slot);
  PUBLISH(point->serial, state.looks.count ? state.looks.serials[state.looks.count - 1] + 1 : 1);
  looks_read(&state.looks, state.record->points, MAX_LOOKS);
}

void levels_look_at_origin(void) {
  if (open_slot(&(struct work){0})) show_slot(&(struct work){0}, 0);
}

/* Other threads go on allocating. A block that came after its row was read, and is in its site,
 * would make a dip in the rest of the row, and a floor never forgets a dip. */
static void read_rows_again(const struct space *space) {
  if (LOAD(space->writer_count) == 1 && space == recorder.heap) return;
  for (const struct row *row = ACQUIRE(space->rows); row; row = row->next_in_space) {
    const struct table_entry *sum = table_find(&state.sums[HELD_BY_ROW], row->id + 1);
    if (sum)
      add_to_sum(HELD_BY_ROW, row->id, not_below_zero(ledger_row_live(row) - (int64_t)sum->bytes));
  }
}

void levels_look(struct work now, int64_t stalled_ns) {
  const struct space *space;
  if (!state.record && !open_slot(&now)) return;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) ledger_each_cell(space, add_cell, &now);
  sites_each(add_site, NULL);
  for (uint32_t id = 0; (space = space_by_id(id)); id++) read_rows_again(space);
  outside_each(add_outside);
  open_slot(&now);
  state.enough_bytes = now.on[WORK_STEPS] ? MIN_STEP_BYTES : MIN_BYTES;
  state.has_rounds = now.on[WORK_STEPS] || now.on[WORK_BATCHES];
  state.climbed_bytes = 0;
  state.climber = NULL;
  for (enum part_kind kind = 0; kind < HELD_KINDS; kind++) write_sums(kind);
  show_slot(&now, stalled_ns);
}

void levels_forget(void) {
  for (size_t slot = 0; state.record && slot < MAX_LOOKS; slot++)
    STORE(state.record->points[slot].serial, 0);
  state.looks.count = 0;
}

const struct looks *levels_looks(void) { return &state.looks; }

const struct capture_part_levels *levels_part(size_t index) {
  return index < state.part_count ? state.parts.items[index] : NULL;
}

const struct capture_part_levels *levels_total(void) { return &state.total; }

const struct capture_part_levels *levels_climber(void) { return state.climber; }

int64_t levels_climb(void) { return state.climbed_bytes; }

/* A fork may have cut any of this short, so the child uses none of it. */
void levels_restart(void) {
  if (state.record) memset(&state, 0, sizeof state);
}
