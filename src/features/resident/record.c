/* Decides when resident memory is measured, and keeps the results.
 *
 * The level is the live bytes of the heap and the mmap space together. Its peak is known only
 * afterwards, so a measurement is taken at a turn, when the level is about to fall from a new
 * height. How much higher it must be depends on how much time measuring has taken so far.
 *
 * RSS also holds what is in no level, such as mapped files. So before a large share of it is given
 * up, RSS itself is read, and a new height of that is measured too. */
#include "features/peak_rss/record.h"

#include <errno.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/resident/record_breakdown.h"
#include "features/resident/record_lists.h"
#include "guest/budget.h"
#include "record/blocks/mappings.h"
#include "record/ledger/notes.h"
#include "record/ledger/observer.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

enum {
  MIN_LEVEL_BYTES = 2 << 20,
  MIN_DOUBLED_BYTES = 32 << 20, /* below it, libraries decide a measurement's cost */
  MIN_FALL_BYTES = 4 << 20,
  MIN_RSS_AT_EXIT_BYTES = 16 << 20,
  MIN_PEAK_AT_EXIT_BYTES = 1 << 20,
  MIN_RUN_AT_EXIT_NS = 100000000,
};

/* Threads race for these. A lost update only moves a look. */
static struct {
  int64_t level;          /* the highest since the last fall */
  int64_t released_bytes; /* since RSS was last read */
  int64_t seen_rss_bytes; /* the most that was read */
} fall;

static struct lock lock;
static struct capture_resident *record;
static struct capture_resident_detail *detail;

/* Written under the lock, and read without it to see whether to take it. */
static struct {
  int64_t turn_level, any_level; /* the highest at which one was taken */
  int64_t held_bytes;            /* of the measurement near the peak */
  int64_t peak_rss_bytes;        /* the most that a turn has found */
  int64_t kept_rss_bytes;        /* the most that any measurement has found */
  int64_t absent_level;          /* the highest at which absent pages were counted */
  int64_t inherited_level, inherited_rss_bytes;
  bool measured_at_end;
  int64_t level_at_end;
} past;

/* What this thread's share of the heap, and the mmap space, were at their last tick. */
static THREAD_LOCAL int64_t heap_at_tick;
static int64_t mmap_at_tick;

static int64_t level_of(const struct space *space) {
  return space ? LOAD(space->record->live_bytes) : 0;
}

static int64_t peak_of(const struct space *space) {
  return space ? LOAD(space->record->peak_bytes) : 0;
}

static int64_t level_now(void) { return level_of(recorder.heap) + level_of(mappings_space()); }

static bool open_record(void) {
  if (record) return true;
  registry_lock();
  if (!detail && (detail = capture_begin(RECORD_RESIDENT_DETAIL, sizeof *detail))) capture_commit();
  struct capture_resident *made = detail ? capture_begin(RECORD_RESIDENT, sizeof *made) : NULL;
  if (made) capture_commit();
  registry_unlock();
  PUBLISH(record, made);
  return made;
}

/* The resident part of the level. Pages that were allocated and never touched make no peak. */
static int64_t held_by(const struct capture_breakdown *breakdown) {
  if (breakdown->parts[PART_LIVE] < 0) return breakdown->rss_bytes;
  return breakdown->parts[PART_LIVE] + GREATER(breakdown->parts[PART_MMAP], 0);
}

/* The larger process wins. Between two of about the same size, the one with more live data does. */
static bool is_nearer_peak(const struct capture_breakdown *breakdown,
                           const struct capture_breakdown *kept) {
  int64_t rss_bytes = breakdown->rss_bytes, margin = past.kept_rss_bytes / 32;
  if (rss_bytes < past.kept_rss_bytes - margin) return false;
  if (rss_bytes > kept->rss_bytes + margin) return true;
  return held_by(breakdown) >= held_by(kept) + (rss_bytes >= kept->rss_bytes ? -margin : margin);
}

static void keep_if_near_peak(struct measurement taken, struct owners *owners) {
  struct capture_breakdowns *kept = &record->near_peak;
  STORE(past.held_bytes, GREATER(past.held_bytes, held_by(taken.breakdown)));
  STORE(past.kept_rss_bytes, GREATER(past.kept_rss_bytes, taken.breakdown->rss_bytes));
  if (kept->count && !is_nearer_peak(taken.breakdown, &kept->slots[kept->count % 2])) return;
  kept->slots[(kept->count + 1) % 2] = *taken.breakdown;
  detail->near_peak[(kept->count + 1) % 2] = *taken.detail;
  lists_keep_near_peak(owners, kept->count + 1);
  PUBLISH(kept->count, kept->count + 1);
}

