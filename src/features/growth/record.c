/* Decides when to take a look (features/growth/format.h), and asks for a search for keepers when
 * the looks show a leak.
 *
 * Looks are taken at steps. Once a step has lasted far longer than usual, or without any, they are
 * taken at the ends of a model's calls, or else at ticks. One that is not due only counts. One that
 * is due is taken if no other thread is taking one, and never waits. */
#include "features/growth/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "features/keepers/record.h"
#include "guest/budget.h"
#include "record/ledger/observer.h"
#include "record/sites/sites.h"
#include "record/threads/callers.h"

enum {
  FIRST_CLIMB_BYTES = 512 << 10, /* a process without steps that stays below this has no looks */
  MIN_CLIMB_BYTES = 256 << 10,   /* the shortest strides between looks */
  MAX_WAITING_CLIMB_BYTES = 2 << 20,
  MIN_TICKS = 32,
  SPARE_TICKS = 16,
  MIN_WALL_NS = 20000000,
  MAX_WALL_NS = 1000000000,
  OUTSIDE_CLIMB_BYTES = 128 << 10, /* what a thread or a mapped file counts as, for the strides */
  TICKS_TO_A_FALL = 8,             /* how long a look that is due waits for one */
  RECENT_SHARE = 16,               /* of the run so far */
  MIN_TOLD_NS = 1000000000, /* without rounds, a briefer rise is too often loading to be told of */
};

static struct lock lock;

/* Any thread writes these, without the lock. A count that is lost only delays a look. */
static struct counts {
  int64_t ticks, batches;              /* since the last step; only ticks at a rise count */
  int64_t usual_ticks, usual_batches;  /* of a step */
  int64_t ticks_at_batch, batch_ticks; /* when the last batch ended, and what it took */
  int64_t patience, all_batches, climb;
  int64_t next_step, next_batch, next_tick, next_climb, next_ns;
  int64_t child_began_ns, climb_at_child; /* of the youngest child */
  int64_t delegated_ns;                   /* for which children have worked in its place */
  bool has_ended;
} counts;

/* Each space's level at its last tick, its highest of late, and its highest since `high` was last
 * renewed. Temporaries come back to the same high, and a leak climbs above it. */
static struct seen { int64_t bytes, high, next_high; } seen[SPACE_MAX_SPACES];

/* Under the lock. */
static struct state {
  struct work last;
  int64_t climb_at_rest;        /* when a look last found none */
  int64_t awake_ns, renewed_ns; /* by the wall clock, less the long pauses between looks */
  bool is_from_nothing;         /* the process has not been forked or reset */
  int64_t delay_ns, stalled_ns; /* the kernel's figure, and what has been counted of it */
  int64_t told_bytes, told_at_ns, rise_began_ns;
} state;

/* Whether to tell of a leak: at first sight, and again whenever it has doubled. A rise that began
 * after the last was told, as one may after loading, is a first sight too. */
static bool shows_more(const struct capture_part_levels *part, enum work_phase kind) {
  static struct rise rise;
  static int64_t bytes[MAX_LOOKS];
  const struct looks *looks = levels_looks();
  struct run_phase phase = looks_phase(looks, kind);
  if (!part || !phase.count) return false;
  looks_order(looks, part->bytes, bytes);
  floor_judge(&phase, bytes, &rise);
  if (rise.finding != FINDING_LEAK || rise.last + 1 < looks->count) return false;
  int64_t began_ns = looks->at[rise.start].on[WORK_WALL_NS], now_ns = state.last.on[WORK_WALL_NS];
  if ((kind == BY_WORK && now_ns - began_ns < MIN_TOLD_NS) ||
      (rise.bytes < 2 * state.told_bytes && began_ns <= state.told_at_ns))
    return false;
  state.told_at_ns = now_ns;
  state.told_bytes = rise.bytes;
  state.rise_began_ns = began_ns;
  return true;
}

