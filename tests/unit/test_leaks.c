/* Feeds the judge of leaks the seeded history of one site at a time, through looks as the recorder
 * keeps them, and counts its misses and false alarms. It prints them as TAP comments.
 * tests/e2e/features/growth/test_histories.py mixes many sites in whole programs. */
#include <math.h>
#include <stdio.h>

#include "features/growth/floor.h"
#include "host.h"

enum { RUNS = 250 };

/* One program. Its work is a number of rounds, which may or may not be marked as steps. */
struct run {
  uint64_t seed;
  enum work_phase kind;
  int rounds;
  double size;   /* of what the shape is about */
  double a, b;   /* from 0 to 1, for the shape to use */
  double rate;   /* that the shape leaks, a round */
  double wander; /* the state of a shape that needs one */
};

static double chance(struct run *run) { return host_random(&run->seed, 1 << 30) / 0x1p30; }
static double between(double low, double high, double part) { return low + (high - low) * part; }
static double part_done(const struct run *run, int round) { return (double)round / run->rounds; }

static double ramp(struct run *run, int round) {
  run->rate = run->size / run->rounds;
  return run->rate * round;
}

static double filled_by(const struct run *run, int round, double part) {
  return run->size * fmin(part_done(run, round) / part, 1);
}

static double teeth(const struct run *run, int round, double count) {
  return run->size * fmod(part_done(run, round) * count + run->b, 1);
}

/* Healthy programs. */

static double noise(struct run *run, int round) {
  (void)round;
  return run->size * chance(run);
}

static double warm_up(struct run *run, int round) {
  return filled_by(run, round, between(0.02, 0.7, run->a));
}

static double noisy_warm_up(struct run *run, int round) {
  return warm_up(run, round) + noise(run, round) * run->b / 10;
}

static double saturating(struct run *run, int round) {
  return run->size * -expm1(-part_done(run, round) / between(0.02, 0.5, run->a));
}

/* A buffer that grows to fit the longest input so far. */
static double longest_so_far(struct run *run, int round) {
  return run->wander = fmax(run->wander, noise(run, round));
}

static double saw_teeth(struct run *run, int round) {
  return teeth(run, round, between(3, 12, run->a * run->a));
}

static double waves(struct run *run, int round) {
  return fabs(teeth(run, round, between(2, 8, run->a)) - run->size / 2);
}

static double phases(struct run *run, int round) {
  double done = part_done(run, round);
  return run->size * ((done > run->a) + (done > run->b) * run->a) + noise(run, round) / 100;
}

static double load_and_tear_down(struct run *run, int round) {
  return part_done(run, round) > between(0.9, 1, run->b) ? 0 : filled_by(run, round, run->a / 2);
}

/* A queue whose length wanders, and is drawn back to its mean. */
static double queue(struct run *run, int round) {
  run->wander += noise(run, round) - run->size / 2 - run->wander * fmin(20.0 / run->rounds, 1);
  return 50 * run->size + run->wander;
}

/* Leaks. */

static double after_warm_up(struct run *run, int round) {
  return ramp(run, round) + 20 * run->b * filled_by(run, round, between(0.02, 0.5, run->a));
}

static double starting_late(struct run *run, int round) {
  return fmax(ramp(run, round) - run->size * run->a * 0.55, 0);
}

static double torn_down(struct run *run, int round) {
  double gone = (part_done(run, round) - between(0.75, 0.95, run->a)) / between(0.001, 0.1, run->b);
  return ramp(run, round) * fmin(fmax(1 - gone, 0), 1);
}

static double stairs(struct run *run, int round) {
  int every = (int)fmax(run->rounds / between(6, 30, run->a), 1);
  return ramp(run, round - round % every);
}

static double at_random(struct run *run, int round) {
  ramp(run, round);
  if (chance(run) < 0.5) run->wander += 2 * run->rate;
  run->rate = 0;
  return run->wander;
}

static double doubling_array(struct run *run, int round) {
  return run->size * exp2(ceil(log2(part_done(run, round)) - run->a));
}

static double speeding_up(struct run *run, int round) {
  return run->size * pow(part_done(run, round), 1 + run->a);
}

static double with_a_jump(struct run *run, int round) {
  return ramp(run, round) + (part_done(run, round) > run->a) * run->size * 10 * run->b;
}

static double under_noise(struct run *run, int round) {
  return ramp(run, round) + noise(run, round) * run->a / 10;
}

/* A large temporary that is still there in one round out of three. */
static double under_spikes(struct run *run, int round) {
  return ramp(run, round) + (round % 3 == 0) * run->size * 20 * run->a;
}