/* A buffer may fill long after it was allocated, so the latest at about the highest level wins. */
static void keep_absent_if_highest(const struct capture_absent *absent,
                                   const struct owners *owners) {
  if (!absent->level_bytes || absent->level_bytes < past.absent_level / 32 * 31) return;
  past.absent_level = GREATER(past.absent_level, absent->level_bytes);
  lists_keep_absent(owners, detail->absent_count + 1);
  PUBLISH(detail->absent_count, detail->absent_count + 1);
}

static void keep(struct measurement taken, struct owners *owners) {
  int64_t pause_ns = sys_clock_ns(CLOCK_MONOTONIC) - taken.breakdown->clock_ns;
  taken.breakdown->pause_ns = pause_ns;
  BUMP(record->measurements, 1);
  BUMP(record->total_pause_ns, pause_ns);
  STORE(record->longest_pause_ns, GREATER(record->longest_pause_ns, pause_ns));
  PUBLISH(record->now.count, record->now.count + 1);
  keep_if_near_peak(taken, owners);
  keep_absent_if_highest(taken.absent, owners);
}

/* Under the lock. Returns RSS, or 0 if it failed. */
static int64_t measure(enum capture_occasion occasion) {
  struct budget_work work = budget_begin();
  int64_t rss_bytes = 0;
  int error = ENOMEM;
  if (open_record()) {
    struct capture_breakdowns *now = &record->now;
    struct capture_breakdown *slot = &now->slots[(now->count + 1) % 2];
    *slot = (struct capture_breakdown){
        .clock_ns = work.wall_ns,
        .occasion = occasion,
        .glibc_heap = recorder.host.glibc_heap,
        .heap_level_bytes = recorder.heap ? ledger_space_live(recorder.heap) : -1,
        .mmap_level_bytes = level_of(mappings_space()),
    };
    struct measurement taken = {slot, &detail->now[(now->count + 1) % 2],
                                &detail->absent[(detail->absent_count + 1) % 2], keep};
    if (!(error = breakdown_measure(taken, occasion == OCCASION_REQUEST)))
      rss_bytes = slot->rss_bytes;
  }
  if (error && occasion != OCCASION_RUNNING)
    notes_warn("resident_unmeasured",
               "Resident memory could not be measured from /proc/self/smaps: %s.",
               sys_error_text(error));
  budget_end(CHORE_RESIDENT, work);
  return rss_bytes;
}

static bool has_risen(int64_t bytes, int64_t height) {
  if (bytes <= height + height / 32) return false;
  if (budget_allows(CHORE_RESIDENT, URGENCY_ROUTINE)) return true;
  if (bytes > height + height / 5 && budget_has_room(CHORE_RESIDENT, URGENCY_SPARE)) return true;
  /* Even without time left, a level that has doubled is measured. Cost follows size, so all such
   * measurements together cost about twice the last one. */
  return bytes / 2 >= height && bytes >= LESSER(MIN_DOUBLED_BYTES, LOAD(past.kept_rss_bytes));
}

static bool is_due(int64_t level, int64_t rss_bytes, bool is_turn) {
  /* A capture file may be read at any time, or after a kill. And the highest level may have been
   * untouched pages, so a lower one can hold more. */
  int64_t held_bytes = LOAD(past.held_bytes);
  bool is_wanted = capture_is_file() ||
                   (is_turn && held_bytes < level && level < LOAD(past.turn_level) / 32 * 31);
  if (is_wanted && budget_allows(CHORE_RESIDENT, URGENCY_ROUTINE)) return true;
  if (!is_turn)
    return capture_is_file() && level / 2 >= LOAD(past.any_level) &&
           budget_has_room(CHORE_RESIDENT, URGENCY_SPARE);
  return has_risen(level, LOAD(past.turn_level)) || has_risen(rss_bytes, LOAD(past.peak_rss_bytes));
}

/* Freeing the program's data is no new state of it, and must not replace the last one. Work that
 * goes on after the end, as in an exit handler, shows as a higher level. */
static bool is_tearing_down(int64_t level) {
  return LOAD(past.measured_at_end) && level <= LOAD(past.level_at_end) + MIN_FALL_BYTES;
}