size_t leaks_suspects(struct leak_suspect *out, size_t capacity) {
  static int64_t bytes[MAX_LOOKS];
  if (!lock_try(&lock)) return 0;
  const struct looks *looks = levels_looks();
  const struct capture_part_levels *part;
  size_t count = 0, start = 0;
  while (start + 1 < looks->count && looks->at[start + 1].on[WORK_WALL_NS] <= state.rise_began_ns)
    start++;
  for (size_t i = 0; looks->count && (part = levels_part(i)); i++) {
    if (part->kind != HELD_BY_SITE || part->subject & SITE_IMPORT) continue;
    looks_order(looks, part->bytes, bytes);
    size_t last = looks->count - 1, at = count;
    int64_t before = floor_between(bytes, start, last);
    struct leak_suspect suspect = {
        part->subject, floor_between(bytes, last - (last > start), last) - before, before};
    if (suspect.grown_bytes <= 0) continue;
    for (count += count < capacity; at && out[at - 1].grown_bytes < suspect.grown_bytes; at--)
      if (at < capacity) out[at] = out[at - 1];
    if (at < capacity) out[at] = suspect;
  }
  lock_release(&lock);
  return count;
}

/* Looks thin out as the work goes on, but are dense again wherever a level starts to climb. */
static void plan_next_look(const struct work *now, int64_t now_ns) {
  int64_t steps = now->on[WORK_STEPS], climb = now->on[WORK_CLIMB];
  int64_t batches = LOAD(counts.batches), ticks = LOAD(counts.ticks);
  bool is_at_rest = climb == state.last.on[WORK_CLIMB];
  if (is_at_rest) state.climb_at_rest = climb;
  /* Temporaries may hide a line's climb from the ticks, and a late leak needs looks for its stairs.
   * Costly looks are worth less while nothing rises. */
  bool climbs = levels_climb() >= MIN_CLIMB_BYTES;
  int64_t thirds = 3;
  if (climbs && budget_has_room(CHORE_LEAKS, URGENCY_USEFUL)) thirds = 1;
  if (!climbs && is_at_rest && !budget_has_room(CHORE_LEAKS, URGENCY_SPARE)) thirds = 9;
  state.awake_ns += LESSER(now->on[WORK_WALL_NS] - state.last.on[WORK_WALL_NS], MAX_WALL_NS);
  if (state.awake_ns - state.renewed_ns > state.awake_ns / RECENT_SHARE) {
    state.renewed_ns = state.awake_ns;
    for (uint32_t id = 0; space_by_id(id); id++) {
      STORE(seen[id].high, LOAD(seen[id].next_high));
      STORE(seen[id].next_high, LOAD(seen[id].bytes));
    }
  }
  /* A look costs as much as ten light requests. A climb or the clock brings one soon enough. */
  bool are_many_requests =
      LOAD(capture_header->step_source) == STEP_OF_REQUEST && steps > MAX_LOOKS;
  int64_t least_ns = are_many_requests ? MAX_WALL_NS / 4 : MIN_WALL_NS;
  STORE(counts.next_step,
        steps + looks_stride(steps * thirds / 3, are_many_requests ? steps / 6 : 1));
  STORE(counts.next_batch, batches + looks_stride(batches, 1));
  STORE(counts.next_tick, ticks + looks_stride(ticks, LOAD(counts.usual_ticks) / 4 + MIN_TICKS));
  STORE(counts.next_climb, climb + looks_stride(climb - state.climb_at_rest, MIN_CLIMB_BYTES));
  STORE(counts.next_ns,
        now_ns + LESSER(looks_stride(state.awake_ns * thirds / 3, least_ns), MAX_WALL_NS));
}

/* Without steps a rise is judged by how long it took, so the time in which the process was ready
 * and got no CPU must not count. The kernel's second figure is that of the main thread. */
static void count_stall(const struct work *now) {
  int64_t off_cpu_ns = now->on[WORK_WALL_NS] - state.last.on[WORK_WALL_NS] - now->on[WORK_CPU_NS] +
                       state.last.on[WORK_CPU_NS];
  char text[64];
  if (off_cpu_ns <= 0 || now->on[WORK_STEPS] > state.last.on[WORK_STEPS] ||
      sys_read_file("/proc/self/schedstat", text, sizeof text) <= 0)
    return;
  int64_t delay_ns = strtoll(text + strcspn(text, " "), NULL, 10);
  state.stalled_ns += LESSER(not_below_zero(delay_ns - state.delay_ns), off_cpu_ns);
  state.delay_ns = delay_ns;
}