static double under_teeth(struct run *run, int round) {
  return ramp(run, round) + teeth(run, round, between(10, 40, run->a)) / 4;
}

static double under_heavy_noise(struct run *run, int round) {
  return ramp(run, round) + noise(run, round) * run->a;
}

/* The counts are of RUNS runs with steps and as many without. A miss is a leak that was called
 * flat, which would pass the gate. */
static const struct shape {
  const char *name;
  double (*level)(struct run *run, int round);
  bool leaks;
  int wrong, unsure;
  bool needs_steps; /* without them, its long rests cannot be told from the end of loading */
} shapes[] = {
#define SHAPE(level, ...) \
  { #level, level, __VA_ARGS__ }
    SHAPE(noise, false, 0, 1),
    SHAPE(warm_up, false, 0, 0),
    SHAPE(noisy_warm_up, false, 0, 3),
    SHAPE(saturating, false, 0, 1),
    SHAPE(longest_so_far, false, 1, 0),
    SHAPE(saw_teeth, false, 0, 1),
    SHAPE(waves, false, 0, 0),
    SHAPE(phases, false, 0, 0),
    SHAPE(load_and_tear_down, false, 0, 0),
    SHAPE(queue, false, 1, 2),
    SHAPE(ramp, true, 0, 0),
    SHAPE(after_warm_up, true, 0, 0),
    SHAPE(starting_late, true, 0, 0),
    SHAPE(torn_down, true, 0, 0),
    SHAPE(stairs, true, 0, 11),
    SHAPE(at_random, true, 0, 3),
    SHAPE(doubling_array, true, 0, 0, .needs_steps = true),
    SHAPE(speeding_up, true, 0, 0),
    SHAPE(with_a_jump, true, 0, 0),
    SHAPE(under_noise, true, 0, 0),
    SHAPE(under_spikes, true, 0, 1),
    SHAPE(under_teeth, true, 0, 8),
    SHAPE(under_heavy_noise, true, 43, 99),
};

struct recorded {
  struct looks looks;
  int64_t bytes[MAX_LOOKS];
  struct rise rise;
};

/* Without steps the machine is busy: the wall clock runs unevenly, and now and then stalls. */
static void do_a_round(struct run *run, struct work *now) {
  if (run->kind == BY_STEPS) {
    now->on[WORK_STEPS]++;
    return;
  }
  int64_t cpu_ns = (int64_t)(4e9 / run->rounds * between(0.8, 1.2, chance(run)));
  now->on[WORK_CALLS] += 8;
  now->on[WORK_ALLOCATED] += 16 * MIB;
  now->on[WORK_CPU_NS] += cpu_ns;
  now->on[WORK_WALL_NS] += (int64_t)((double)cpu_ns * between(1, 4, chance(run)));
  if (chance(run) * run->rounds < 2) now->on[WORK_WALL_NS] += 400000000;
}

static enum leak_finding judge(struct recorded *seen, enum work_phase kind) {
  seen->rise.is_mixed = true;
  struct run_phase phase = looks_phase(&seen->looks, kind);
  floor_judge(&phase, seen->bytes, &seen->rise);
  return seen->rise.finding;
}

static void record(struct run *run, double (*level)(struct run *, int), struct recorded *out) {
  struct capture_point points[MAX_LOOKS] = {0};
  int64_t levels[MAX_LOOKS] = {0};
  struct work now = {0};
  out->looks.count = 0;
  for (int64_t round = 1, next = 1, serial = 1; round <= run->rounds; round++) {
    do_a_round(run, &now);
    int64_t bytes = 16 * MIB + llround(level(run, (int)round));
    if (round < next && round < run->rounds) continue;
    next = round + looks_stride(round, 1);
    size_t slot = looks_find_slot(&out->looks, &now);
    levels[slot] = bytes;
    points[slot] = (struct capture_point){(uint32_t)serial++, .began = now};
    looks_read(&out->looks, points, MAX_LOOKS);
  }
  looks_order(&out->looks, levels, out->bytes);
}

/* From 20 to 2,000 rounds, and from 8 MiB to 8 GiB. */
static struct run new_run(uint64_t seed, enum work_phase kind) {
  struct run run = {.seed = seed * 0x9E3779B97F4A7C15, .kind = kind};
  run.rounds = (int)(20 * pow(100, chance(&run)));
  run.size = 0x1p23 * pow(1024, chance(&run));
  run.a = chance(&run);
  run.b = chance(&run);
  return run;
}

static void each_shape_is_judged_rightly(void **state) {
  (void)state;
  bool is_as_stated = true;
  for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
    int found[FINDING_LEAK + 1] = {0};
    for (int i = 0; i < 2 * RUNS; i++) {
      enum work_phase kind = i < RUNS || shape->needs_steps ? BY_STEPS : BY_WORK;
      struct run run = new_run((uint64_t)((shape - shapes) * 2 * RUNS + i), kind);
      struct recorded seen;
      record(&run, shape->level, &seen);
      found[judge(&seen, kind)]++;
    }
    int wrong = found[shape->leaks ? FINDING_FLAT : FINDING_LEAK];
    printf("# %-20s %4d %s, %3d unsure\n", shape->name, wrong, shape->leaks ? "misses" : "alarms",
           found[FINDING_UNSURE]);
    is_as_stated &= wrong == shape->wrong && found[FINDING_UNSURE] == shape->unsure;
  }
  assert_true(is_as_stated);
}

