/* Decides when the tracks (features/leaks/format.h) get a point, and tells the other observers when
 * one shows growth.
 *
 * A step or a tick that is not due only counts. One that is due takes the sample if nobody else is
 * taking one, and never waits. A sample visits the cells that exist, and the samples thin out as
 * the work goes on. */
#include "features/leaks/record.h"

#include <string.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/leaks/judge.h"
#include "features/leaks/record_levels.h"
#include "features/python/record.h"
#include "guest/budget.h"
#include "guest/local.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/ledger/state.h"

enum {
  MIN_TAIL_RISE_BYTES = 512 << 10, /* until a space has risen by this, there is no tail */
  MIN_TICKS = 32,                  /* the shortest stretches of the tail */
  MIN_CLIMB_BYTES = 256 << 10,
  MIN_WALL_NS = 20000000,
  LOOKS_AT_A_LOOP = 16,
};

/* Only a program that starts a long tail after each step comes near this. */
static const struct budget_rule sampling = {
    .share = 100, .advance_ns = 100000000, .max_rise_ns = 200000, .saves = true};

static struct lock lock;

/* Any thread writes these, without the lock. A count that is lost only delays a sample. */
static struct counts {
  int64_t ticks, batches, climb;       /* since the last step */
  int64_t usual_ticks, usual_batches;  /* of a step */
  int64_t ticks_at_batch, batch_ticks; /* when the last batch ended, and what it took */
  int64_t next_step;
  struct work next; /* the tail's next point is due at any of these raw readings */
  bool has_tail, has_ended;
} counts;

/* Under the lock. */
static struct state {
  struct work origin, at_last_look; /* raw readings */
  bool was_importing;
  struct budget budget;
  int64_t told_bytes[TRACK_KINDS];
  int64_t told_at_ns[TRACK_KINDS], rise_began_ns; /* on the track's own clock */
  enum track_kind told_kind;
} state;

/* Without rounds to go by, a briefer rise is too often loading to be worth a search. */
enum { MIN_TOLD_NS = 1000000000 };

static int64_t steps_taken(void) { return (int64_t)LOAD(capture_header->steps); }

/* Whether to tell of growth: at first sight, and again whenever it has doubled. A rise that began
 * after the last was told, as one may after loading, is a first sight too. */
static bool shows_more_growth(enum track_kind kind) {
  static int64_t bytes[TRACK_POINTS];
  const struct track *track = levels_track(kind);
  const struct capture_levels *levels;
  if (track->count < TREND_MIN_POINTS) return false;
  size_t latest = track->slots[track->count - 1], early = track->slots[track->count / 2];
  for (size_t i = 0; (levels = levels_history(kind, i)); i++) {
    bool is_judged =
        levels->kind == LEVELS_FLOOR || (levels->kind == LEVELS_ROW && kind == TRACK_STEPS);
    if (!is_judged || levels->bytes[latest] <= levels->bytes[early]) continue;
    track_levels(track, levels, bytes);
    struct judgement judged = judge_history(track, bytes);
    if (judged.finding != FINDING_LEAK) continue;
    const int64_t *began_ns = track->began[WORK_WALL_NS];
    if (judged.clock != WORK_STEPS && judged.clock != WORK_BATCHES &&
        began_ns[judged.trend.last] - began_ns[judged.trend.first] < MIN_TOLD_NS)
      continue;
    if (judged.trend.rise_bytes < 2 * state.told_bytes[kind] &&
        began_ns[judged.trend.first] <= state.told_at_ns[kind])
      continue;
    state.told_at_ns[kind] = began_ns[track->count - 1];
    state.rise_began_ns = began_ns[judged.trend.first];
    state.told_bytes[kind] = judged.trend.rise_bytes;
    state.told_kind = kind;
    return true;
  }
  return false;
}

bool leaks_is_kv_cache(uint64_t site) {
  bool is_appended = false;
  for (const struct op *op = space_row_by_id(site_row(site))->op; op; op = op->parent) {
    if (op->kind == ops_stated(TAG_LAYER)) return is_appended;
    is_appended |= strcmp(op->name, KV_CACHE_OPERATOR) == 0;
  }
  return false;
}

size_t leaks_suspects(struct leak_suspect *out, size_t capacity) {
  static int64_t bytes[TRACK_POINTS];
  if (!lock_try(&lock)) return 0;
  const struct track *track = levels_track(state.told_kind);
  const struct capture_levels *levels;
  size_t count = 0, rise_start = 0;
  while (rise_start + 1 < track->count &&
         track->began[WORK_WALL_NS][rise_start + 1] <= state.rise_began_ns)
    rise_start++;
  for (size_t i = 0; track->count && (levels = levels_history(state.told_kind, i)); i++) {
    if (levels->kind != LEVELS_SITE) continue;
    track_levels(track, levels, bytes);
    struct trend later = {.first = track->count / 3, .last = track->count - 1};
    struct leak_suspect suspect = {levels->subject, trend_change(bytes, later), bytes[rise_start]};
    if (suspect.grown_bytes <= 0) continue;
    size_t at = count;
    for (count += count < capacity; at && out[at - 1].grown_bytes < suspect.grown_bytes; at--)
      if (at < capacity) out[at] = out[at - 1];
    if (at < capacity) out[at] = suspect;
  }
  lock_release(&lock);
  return count;
}

