/* Copies the timeline and the history into the model. The records of earlier releases become the
 * same history, with the series that they hold. */
#include <string.h>

#include "features/growth/model.h"
#include "report/read/reader.h"

/* A sample can miss a peak by a little, so the space's own figure is put in its place. */
static void mark_peak(const struct report_timeline *timeline, const struct report_space *space,
                      int64_t *bytes) {
  size_t at = LESSER((size_t)(space->peak_ns / timeline->interval_ns), timeline->point_count - 1);
  for (size_t i = at; i < timeline->point_count; i++)
    if (bytes[i] >= space->peak_bytes) {
      at = i; /* the tick may have come in the next interval */
      break;
    }
  for (size_t i = at; i < timeline->point_count; i++)
    bytes[i] = LESSER(bytes[i], space->peak_bytes);
  bytes[at] = space->peak_bytes;
}

static void read_series(struct reader *reader, const struct capture_series *record) {
  struct report_process *process = reader->process;
  struct report_timeline *timeline = process->timeline;
  struct report_series series = {.space = REPORT_RSS,
                                 .bytes = ARENA_NEW(reader->arena, int64_t, timeline->point_count)};
  memcpy(series.bytes, record->points, timeline->point_count * sizeof *series.bytes);
  if (record->kind == SERIES_SPACE) {
    if (!reader_expect(reader, record->id < process->space_count)) return;
    series.space = process->spaces[record->id].name;
    mark_peak(timeline, &process->spaces[record->id], series.bytes);
  } else if (record->kind == SERIES_ROW) {
    /* A running process may have moved the series to a row that this copy lacks. */
    const struct report_op *op = record->id < reader->row_count ? reader->rows[record->id] : NULL;
    if (!op) return;
    series = (struct report_series){report_space_of(process, op)->name, true, op->path, op->library,
                                    series.bytes};
  }
  series.point_count = timeline->point_count;
  *ARENA_APPEND(reader->arena, timeline->series, timeline->series_count) = series;
}

static void read_timeline(struct reader *reader) {
  const struct capture_timeline *record =
      reader_next(reader, NULL, RECORD_TIMELINE, sizeof *record);
  if (!record || !reader_expect(reader, record->interval_ns > 0 && record->point_count > 0 &&
                                            record->point_count <= TIMELINE_POINTS))
    return;
  reader->process->timeline = ARENA_NEW(reader->arena, struct report_timeline, 1);
  *reader->process->timeline = (struct report_timeline){record->interval_ns, record->point_count};
  const struct capture_series *series;
  READER_EACH(reader, RECORD_SERIES, series) read_series(reader, series);
}

static struct report_history *add_history(struct reader *reader) {
  struct report_history **end = &reader->process->history;
  while (*end) end = &(*end)->next;
  return *end = ARENA_NEW(reader->arena, struct report_history, 1);
}

/* NULL for a row that this copy of a running process's capture lacks. */
static struct report_part *add_part(struct reader *reader, struct report_history *history,
                                    enum part_kind kind, uint64_t subject, const int64_t *by_slot) {
  const struct report_process *process = reader->process;
  struct report_part part = {kind};
  if (kind == HELD_BY_SPACE) {
    if (subject >= process->space_count) return NULL;
    part.space = &process->spaces[subject];
  } else if (kind != HELD_RESIDENT) {
    part.site = kind == HELD_BY_ROW ? 0 : subject;
    part.op = site_row(subject) < reader->row_count ? reader->rows[site_row(subject)] : NULL;
    if (kind < HELD_RESIDENT && !part.op) return NULL;
    if (kind < HELD_RESIDENT) part.space = report_space_of(process, part.op);
  }
  looks_order(&history->looks, by_slot, part.bytes);
  for (size_t i = 0; kind == HELD_IN_THREADS && i < MAX_LOOKS; i++)
    part.bytes[i] = LESSER(part.bytes[i], MAX_LEVEL_BYTES / THREAD_WEIGHT) * THREAD_WEIGHT;
  *ARENA_APPEND(reader->arena, history->parts, history->part_count) = part;
  return &history->parts[history->part_count - 1];
}