/* Under the lock. */
static void take_look(void) {
  int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC);
  struct work now = {.on = {[WORK_STEPS] = (int64_t)LOAD(capture_header->steps),
                            [WORK_BATCHES] = LOAD(counts.all_batches),
                            [WORK_CLIMB] = LOAD(counts.climb),
                            [WORK_WALL_NS] = now_ns - capture_header->start_clock_ns}};
  /* This clock takes a system call. */
  now.on[WORK_CPU_NS] = sys_is_restricted()
                            ? state.last.on[WORK_CPU_NS]
                            : sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID) + LOAD(counts.delegated_ns);
  if (state.is_from_nothing) levels_look_at_origin();
  state.is_from_nothing = false;
  count_stall(&now);
  levels_look(now, state.stalled_ns);
  plan_next_look(&now, now_ns);
  state.last = now;
}

static void look_if(bool has_come_round, enum work_phase kind, bool may_wait) {
  int64_t now_ns = sys_clock_ns(CLOCK_MONOTONIC_COARSE), next_ns = LOAD(counts.next_ns);
  bool is_due = (has_come_round && (next_ns || kind != BY_WORK)) ||
                LOAD(counts.climb) >= LOAD(counts.next_climb) || (next_ns && now_ns >= next_ns);
  /* A look is best just after a fall, when a temporary has gone. So one that is due waits for the
   * next, as long as the program has them. */
  if (is_due && may_wait && LOAD(counts.patience) > 0) {
    BUMP(counts.patience, -1);
    return;
  }
  if (!is_due || LOAD(counts.has_ended) || LOAD(recorder.in_startup) ||
      !budget_allows(CHORE_LEAKS, URGENCY_VITAL) || !lock_try(&lock))
    return;
  struct budget_work work = budget_begin();
  if ((int64_t)LOAD(capture_header->steps) > state.last.on[WORK_STEPS]) kind = BY_STEPS;
  take_look();
  bool has_grown = shows_more(levels_climber(), kind) || shows_more(levels_total(), kind);
  budget_end(CHORE_LEAKS, work);
  lock_release(&lock);
  if (has_grown) keepers_want_search();
}

/* A longer step, such as one with a validation in it, is forgotten in a few more. The first one
 * includes the program's start, so it counts only until the second. */
static void learn_from_step(int64_t *usual, int64_t *latest, int64_t steps) {
  int64_t fading = steps > 2 ? LOAD(*usual) / 4 * 3 : 0;
  STORE(*usual, GREATER(LOAD(*latest), fading));
  STORE(*latest, 0);
}

static void on_step(void) {
  int64_t steps = (int64_t)LOAD(capture_header->steps);
  learn_from_step(&counts.usual_ticks, &counts.ticks, steps);
  learn_from_step(&counts.usual_batches, &counts.batches, steps);
  STORE(counts.next_tick, 0);
  STORE(counts.next_batch, 0);
  look_if(steps >= LOAD(counts.next_step), BY_STEPS, false);
}

static void on_batch(void) {
  int64_t batches = LOAD(counts.batches), ticks = LOAD(counts.ticks);
  STORE(counts.batch_ticks, ticks - (batches ? LOAD(counts.ticks_at_batch) : 0));
  STORE(counts.ticks_at_batch, ticks);
  STORE(counts.batches, ++batches);
  BUMP(counts.all_batches, 1);
  if (batches > 2 * LOAD(counts.usual_batches))
    look_if(batches >= LOAD(counts.next_batch), BY_BATCHES, false);
}

static void tick(int64_t change) {
  int64_t ticks = LOAD(counts.ticks) + (change > 0);
  STORE(counts.ticks, ticks);
  if (change < 0) STORE(counts.patience, TICKS_TO_A_FALL);
  /* Most short steps have no tick, so one that has a few is not yet a long one. */
  int64_t spare = LOAD(capture_header->steps) > MAX_LOOKS ? SPARE_TICKS : 0;
  bool is_in_round =
      ticks <= 2 * LOAD(counts.usual_ticks) + spare ||
      (LOAD(counts.batches) && ticks - LOAD(counts.ticks_at_batch) <= 2 * LOAD(counts.batch_ticks));
  if (!is_in_round) look_if(ticks >= LOAD(counts.next_tick), BY_WORK, change >= 0);
}

