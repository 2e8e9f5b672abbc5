/* Follows the level of each space, of the largest ops and of RSS (features/growth/format.h). Levels
 * are sampled at ticks, and stay as they were in between. */

#include "base/sys.h"
#include "capture/writer.h"
#include "features/growth/format.h"
#include "features/peak_rss/record.h"
#include "guest/budget.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/recorder.h"
#include "record/threads/guard.h"
#include "record/threads/thread.h"

enum {
  FIRST_INTERVAL_NS = 1000000,
  MAX_ROWS = 12,
  MIN_ROW_BYTES = 256 << 10,
};

struct series {
  struct capture_series *record;
  const void *subject;
  int64_t latest_bytes;
};

static struct lock lock;
static struct state {
  struct capture_timeline *record;
  struct series series[SPACE_MAX_SPACES + MAX_ROWS + 1];
  size_t series_count, row_count;
  int64_t max_rss_bytes;
} state;

static struct series *find(const void *subject) {
  for (struct series *at = state.series; at < state.series + state.series_count; at++)
    if (at->subject == subject) return at;
  return NULL;
}

/* `earlier` is the level before now: 0, or -1 where it is not known. */
static void begin_series(struct series *series, const void *subject, uint32_t id, int64_t earlier) {
  for (size_t i = 0; i < TIMELINE_POINTS; i++) series->record->points[i] = earlier;
  series->record->id = id;
  series->subject = subject;
  series->latest_bytes = earlier;
}

static struct series *add_series(uint32_t kind, const void *subject, uint32_t id, int64_t earlier) {
  registry_lock();
  struct series *series = &state.series[state.series_count];
  if ((series->record = capture_begin(RECORD_SERIES, sizeof *series->record))) {
    series->record->kind = kind;
    begin_series(series, subject, id, earlier);
    capture_commit();
    state.series_count++;
  }
  registry_unlock();
  return series->record ? series : NULL;
}

static void sample(struct series *series, int64_t bytes) {
  int64_t *point = &series->record->points[state.record->point_count - 1];
  series->latest_bytes = bytes = GREATER(bytes, 0);
  if (bytes > *point) *point = bytes;
}

static void advance(int64_t now_ns) {
  struct capture_timeline *timeline = state.record;
  int64_t elapsed_ns = now_ns - capture_header->start_clock_ns;
  while (elapsed_ns >= (int64_t)timeline->point_count * timeline->interval_ns) {
    bool full = timeline->point_count == TIMELINE_POINTS;
    for (struct series *at = state.series; at < state.series + state.series_count; at++) {
      int64_t *points = at->record->points;
      for (size_t i = 0; full && i < TIMELINE_POINTS / 2; i++)
        points[i] = GREATER(points[2 * i], points[2 * i + 1]);
      points[full ? TIMELINE_POINTS / 2 : timeline->point_count] = at->latest_bytes;
    }
    if (full) {
      timeline->point_count /= 2;
      timeline->interval_ns *= 2;
    }
    timeline->point_count++;
  }
}

static int64_t peak_of(const struct row *row) { return LOAD(row->record->bytes.peak); }

/* Follows the rows with the highest own peaks. A newcomer must be clearly larger than the row
 * that it replaces, whose past is lost. */
static void consider(const struct row *row) {
  if (peak_of(row) < MIN_ROW_BYTES || find(row)) return;
  struct series *place = NULL;
  if (state.row_count < MAX_ROWS) {
    state.row_count += (place = add_series(SERIES_ROW, row, row->id, -1)) != NULL;
  } else {
    for (struct series *at = state.series; at < state.series + state.series_count; at++)
      if (at->record->kind == SERIES_ROW &&
          (!place || peak_of(at->subject) < peak_of(place->subject)))
        place = at;
    if (!place || peak_of(row) / 5 * 4 <= peak_of(place->subject)) return;
    begin_series(place, row, row->id, -1);
  }
  if (place) sample(place, LOAD(row->record->bytes.live));
}

static void scan_rows(void) {
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    for (const struct row *row = ACQUIRE(space->rows); row; row = row->next_in_space) consider(row);
}

/* The kernel's high-water mark gives the peaks between readings. Only a rise of it is news. */
static void sample_rss(struct rss_reading rss) {
  struct series *series = find(&state);
  if (rss.bytes && (series || (series = add_series(SERIES_RSS, &state, 0, -1)))) {
    if (state.max_rss_bytes && rss.peak_bytes > state.max_rss_bytes) sample(series, rss.peak_bytes);
    state.max_rss_bytes = rss.peak_bytes;
    sample(series, rss.bytes);
  }
}

static void sample_space(const struct space *space) {
  struct series *series = find(space);
  if (series || (series = add_series(SERIES_SPACE, space, space->id, 0)))
    sample(series, thread_rough_level(space));
  for (series = state.series; series < state.series + state.series_count; series++) {
    const struct row *row = series->subject;
    if (series->record->kind == SERIES_ROW && row->space == space)
      sample(series, LOAD(row->record->bytes.live));
  }
}

static bool add_timeline(void) {
  registry_lock();
  struct capture_timeline *record = capture_begin(RECORD_TIMELINE, sizeof *record);
  if (record) {
    record->interval_ns = FIRST_INTERVAL_NS;
    record->point_count = 1;
    capture_commit();
    STORE(state.record, record);
  }
  registry_unlock();
  return record;
}

/* Gives the time with the lock taken, or 0. No thread waits: the holder samples much the same. */
static int64_t begin(void) {
  if (!lock_try(&lock)) return 0;
  if (!state.record && !add_timeline()) {
    lock_release(&lock);
    return 0;
  }
  int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC_COARSE); /* as for the peak; a third of the cost */
  advance(now_ns);
  return now_ns;
}

static void tick(struct space *space) {
  if (!begin()) return;
  sample_space(space);
  if (budget_allows(CHORE_TIMELINE, URGENCY_ROUTINE)) {
    struct budget_work work = budget_begin();
    scan_rows();
    budget_end(CHORE_TIMELINE, work);
  }
  sample_rss(rss_latest());
  lock_release(&lock);
}

/* A block may be gone again before the next scan. */
static void large_alloc(const struct observed_block *block) {
  if (block->bytes < MIN_ROW_BYTES || !begin()) return;
  consider(block->row);
  lock_release(&lock);
}

static void sample_everything(bool at_exit) {
  (void)at_exit;
  if (!LOAD(state.record) || !begin()) return; /* nothing ever moved */
  advance(sys_clock_ns(CLOCK_MONOTONIC));
  scan_rows();
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    if (ACQUIRE(space->ledgers)) sample_space(space);
  sample_rss(rss_read());
  lock_release(&lock);
}

static void restart(void) {
  state.record = NULL;
  state.series_count = state.row_count = 0;
  state.max_rss_bytes = 0;
}

const struct observer timeline_observer = {
    .restart = restart, .large_alloc = large_alloc, .tick = tick, .report = sample_everything};