static void read_looks(struct reader *reader, const struct capture_looks *record) {
  struct report_history *history = add_history(reader);
  looks_read(&history->looks, record->points, MAX_LOOKS);
  const struct capture_part_levels *part;
  READER_EACH(reader, RECORD_PART, part) {
    if (part->kind < HELD_KINDS) add_part(reader, history, part->kind, part->subject, part->bytes);
  }
  const struct capture_route_requests *counts;
  READER_EACH(reader, RECORD_ROUTE_REQUESTS, counts) {
    if (!reader_has_op(reader, counts->op)) continue;
    struct report_route *route = ARENA_APPEND(reader->arena, history->routes, history->route_count);
    route->name = reader->ops[counts->op].name;
    looks_order(&history->looks, counts->requests, route->requests);
  }
}

/* Each point is a row's lowest level in a stride, which a leak has at the stride's start. */
static void read_first_release(struct reader *reader, const struct capture_growth *clock) {
  if (!reader_expect(reader, clock->complete_points <= GROWTH_POINTS && clock->stride > 0)) return;
  struct capture_point points[GROWTH_POINTS] = {0};
  for (size_t i = 0; i < clock->complete_points; i++) {
    int64_t *on = points[i].began.on, at = (int64_t)i * LESSER(clock->stride, INT64_MAX >> 8);
    points[i].serial = (uint32_t)i + 1;
    on[WORK_STEPS] = clock->by_steps ? at + 1 : 0;
    on[WORK_WALL_NS] = on[WORK_CPU_NS] = clock->by_steps ? 0 : at;
  }
  struct report_history *history = add_history(reader);
  looks_read(&history->looks, points, GROWTH_POINTS);
  const struct capture_history *row;
  READER_EACH(reader, RECORD_HISTORY, row) {
    if (reader_expect(reader, row->row < reader->row_count))
      add_part(reader, history, HELD_BY_ROW, row->row, row->points);
  }
}

/* Its rows still hold their exact sites, so those are taken out. A space's floor was taken at other
 * moments than its rows' levels, and cannot be split. The track's end has no levels of its own. */
static void read_second_release(struct reader *reader, const struct capture_track *track) {
  if (track->kind == TRACK_TAIL && track->end.on[WORK_STEPS] != reader->process->steps) return;
  struct capture_point points[TRACK_POINTS + 1];
  memcpy(points, track->points, sizeof track->points);
  points[TRACK_POINTS] =
      (struct capture_point){track->kind == TRACK_TAIL ? UINT32_MAX : 0, .began = track->end};
  struct report_history *history = add_history(reader);
  struct looks *looks = &history->looks;
  looks_read(looks, points, COUNT_OF(points));
  if (track->kind == TRACK_TAIL && looks->count > 1)
    looks->slots[looks->count - 1] = looks->slots[looks->count - 2];
  size_t *rows = ARENA_NEW(reader->arena, size_t, reader->row_count); /* an index + 1 */
  const struct capture_levels *record;
  READER_EACH(reader, RECORD_LEVELS, record) {
    if (record->track != track->kind || looks->count < 2 || record->kind < LEVELS_ROW) continue;
    enum part_kind kind = record->kind == LEVELS_ROW ? HELD_BY_ROW : HELD_BY_SITE;
    if (add_part(reader, history, kind, record->subject, record->bytes) && kind == HELD_BY_ROW)
      rows[site_row(record->subject)] = history->part_count;
  }
  for (size_t i = 0; i < history->part_count; i++) {
    const struct report_part *part = &history->parts[i];
    size_t row = part->site && report_part_is_exact(part) ? rows[site_row(part->site)] : 0;
    int64_t *rest = history->parts[row ? row - 1 : 0].bytes;
    for (size_t at = 0; row && at < looks->count; at++)
      rest[at] = not_below_zero(rest[at] - part->bytes[at]);
  }
}

void growth_read(struct reader *reader) {
  read_timeline(reader);
  const struct capture_looks *looks = reader_next(reader, NULL, RECORD_LOOKS, sizeof *looks);
  const struct capture_growth *clock = reader_next(reader, NULL, RECORD_GROWTH, sizeof *clock);
  const struct capture_track *track = NULL;
  if (looks) read_looks(reader, looks);
  if (clock) read_first_release(reader, clock);
  for (int i = 0; i < 2 && (track = reader_next(reader, track, RECORD_TRACK, sizeof *track)); i++)
    read_second_release(reader, track);
  /* A process that has never allocated much has no looks, and no leak. */
  if (!reader->process->history && reader->header->work_end_clock_ns) add_history(reader);
}
