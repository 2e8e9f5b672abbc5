#include "features/roles/record_space.h"

#include <string.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "record/threads/thread.h"

enum { FIRST_INTERVAL_NS = 8000000 };

static bool raise_point(const struct role_space *roles, struct capture_role_point *point,
                        int64_t level_bytes) {
  if (level_bytes <= point->level_bytes) return false;
  point->phase = LOAD(roles->phases->phase);
  point->steps = roles->steps;
  point->level_bytes = level_bytes;
  return true;
}

/* Neither the phase nor the step has changed since a new peak was set. */
void role_space_see_peak(struct life_log *log) {
  struct capture_role_space *record = log->roles->record;
  int64_t peak_bytes = LOAD(log->space->record->peak_bytes);
  if (LIKELY(!raise_point(log->roles, &record->peak, peak_bytes))) return;
  record->peak_had_graph = LOAD(log->roles->phases->builds_graph);
  record->backward_after_peak = 0;
  raise_point(log->roles, ROLE_PHASE_POINT(record, record->peak.phase), peak_bytes);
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

void role_space_look(struct life_log *log) {
  const struct role_space *roles = log->roles;
  role_space_see_peak(log);
  int64_t level = thread_rough_level(log->space);
  enum phase phase = LOAD(roles->phases->phase);
  raise_point(roles, ROLE_PHASE_POINT(roles->record, phase), level);
  struct capture_role_point *point = open_point(roles->record);
  if (!raise_point(roles, point, level)) return;
  point->moment = log->births;
  memcpy(point->bytes, log->role_bytes, sizeof point->bytes);
}

/* In every sum that was taken after a block's birth. */
static void add_since(const struct role_space *roles, uint64_t birth, enum role role,
                      int64_t bytes) {
  for (struct role_mark *mark = roles->marks; mark; mark = mark->next)
    if (birth < mark->moment) mark->bytes[role] += bytes;
  for (size_t i = roles->record->point_count; i-- > 0;) {
    struct capture_role_point *point = &roles->record->points[i];
    if (!point->level_bytes) continue;
    if (birth >= point->moment) break;
    point->bytes[role] += bytes;
  }
}

bool role_space_label(struct life_log *log, uint64_t address, enum role role) {
  const struct table_entry *entry = life_log_entry(log, address);
  if (!entry) return false;
  struct capture_lifetime *life = (struct capture_lifetime *)entry->owner;
  /* One block may hold tensors of several kinds, and an optimizer's state may refer to weights. */
  if (life->role == role || life->role == ROLE_WEIGHTS) return true;
  add_since(log->roles, entry->bytes, life->role, -life->bytes);
  add_since(log->roles, entry->bytes, role, life->bytes);
  log->role_bytes[life->role] -= life->bytes;
  log->role_bytes[role] += life->bytes;
  life->role = role;
  return true;
}

void role_space_adopt(struct life_log *log, struct table_entry block, enum role role, bool is_new) {
  const struct life_age *began = log->roles->phase_began;
  struct life_age age = is_new                         ? life_log_now(log)
                        : role == ROLE_GRADIENTS       ? began[PHASE_BACKWARD]
                        : role == ROLE_OPTIMIZER_STATE ? began[PHASE_OPTIMIZER]
                        : role == ROLE_KV_CACHE        ? began[PHASE_FORWARD]
                                                       : (struct life_age){0};
  struct capture_lifetime life = {.site = block.owner,
                                  .bytes = (int64_t)block.bytes,
                                  .level_bytes = is_new ? LIFE_UNTIMED : LIFE_AGE_IS_GUESSED,
                                  .role = role};
  if (life_log_add_untimed(log, block.key, life, age, true)) {
    add_since(log->roles, age.births, role, life.bytes);
  } else {
    capture_lose(LOSS_NO_MEMORY);
  }
}

void role_space_reset(struct life_log *log) {
  struct capture_role_space *record = log->roles->record;
  record->peak = record->evaluation = (struct capture_role_point){0};
  record->labelled_peak_bytes = 0;
  memset(record->phases, 0, sizeof record->phases);
  log->roles->steps = 0;
  role_space_look(log);
}