static enum leak_finding judge_ramp(enum work_phase kind, int rounds, int64_t bytes_a_round) {
  struct run run = {.kind = kind, .rounds = rounds, .size = (double)(bytes_a_round * rounds)};
  struct recorded seen;
  record(&run, ramp, &seen);
  return judge(&seen, kind);
}

static void the_smallest_leaks_are_found(void **state) {
  (void)state;
  assert_int_equal(judge_ramp(BY_STEPS, 5, 4 * KIB), FINDING_LEAK);
  assert_int_equal(judge_ramp(BY_STEPS, 5, 4 * KIB - 1), FINDING_FLAT);
  assert_int_equal(judge_ramp(BY_STEPS, 1100000, 1), FINDING_LEAK);
  assert_int_equal(judge_ramp(BY_STEPS, 1000000, 1), FINDING_FLAT);
  assert_int_equal(judge_ramp(BY_WORK, 1100, KIB), FINDING_LEAK);
  assert_int_equal(judge_ramp(BY_WORK, 1000, KIB), FINDING_FLAT);
}

static void waiting_for_a_cpu_does_not_make_loading_a_leak(void **state) {
  (void)state;
  for (uint32_t stalled_ms = 0; stalled_ms <= 19; stalled_ms += 19) {
    struct capture_point points[MAX_LOOKS];
    struct recorded seen;
    for (uint32_t i = 0; i < MAX_LOOKS; i++) {
      seen.bytes[i] = i * MIB;
      points[i] = (struct capture_point){i + 1,
                                         i * stalled_ms,
                                         {{[WORK_ALLOCATED] = i * MIB,
                                           [WORK_CPU_NS] = i * 1000000L,
                                           [WORK_WALL_NS] = i * 20000000L}}};
    }
    looks_read(&seen.looks, points, MAX_LOOKS);
    assert_int_equal(judge(&seen, BY_WORK), stalled_ms ? FINDING_UNSURE : FINDING_LEAK);
  }
}

/* The sanitizers watch this one: a damaged capture may hold any figures. */
static void any_figures_give_a_rise_within_the_history(void **state) {
  (void)state;
  uint64_t seed = 1;
  for (int i = 0; i < 20 * RUNS; i++) {
    struct capture_point points[MAX_LOOKS] = {0};
    int64_t levels[MAX_LOOKS] = {0};
    uint32_t work_shift = host_random(&seed, 60), byte_shift = host_random(&seed, 60);
    for (uint64_t at = host_random(&seed, MAX_LOOKS); at < MAX_LOOKS; at++) {
      points[at].serial = (uint32_t)at + host_random(&seed, 2);
      for (size_t clock = i % WORK_PHASES; clock < WORK_CLOCKS; clock++)
        points[at].began.on[clock] = (int64_t)((at + host_random(&seed, 3)) << work_shift);
      points[at].stalled_ms = host_random(&seed, 3) << work_shift / 2;
      levels[at] = (int64_t)((at + host_random(&seed, 2)) << byte_shift);
    }
    struct recorded seen;
    looks_read(&seen.looks, points, MAX_LOOKS);
    looks_order(&seen.looks, levels, seen.bytes);
    if (!judge(&seen, i % WORK_PHASES)) continue;
    assert_in_range(seen.rise.last, seen.rise.start + 1, seen.looks.count - 1);
    assert_in_range(seen.rise.bytes, 1, MAX_LEVEL_BYTES);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_shape_is_judged_rightly),
      cmocka_unit_test(the_smallest_leaks_are_found),
      cmocka_unit_test(waiting_for_a_cpu_does_not_make_loading_a_leak),
      cmocka_unit_test(any_figures_give_a_rise_within_the_history)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
