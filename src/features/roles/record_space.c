#include "features/roles/record_space.h"

#include <string.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "guest/local.h"
#include "record/threads/slot.h"
#include "record/threads/thread.h"

enum { CELL_BITS = 18, FIRST_INTERVAL_NS = 8000000 };

static struct capture_role_point point_now(const struct role_space *roles, int64_t level_bytes) {
  struct capture_role_point point = {level_bytes, roles->moment, LOAD(roles->phases->phase),
                                     roles->steps};
  memcpy(point.bytes, roles->live_bytes, sizeof point.bytes);
  return point;
}

static void raise_point(const struct role_space *roles, struct capture_role_point *point,
                        int64_t level_bytes) {
  if (level_bytes > point->level_bytes) *point = point_now(roles, level_bytes);
}

/* No followed block and no phase has changed since a new peak was set, so the present stands for
 * it. */
void role_space_see_peak(struct role_space *roles, int64_t peak_bytes) {
  struct capture_role_space *record = roles->record;
  if (LIKELY(peak_bytes <= record->peak.level_bytes)) return;
  record->peak = point_now(roles, peak_bytes);
  record->peak_backward_passes = LOAD(roles->phases->backward_passes);
  record->peak_had_graph = LOAD(roles->phases->builds_graph);
  record->peak_graph_was_dropped = false;
  raise_point(roles, ROLE_PHASE_POINT(record, record->peak.phase), peak_bytes);
}

static void merge_points(struct capture_role_space *record) {
  struct capture_role_point *points = record->points;
  for (size_t i = 0; i < ROLE_POINTS / 2; i++)
    points[i] = points[2 * i + (points[2 * i + 1].level_bytes > points[2 * i].level_bytes)];
  memset(points + ROLE_POINTS / 2, 0, ROLE_POINTS / 2 * sizeof *points);
  record->point_count = (record->point_count + 1) / 2;
  record->interval_ns *= 2;
}

static struct capture_role_point *open_point(struct capture_role_space *record) {
  int64_t ns = sys_clock_ns(CLOCK_MONOTONIC_COARSE) - capture_header->start_clock_ns;
  if (UNLIKELY(!record->point_count || ns >= record->point_count * record->interval_ns)) {
    if (!record->interval_ns) record->interval_ns = FIRST_INTERVAL_NS;
    while (ns >= ROLE_POINTS * record->interval_ns) merge_points(record);
    record->point_count = (uint32_t)(GREATER(ns, 0) / record->interval_ns + 1);
  }
  return &record->points[record->point_count - 1];
}

void role_space_look(struct role_space *roles) {
  role_space_see_peak(roles, LOAD(roles->space->record->peak_bytes));
  int64_t level = thread_rough_level(roles->space);
  enum phase phase = LOAD(roles->phases->phase);
  raise_point(roles, ROLE_PHASE_POINT(roles->record, phase), level);
  raise_point(roles, open_point(roles->record), level);
}

static uint64_t add_cell(struct role_space *roles, struct role_key key, uint64_t packed) {
  uint64_t number = table_count(&roles->cell_keys) + 1;
  struct capture_role_cell *cell = NULL;
  registry_lock();
  if (private_array_reserve(&roles->cells, number) &&
      (cell = capture_begin(RECORD_ROLE_CELL, sizeof *cell))) {
    cell->row = key.row;
    cell->role = key.role;
    cell->age_is_guessed = key.age_is_guessed;
    cell->forward_layer = key.forward_layer;
    cell->seen_peak = -1;
    capture_commit();
    private_array_set(&roles->cells, number, cell);
  }
  registry_unlock();
  return cell && table_add(&roles->cell_keys, (struct table_entry){packed, 0, number}) ? number : 0;
}

/* The number of the key's cell, or 0 without room. */
static uint64_t find_cell(struct role_space *roles, struct role_key key) {
  uint64_t packed = ((uint64_t)key.forward_layer << SPACE_ROW_BITS | key.row) * 2 * ROLE_COUNT +
                    2 * (uint64_t)key.role + key.age_is_guessed;
  const struct table_entry *entry = table_find(&roles->cell_keys, packed);
  if (LIKELY(entry)) return entry->owner;
  bool has_room = table_count(&roles->cell_keys) + 1 < 1 << CELL_BITS;
  uint64_t number = has_room ? add_cell(roles, key, packed) : 0;
  if (!number) capture_lose(LOSS_NO_MEMORY);
  return number;
}

static struct capture_role_cell *cell_of(const struct role_space *roles, uint64_t owner) {
  return roles->cells.items[owner % (1 << CELL_BITS)];
}

static void change(struct role_space *roles, struct capture_role_cell *cell, int64_t bytes) {
  int64_t peak = roles->record->peak.level_bytes;
  if (cell->seen_peak != peak) {
    STORE(cell->at_peak_bytes, cell->live_bytes);
    PUBLISH(cell->seen_peak, peak);
  }
  BUMP(cell->live_bytes, bytes);
  BUMP(roles->live_bytes[cell->role], bytes);
}