static void on_tick(struct space *space) {
  struct seen *at = &seen[space->id];
  int64_t bytes = thread_rough_level(space), change = bytes - LOAD(at->bytes);
  STORE(at->bytes, bytes);
  if (bytes > LOAD(at->next_high)) STORE(at->next_high, bytes);
  if (bytes > LOAD(at->high)) {
    BUMP(counts.climb, bytes - LOAD(at->high));
    STORE(at->high, bytes);
  }
  tick(change / (OBSERVER_TICK_BYTES / 2));
}

static void climb_outside(void) {
  BUMP(counts.climb, OUTSIDE_CLIMB_BYTES);
  tick(1);
}

static void on_file_mapped(int fd, size_t bytes) {
  (void)fd, (void)bytes;
  climb_outside();
}

/* The site borrows a row of the heap, as that of a mapped file does. */
void growth_note_thread(struct mappings_caller caller, const void *block) {
  enum { USUAL_STACK_BYTES = 8 << 20 }; /* the size only says how much a native stack is worth */
  if (!recorder.heap) return;
  struct row *row = callers_row(recorder.heap, caller.thread, caller.address);
  outside_add_thread((uintptr_t)block, site_here(row, USUAL_STACK_BYTES));
  climb_outside();
}

void growth_note_shared(uintptr_t start, int fd, int segment) {
  outside_add_segment(start, fd, segment);
}

void growth_note_child(void) {
  STORE(counts.climb_at_child, LOAD(counts.climb));
  STORE(counts.child_began_ns, sys_clock_ns(CLOCK_MONOTONIC_COARSE));
}

/* To wait for a child is no idling, so what was built before it began has been put to use. That is
 * not so for a server whose workers were there while it grew. */
void growth_note_child_ended(void) {
  int64_t began_ns = __atomic_exchange_n(&counts.child_began_ns, 0, __ATOMIC_RELAXED);
  if (began_ns && LOAD(counts.climb) - LOAD(counts.climb_at_child) < MAX_WAITING_CLIMB_BYTES)
    BUMP(counts.delegated_ns, sys_clock_ns(CLOCK_MONOTONIC_COARSE) - began_ns);
}

/* The last look shows how much work followed a rise. */
static void bring_up_to_date(bool has_ended) {
  if (LOAD(counts.has_ended)) return;
  lock_take(&lock);
  if (levels_looks()->count) take_look();
  STORE(counts.has_ended, has_ended);
  lock_release(&lock);
}

static void on_work_ended(void) { bring_up_to_date(true); }

static void start_counting(void) {
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    STORE(seen[id].bytes, thread_rough_level(space));
    STORE(seen[id].high, LOAD(seen[id].bytes));
    STORE(seen[id].next_high, LOAD(seen[id].bytes));
  }
  STORE(counts.next_climb, LOAD(counts.climb) + FIRST_CLIMB_BYTES);
  STORE(counts.next_step, 0);
  STORE(counts.usual_ticks, 0);
  STORE(counts.usual_batches, 0);
}

static void on_reset(void) {
  lock_take(&lock);
  levels_forget();
  state.told_bytes = 0;
  state.is_from_nothing = false;
  start_counting();
  lock_release(&lock);
}

static void on_restart(void) {
  counts = (struct counts){0};
  state = (struct state){.is_from_nothing = !capture_header->forked};
  levels_restart();
  outside_restart();
  routes_restart();
  start_counting();
}

const struct observer growth_observer = {.restart = on_restart,
                                         .tick = on_tick,
                                         .file_mapped = on_file_mapped,
                                         .step = on_step,
                                         .batch = on_batch,
                                         .reset = on_reset,
                                         .work_ended = on_work_ended,
                                         .report = bring_up_to_date};