static void consider(bool is_turn) {
  if (!recorder_has(FEATURE_RESIDENT)) return;
  int64_t level = level_now();
  int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC_COARSE);
  struct capture_resident *shown = ACQUIRE(record);
  if (shown && LOAD(shown->active_clock_ns) != now_ns) STORE(shown->active_clock_ns, now_ns);
  bool is_tiny = level < MIN_LEVEL_BYTES && !(shown && capture_is_file());
  if (is_tiny || is_tearing_down(level)) return;
  /* A loop comes back to the same peak, while the process around it may grow. */
  bool is_back = is_turn && shown && level >= LOAD(past.turn_level) / 32 * 31;
  int64_t rss_bytes = is_back ? rss_latest().bytes : 0;
  if (!is_due(level, rss_bytes, is_turn)) return;
  /* A handler that jumped out would leave the lock held and a descriptor open. */
  uint64_t mask = sys_block_signals();
  if (lock_try(&lock)) {
    if (is_due(level, rss_bytes, is_turn)) {
      STORE(past.any_level, GREATER(past.any_level, level));
      if (is_turn) STORE(past.turn_level, GREATER(past.turn_level, level));
      int64_t found_bytes = measure(OCCASION_RUNNING);
      if (is_turn && level >= past.turn_level / 32 * 31)
        STORE(past.peak_rss_bytes, GREATER(past.peak_rss_bytes, GREATER(rss_bytes, found_bytes)));
    }
    lock_release(&lock);
  }
  sys_restore_signals(mask);
}

static bool is_much_higher(int64_t bytes, int64_t than, int64_t height) {
  return bytes - than >= GREATER(height / 12, MIN_DOUBLED_BYTES);
}

/* A much higher peak is measured even without time left: it is the one that the user will ask
 * about, and the program has spent longer on faulting the new pages in. */
static void measure_if_height(int64_t rss_bytes, int64_t height) {
  /* A measurement for a lesser reason must not have used this one's time up. */
  const struct capture_resident *shown = ACQUIRE(record);
  enum urgency urgency = URGENCY_USEFUL + (shown ? LOAD(shown->longest_pause_ns) / 1000000 : 0);
  if (rss_bytes < MIN_DOUBLED_BYTES || rss_bytes <= height + height / 32 ||
      !(is_much_higher(rss_bytes, height, height) || budget_allows(CHORE_RESIDENT, urgency)) ||
      !lock_try(&lock))
    return;
  STORE(past.turn_level, GREATER(past.turn_level, level_now()));
  STORE(past.peak_rss_bytes, GREATER(past.peak_rss_bytes, rss_bytes));
  measure(OCCASION_RUNNING);
  /* Even a measurement that failed is not tried again at this height. */
  STORE(past.kept_rss_bytes, GREATER(past.kept_rss_bytes, rss_bytes));
  lock_release(&lock);
}

/* `bytes` are about to be given up. That is a fall if it is large, alone or with what the level has
 * lost already. Small releases that are in no level show only as RSS that has begun to sink. */
static void on_releasing(size_t bytes) {
  if (!recorder_has(FEATURE_RESIDENT)) return;
  int64_t level = level_now(), top = LOAD(fall.level);
  if (is_tearing_down(GREATER(level, top))) return;
  if (level > top) STORE(fall.level, top = level);
  int64_t height = GREATER(LOAD(past.kept_rss_bytes), LOAD(past.inherited_rss_bytes));
  int64_t step = GREATER(height / 32, MIN_FALL_BYTES);
  int64_t going = (int64_t)LESSER(bytes, (size_t)INT64_MAX / 4);
  int64_t released = LOAD(fall.released_bytes) + going;
  bool is_fall = top - level + going >= step, may_fall = is_fall || released >= step / 4;
  if (going || may_fall) STORE(fall.released_bytes, may_fall ? 0 : released);
  if (!may_fall) return;
  if (is_fall) STORE(fall.level, GREATER(level - going, 0));
  /* A loop may free a large block every few microseconds. It must leave time for a larger one, and
   * for the fall from a level that no measurement has come near. */
  enum urgency urgency = going >= 4 * step ? URGENCY_USEFUL : URGENCY_SPARE;
  if (is_fall && is_much_higher(top, LOAD(past.turn_level), height)) urgency = URGENCY_NEEDED;
  int64_t rss_bytes = rss_poll(urgency).bytes;
  if (!rss_bytes) return;
  uint64_t mask = sys_block_signals();
  int64_t seen_bytes = LOAD(fall.seen_rss_bytes);
  STORE(fall.seen_rss_bytes, GREATER(seen_bytes, rss_bytes));
  if (is_fall || rss_bytes < seen_bytes - step / 8) measure_if_height(rss_bytes, height);
  sys_restore_signals(mask);
}