static void release_and_tell(bool has_grown) {
  lock_release(&lock);
  if (has_grown) OBSERVERS_TELL(growth, );
}

static void end_tail(void) {
  STORE(counts.has_tail, false);
  STORE(counts.ticks, 0);
  STORE(counts.batches, 0);
  levels_mark();
}

/* A longer step, such as one with a validation in it, is forgotten in a few more. The first one
 * includes the program's start, so it counts only until the second. */
static void learn_from_step(int64_t *usual, int64_t latest, int64_t steps) {
  int64_t fading = steps > 2 ? LOAD(*usual) / 4 * 3 : 0;
  STORE(*usual, GREATER(latest, fading));
}

static void on_step(void) {
  int64_t steps = steps_taken();
  learn_from_step(&counts.usual_ticks, LOAD(counts.ticks), steps);
  learn_from_step(&counts.usual_batches, LOAD(counts.batches), steps);
  end_tail();
  if (steps < LOAD(counts.next_step) || LOAD(counts.has_ended) || LOAD(recorder.in_startup) ||
      !lock_try(&lock))
    return;
  STORE(counts.next_step, track_next(steps, 1));
  struct work now = {.on[WORK_STEPS] = steps, .on[WORK_WALL_NS] = sys_clock_ns(CLOCK_MONOTONIC)};
  now.on[WORK_WALL_NS] -= capture_header->start_clock_ns;
  levels_measure();
  levels_open_point(TRACK_STEPS, &now);
  release_and_tell(shows_more_growth(TRACK_STEPS));
}

static struct work read_clocks(void) {
  struct work raw = {.on = {[WORK_STEPS] = steps_taken(),
                            [WORK_BATCHES] = LOAD(counts.batches),
                            [WORK_TICKS] = LOAD(counts.ticks),
                            [WORK_CLIMB] = LOAD(counts.climb),
                            [WORK_WALL_NS] = sys_clock_ns(CLOCK_MONOTONIC)}};
  raw.on[WORK_ALLOCATED] = levels_measure();
  /* This clock takes a system call. */
  raw.on[WORK_CPU_NS] = sys_is_restricted() ? state.at_last_look.on[WORK_CPU_NS]
                                            : sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
  return raw;
}

static struct work since_origin(struct work raw) {
  for (size_t clock = 0; clock < WORK_CLOCKS; clock++) raw.on[clock] -= state.origin.on[clock];
  return raw;
}

/* Steps, batches and ticks need no origin, and say how much of the tail went unseen. */
static void begin_tail(const struct work *raw) {
  levels_forget(TRACK_TAIL);
  state.origin = *raw;
  state.origin.on[WORK_STEPS] = state.origin.on[WORK_BATCHES] = state.origin.on[WORK_TICKS] = 0;
  state.was_importing = false;
  state.told_bytes[TRACK_TAIL] = 0;
  STORE(counts.has_tail, true);
}

/* With `done` at zero, the next look comes as soon as any may. */
static void plan_next_look(const struct work *raw, const struct work *done) {
  const struct work shortest = {.on = {[WORK_BATCHES] = 1,
                                       [WORK_TICKS] = LOAD(counts.usual_ticks) / 4 + MIN_TICKS,
                                       [WORK_CLIMB] = MIN_CLIMB_BYTES,
                                       [WORK_WALL_NS] = MIN_WALL_NS}};
  for (size_t clock = 0; clock < WORK_CLOCKS; clock++)
    STORE(counts.next.on[clock],
          raw->on[clock] - done->on[clock] + track_next(done->on[clock], shortest.on[clock]));
}

/* A script may also do all its work while it is imported. That shows as one stack of the user's own
 * code that is found again and again, and from then on only packages' imports count. */
static bool is_in_import(void) {
  static struct { uint32_t stack, looks; } seen[16];
  static bool works_in_import;
  uint32_t stack = python_stack_to_lend();
  if (stack & SITE_PYTHON_IMPORT) return true;
  if (LOAD(works_in_import) || !python_is_importing()) return false;
  size_t at = stack % COUNT_OF(seen);
  STORE(seen[at].looks, LOAD(seen[at].stack) == stack ? LOAD(seen[at].looks) + 1 : 1);
  STORE(seen[at].stack, stack);
  if (LOAD(seen[at].looks) == LOOKS_AT_A_LOOP) STORE(works_in_import, true);
  return true;
}