/* Changes the present, and every point after `birth`. */
static void change_since(struct role_space *roles, struct capture_role_cell *cell, int64_t bytes,
                         uint64_t birth) {
  struct capture_role_space *record = roles->record;
  change(roles, cell, bytes);
  if (birth < record->peak.moment) {
    BUMP(cell->at_peak_bytes, bytes);
    record->peak.bytes[cell->role] += bytes;
  }
  for (size_t phase = 0; phase < PHASE_COUNT; phase++) {
    struct capture_role_point *point = ROLE_PHASE_POINT(record, phase);
    if (birth < point->moment) point->bytes[cell->role] += bytes;
  }
  for (struct role_mark *mark = roles->marks; mark; mark = mark->next)
    if (birth < mark->moment) mark->bytes[cell->role] += bytes;
  for (size_t i = record->point_count; i-- > 0;) {
    struct capture_role_point *point = &record->points[i];
    if (!point->level_bytes) continue;
    if (birth >= point->moment) break;
    point->bytes[cell->role] += bytes;
  }
}

static struct capture_role_cell *enter(struct role_space *roles, uint64_t address, size_t bytes,
                                       struct role_key key, uint64_t birth) {
  uint64_t number = find_cell(roles, key);
  if (!number) return NULL;
  if (table_add(&roles->blocks, (struct table_entry){address, bytes, birth << CELL_BITS | number}))
    return cell_of(roles, number);
  capture_lose(LOSS_NO_MEMORY);
  return NULL;
}

void role_space_add(struct role_space *roles, uint64_t address, size_t bytes, struct role_key key) {
  role_space_remove(roles, address); /* its free may have been missed */
  struct capture_role_cell *cell = enter(roles, address, bytes, key, roles->moment++);
  if (cell) change(roles, cell, (int64_t)bytes);
}

/* Whether three quarters of the peak's activations have gone, and no backward pass has begun. */
static bool graph_is_dropped(const struct role_space *roles) {
  const struct capture_role_space *record = roles->record;
  return record->peak_had_graph && record->peak.phase == PHASE_FORWARD &&
         record->peak_backward_passes == LOAD(roles->phases->backward_passes) &&
         roles->live_bytes[ROLE_ACTIVATIONS] < record->peak.bytes[ROLE_ACTIVATIONS] / 4;
}

void role_space_remove(struct role_space *roles, uint64_t address) {
  struct table_entry *entry = table_find(&roles->blocks, address);
  if (!entry) return;
  change(roles, cell_of(roles, entry->owner), -(int64_t)entry->bytes);
  table_remove(&roles->blocks, entry);
  if (UNLIKELY(graph_is_dropped(roles))) roles->record->peak_graph_was_dropped = true;
}

bool role_space_label(struct role_space *roles, uint64_t address, enum role role) {
  struct table_entry *entry = table_find(&roles->blocks, address);
  if (!entry) return false;
  struct capture_role_cell *old = cell_of(roles, entry->owner);
  /* One block may hold tensors of several kinds, and an optimizer's state may refer to weights. */
  if (old->role == role || old->role == ROLE_WEIGHTS) return true;
  uint64_t birth = entry->owner >> CELL_BITS;
  uint64_t number =
      find_cell(roles, (struct role_key){old->row, old->forward_layer, role, old->age_is_guessed});
  if (!number) return true;
  entry->owner = birth << CELL_BITS | number;
  change_since(roles, old, -(int64_t)entry->bytes, birth);
  change_since(roles, cell_of(roles, number), (int64_t)entry->bytes, birth);
  return true;
}

void role_space_adopt(struct role_space *roles, uint64_t address, size_t bytes, uint32_t row,
                      enum role role) {
  uint64_t birth = role == ROLE_GRADIENTS         ? roles->phase_began[PHASE_BACKWARD]
                   : role == ROLE_OPTIMIZER_STATE ? roles->phase_began[PHASE_OPTIMIZER]
                   : role == ROLE_KV_CACHE        ? roles->phase_began[PHASE_FORWARD]
                                                  : 0;
  struct capture_role_cell *cell =
      enter(roles, address, bytes, (struct role_key){row, 0, role, true}, birth);
  if (cell) change_since(roles, cell, (int64_t)bytes, birth);
}

void role_space_reset(struct role_space *roles) {
  struct capture_role_space *record = roles->record;
  for (size_t number = 1; number <= table_count(&roles->cell_keys); number++)
    STORE(cell_of(roles, number)->seen_peak, -1);
  record->peak = (struct capture_role_point){0};
  record->labelled_peak_bytes = 0;
  memset(record->phases, 0, sizeof record->phases);
  record->evaluation = (struct capture_role_point){0};
  roles->steps = 0;
  role_space_look(roles);
}