/* A tick comes after the level has moved by OBSERVER_TICK_BYTES, or just before a large block is
 * freed. So a tick without such a rise means that the level has stopped rising. */
static void on_tick(struct space *space) {
  int64_t value, before;
  if (space == recorder.heap) {
    const struct capture_ledger *ledger = local.thread ? local.thread->heap.record : NULL;
    before = heap_at_tick;
    value = heap_at_tick = ledger ? LOAD(ledger->bytes.value) : 0;
  } else if (space == mappings_space()) {
    before = LOAD(mmap_at_tick);
    STORE(mmap_at_tick, value = level_of(space));
  } else {
    if (capture_is_file()) consider(false);
    return;
  }
  consider(value - before < OBSERVER_TICK_BYTES);
  if (value != before) on_releasing(0); /* a fall may be made of small blocks */
}

static void on_step(void) {
  const struct capture_resident *shown = ACQUIRE(record);
  if (!shown || LOAD(shown->active_clock_ns) != LOAD(recorder.told_time_ns)) consider(false);
}

static void on_failure(struct row *row, size_t bytes) {
  (void)bytes;
  if (row->space == recorder.heap || row->space == mappings_space()) consider(true);
}

static bool will_be_read(void) { return !recorder.options.report_off || capture_is_file(); }

/* What a forked child inherited is no reason, or each short-lived one would pay for its parent. */
static bool is_worth_it_at_exit(void) {
  int64_t peak = peak_of(recorder.heap) + peak_of(mappings_space());
  return ACQUIRE(record) || peak - past.inherited_level >= MIN_PEAK_AT_EXIT_BYTES ||
         sys_clock_ns(CLOCK_MONOTONIC) - capture_header->start_clock_ns >= MIN_RUN_AT_EXIT_NS ||
         (mappings_exist() &&
          rss_read().bytes - LOAD(past.inherited_rss_bytes) >= MIN_RSS_AT_EXIT_BYTES);
}

static void measure_now(enum capture_occasion occasion) {
  uint64_t mask = sys_block_signals();
  lock_take(&lock);
  measure(occasion);
  lock_release(&lock);
  sys_restore_signals(mask);
}

/* The last breakdown is the one from before teardown. */
static void on_end(void) {
  if (!recorder_has(FEATURE_RESIDENT) || !will_be_read()) return;
  if (LOAD(past.measured_at_end) || !is_worth_it_at_exit()) return;
  STORE(past.level_at_end, level_now());
  STORE(fall.level, 0);
  STORE(past.measured_at_end, true);
  measure_now(OCCASION_EXIT);
}

static void on_report(bool at_exit) {
  if (at_exit) {
    on_end();
  } else if (recorder_has(FEATURE_RESIDENT)) {
    measure_now(OCCASION_REQUEST);
  }
}

static void forget_peak(void) {
  STORE(past.turn_level, 0);
  STORE(past.any_level, 0);
  STORE(past.held_bytes, 0);
  STORE(past.peak_rss_bytes, 0);
  STORE(past.kept_rss_bytes, 0);
  STORE(fall.level, 0);
  STORE(fall.seen_rss_bytes, 0);
  STORE(past.inherited_rss_bytes, 0);
  past.absent_level = 0;
}

static void on_reset(void) {
  lock_take(&lock);
  forget_peak();
  if (record) STORE(record->near_peak.count, 0);
  if (detail) STORE(detail->absent_count, 0);
  lists_withdraw();
  lock_release(&lock);
}

/* A forked child starts at the level that it inherited, so that a short-lived one pays nothing. */
static void on_restart(void) {
  record = NULL;
  detail = NULL;
  lists_restart();
  past.measured_at_end = false;
  forget_peak();
  past.turn_level = past.any_level = level_now();
  past.inherited_level = capture_header->forked ? level_now() : 0;
  if (capture_header->forked && recorder_has(FEATURE_RESIDENT))
    past.inherited_rss_bytes = rss_read().bytes;
}

const struct observer resident_observer = {.restart = on_restart,
                                           .tick = on_tick,
                                           .releasing = on_releasing,
                                           .failure = on_failure,
                                           .step = on_step,
                                           .reset = on_reset,
                                           .work_ended = on_end,
                                           .report = on_report};
