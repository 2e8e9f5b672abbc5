/* The report's timeline. Only JSON and the pages made from it show it. */
#include <string.h>

#include "features/growth/format.h"
#include "features/growth/report_fields.h"
#include "report/model/section.h"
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
  struct report_series series = {.space = "rss",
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

const struct report_section timeline_section = {.read = read_timeline,
                                                .process_fields = &timeline_process_table};