/* An import builds up memory as evenly as any leak. So between two looks that both find one, or the
 * program's declared start-up, the tail's clocks and levels stand still. */
static void skip_import(const struct work *raw) {
  if (state.was_importing) {
    for (size_t clock = WORK_TICKS; clock < WORK_CLOCKS; clock++)
      state.origin.on[clock] += raw->on[clock] - state.at_last_look.on[clock];
    levels_skip();
  } else {
    struct work now = since_origin(*raw);
    levels_close_point(TRACK_TAIL, &now);
    levels_pause();
  }
}

static void look_at_tail(void) {
  /* While Python maps an arena, an import would go unseen. The next tick will do. */
  if (LOAD(counts.has_ended) || local.hides_python_stack ||
      !budget_allows(&state.budget, sampling, sys_clock_ns(CLOCK_MONOTONIC_COARSE)))
    return;
  bool is_importing = LOAD(recorder.in_startup) || is_in_import();
  if (!lock_try(&lock)) return;
  struct work raw = read_clocks(), done = {0};
  if (!LOAD(counts.has_tail)) begin_tail(&raw);
  if (is_importing) {
    skip_import(&raw);
  } else {
    done = since_origin(raw);
    levels_open_point(TRACK_TAIL, &done);
  }
  state.was_importing = is_importing;
  state.at_last_look = raw;
  plan_next_look(&raw, &done);
  bool has_grown = !is_importing && shows_more_growth(TRACK_TAIL);
  budget_charge(&state.budget, sampling, raw.on[WORK_WALL_NS], sys_clock_ns(CLOCK_MONOTONIC));
  release_and_tell(has_grown);
}

static bool has_reached(int64_t reading, enum work_clock clock) {
  return reading >= LOAD(counts.next.on[clock]);
}

static void on_tick(struct space *space) {
  int64_t risen = levels_see(space, &counts.climb), ticks = LOAD(counts.ticks) + 1;
  STORE(counts.ticks, ticks);
  /* While batches come, points begin at their ends, where the floors are in step. */
  if (LOAD(counts.batches) && ticks - LOAD(counts.ticks_at_batch) <= 2 * LOAD(counts.batch_ticks))
    return;
  bool is_due = LOAD(counts.has_tail)
                    ? has_reached(ticks, WORK_TICKS) ||
                          has_reached(LOAD(counts.climb), WORK_CLIMB) ||
                          has_reached(sys_clock_ns(CLOCK_MONOTONIC_COARSE), WORK_WALL_NS)
                    : risen >= MIN_TAIL_RISE_BYTES && ticks > 2 * LOAD(counts.usual_ticks);
  if (is_due) look_at_tail();
}

static void on_batch(void) {
  int64_t batches = LOAD(counts.batches), ticks = LOAD(counts.ticks);
  int64_t took = ticks - (batches ? LOAD(counts.ticks_at_batch) : 0);
  if (!batches && !steps_taken()) { /* the model has been loaded */
    end_tail();
    ticks = 0;
  }
  STORE(counts.batch_ticks, took);
  STORE(counts.ticks_at_batch, ticks);
  STORE(counts.batches, ++batches);
  if (LOAD(counts.has_tail) ? has_reached(batches, WORK_BATCHES)
                            : batches > 2 * LOAD(counts.usual_batches))
    look_at_tail();
}

/* A long quiet end shows that a rise was loading. */
static void bring_up_to_date(bool has_ended) {
  if (LOAD(counts.has_ended)) return;
  lock_take(&lock);
  if (LOAD(counts.has_tail)) {
    struct work now = since_origin(read_clocks());
    levels_close_point(TRACK_TAIL, &now);
  }
  STORE(counts.has_ended, has_ended);
  lock_release(&lock);
}

static void on_work_ended(void) { bring_up_to_date(true); }

static void on_reset(void) {
  lock_take(&lock);
  for (size_t kind = 0; kind < TRACK_KINDS; kind++) {
    levels_forget(kind);
    state.told_bytes[kind] = 0;
  }
  STORE(counts.next_step, 0);
  end_tail();
  lock_release(&lock);
}

static void on_restart(void) {
  counts = (struct counts){0};
  state = (struct state){0};
  budget_start(&state.budget, capture_header->start_clock_ns);
  levels_restart();
  levels_mark();
}

const struct observer leaks_observer = {.restart = on_restart,
                                        .tick = on_tick,
                                        .step = on_step,
                                        .batch = on_batch,
                                        .reset = on_reset,
                                        .work_ended = on_work_ended,
                                        .report = bring_up_to_date};
