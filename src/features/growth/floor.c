/* A series is judged by its floor: at each look, the lowest level that it has had since.
 * Temporaries drop out of that, and what is left is a flight of stairs. They are a leak if they
 * climb evenly over their own stretch of the work, and that stretch lasts until the work ends. */
#include "features/growth/floor.h"

#include <stdlib.h>

enum {
  MIN_BYTES = 1 << 20,
  MIN_BYTES_A_STEP = 4 << 10, /* with this, a smaller rise will do if it lasts */
  LARGE_BYTES = 8 << 20,      /* smaller rises are common at the end, as results are written */
  FEW_STAIRS = MIN_LOOKS - 1, /* enough if they take up a quarter of the rounds */
  MANY_STAIRS = 10,           /* more than chance makes, or one call that builds its result */
  DUST = 64,                  /* less than one part in this many of a rise is no stair */
  EVEN = 12,                  /* each third of a rise has one part in this many of its gain */
  TIMES_THE_NOISE = 5,
  MIN_RISE_NS = 500000000,   /* without rounds, a briefer rise may well be loading */
  CHORES_CPU_NS = 250000000, /* what a program may compute after a leak, as it ends */
  /* A process that waits for requests stays below both. */
  IDLE_CPU_SHARE = 20,
  IDLE_BYTES_A_SECOND = 128 << 10,
};

/* One attempt: a series up to one of its looks, on one clock. */
struct flight {
  const struct run_phase *phase;
  const int64_t *bytes;
  enum work_clock clock;
  struct rise *rise; /* stairs[0] is the floor at the start of the phase */
  size_t last;       /* in the phase */
};

/* The stairs after `base`, up to the one at which all but dust had been gained. */
struct stretch {
  size_t base, top, stair_count;
  int64_t gain, from, span, shortest_wait, longest_wait;
  bool doubles; /* each wait is far longer than the last, as when an array grows */
};

static int64_t reading(const struct flight *flight, size_t look, enum work_clock clock) {
  return flight->phase->all->at[look].on[clock];
}

static int64_t spent(const struct flight *flight, size_t from, size_t to, enum work_clock clock) {
  return reading(flight, to, clock) - reading(flight, from, clock);
}

static int64_t position(const struct flight *flight, size_t stair) {
  return reading(flight, flight->rise->stairs[stair].look, flight->clock);
}

static int64_t level(const struct flight *flight, size_t at) {
  return flight->bytes[flight->phase->looks[at]];
}

static size_t final_look(const struct flight *flight) {
  return flight->phase->looks[flight->phase->count - 1];
}

static int64_t height(const struct flight *flight, size_t stair) {
  return flight->rise->stairs[stair].bytes - flight->rise->stairs[stair - 1].bytes;
}

static int64_t width(const struct flight *flight, size_t stair) {
  return GREATER(position(flight, stair) - position(flight, stair - 1), 1);
}

static bool is_steeper(const struct flight *flight, size_t stair, size_t other, int times) {
  return (__int128)height(flight, stair) * width(flight, other) >
         (__int128)height(flight, other) * width(flight, stair) * times;
}

static void find_stairs(const struct flight *flight) {
  struct rise *rise = flight->rise;
  rise->stair_count = 0;
  for (size_t at = 0; at <= flight->last; at++) {
    struct stair next = {level(flight, at), flight->phase->looks[at]};
    while (rise->stair_count && rise->stairs[rise->stair_count - 1].bytes > next.bytes)
      rise->stair_count--;
    if (!rise->stair_count || rise->stairs[rise->stair_count - 1].bytes < next.bytes)
      rise->stairs[rise->stair_count++] = next;
  }
}

/* The second deepest fall since a position. One fall is an event; two are noise. */
static int64_t noise_since(const struct flight *flight, int64_t from) {
  int64_t fall = 0, deepest = 0, second = 0;
  for (size_t at = 0; at < flight->last; at++) {
    if (reading(flight, flight->phase->looks[at], flight->clock) < from) continue;
    fall += not_below_zero(level(flight, at) - level(flight, at + 1));
    if (at + 1 < flight->last && level(flight, at + 2) < level(flight, at + 1)) continue;
    second = GREATER(second, LESSER(fall, deepest));
    deepest = GREATER(deepest, fall);
    fall = 0;
  }
  return second;
}

/* Something that was loaded on the way must neither hide a leak nor count with it. */
static void cut_out_jump(const struct flight *flight) {
  struct rise *rise = flight->rise;
  size_t jump = 1, second = 0, top = rise->stair_count - 1;
  /* No later look has confirmed the last stair, which may be a temporary like earlier ones. */
  int64_t below = rise->stairs[top - 1].bytes, noise = noise_since(flight, 0);
  __int128 due = (__int128)(below - rise->stairs[1].bytes) * width(flight, top) /
                 GREATER(position(flight, top - 1) - position(flight, 1), 1);
  if (height(flight, top) > 4 * due && height(flight, top) < 4 * noise)
    rise->stairs[top].bytes = below + (int64_t)due + 1;
  for (size_t i = 2; i < rise->stair_count; i++) {
    size_t lower = i;
    if (height(flight, i) > height(flight, jump)) lower = jump, jump = i;
    if (!second || height(flight, lower) > height(flight, second)) second = lower;
  }
  if (height(flight, jump) <= 4 * height(flight, second) || !is_steeper(flight, jump, second, 4))
    return;
  __int128 usual = (__int128)height(flight, second) * width(flight, jump) / width(flight, second);
  int64_t excess = height(flight, jump) - (int64_t)LESSER(usual, height(flight, second));
  for (size_t i = jump; i < rise->stair_count; i++) rise->stairs[i].bytes -= excess;
}

/* Whether the wait for a stair took longer than all the stairs between `base` and it. */
static bool outlasts_the_rest(const struct flight *flight, size_t base, size_t stair,
                              enum work_clock clock) {
  const struct stair *stairs = flight->rise->stairs;
  return spent(flight, stairs[stair - 1].look, stairs[stair].look, clock) >
         spent(flight, stairs[base + 1].look, stairs[stair - 1].look, clock);
}

static struct stretch stretch_from(const struct flight *flight, size_t base) {
  const struct stair *stairs = flight->rise->stairs;
  struct stretch stretch = {base, base + 1, .shortest_wait = INT64_MAX / 4};
  stretch.gain = stairs[flight->rise->stair_count - 1].bytes - stairs[base].bytes;
  /* The wait for the first stair is no part of the rise: it took as long as the second. */
  stretch.from =
      position(flight, base + 1) - LESSER(width(flight, base + 1), width(flight, base + 2));
  int64_t wait = 0, noise = noise_since(flight, stretch.from); /* the floor of noise creeps up */
  for (size_t i = base + 1, below = base; i < flight->rise->stair_count; i++) {
    /* Without rounds, the last trifle may be seen only at the end, long after it was gained. */
    bool is_late = width(flight, i) > 4 * stretch.longest_wait ||
                   outlasts_the_rest(flight, base, i, WORK_ALLOCATED) ||
                   outlasts_the_rest(flight, base, i, WORK_CPU_NS);
    if (flight->phase->kind == BY_WORK && i + 1 == flight->rise->stair_count &&
        stretch.longest_wait && is_late && height(flight, i) < stretch.gain / 8)
      break;
    stretch.top = i;
    if ((stairs[i].bytes - stairs[below].bytes) * DUST >= stretch.gain) {
      int64_t before = wait;
      wait = stretch.stair_count++ ? position(flight, i) - position(flight, below) : 0;
      stretch.doubles = before && wait * 2 >= before * 3 && height(flight, i) * 3 >= stretch.gain;
      stretch.longest_wait = GREATER(stretch.longest_wait, stretch.doubles ? wait * 3 / 2 : wait);
      if (wait) stretch.shortest_wait = LESSER(stretch.shortest_wait, wait);
      below = i;
    }
    int64_t left = stairs[base].bytes + stretch.gain - stairs[i].bytes;
    if (left < GREATER(stretch.gain / DUST, LESSER(noise, stretch.gain / 16))) break;
  }
  stretch.span = GREATER(position(flight, stretch.top) - stretch.from, 1);
  return stretch;
}

/* The floor at `part` in `parts` of a stretch, on straight lines between the stairs. */
static int64_t floor_at(const struct flight *flight, struct stretch stretch, int part, int parts) {
  int64_t at = stretch.from * parts + stretch.span * part, before = stretch.from * parts;
  for (size_t i = stretch.base + 1; part && i <= stretch.top; i++) {
    int64_t next = position(flight, i) * parts;
    if (next > at)
      return flight->rise->stairs[i - 1].bytes +
             (int64_t)((__int128)height(flight, i) * (at - before) / (next - before));
    before = next;
  }
  return flight->rise->stairs[part ? stretch.top : stretch.base].bytes;
}

static int64_t gain_in(const struct flight *flight, struct stretch stretch, int part, int parts) {
  return floor_at(flight, stretch, part + 1, parts) - floor_at(flight, stretch, part, parts);
}

/* A buffer that grows to fit the longest input so far adds a little, on a few irregular stairs. */
static bool is_even(const struct flight *flight, struct stretch stretch) {
  if (stretch.stair_count < MANY_STAIRS &&
      stretch.gain < flight->bytes[flight->rise->stairs[stretch.base].look] &&
      stretch.longest_wait > 3 * stretch.shortest_wait && !stretch.doubles)
    return false;
  for (int third = 0; third < 3; third++)
    if (gain_in(flight, stretch, third, 3) * EVEN < stretch.gain) return false;
  return gain_in(flight, stretch, 2, 3) * 3 >= gain_in(flight, stretch, 0, 3);
}

/* A cache fills more and more slowly, and a short piece of that looks straight. So a flight that
 * has slowed down must show, above its noise, that it has stopped slowing. Returns the most that
 * may be said of it. One line that has slowed down gradually, and by far, stays in doubt. */
static enum leak_finding judge_fading(const struct flight *flight) {
  struct stretch whole = stretch_from(flight, 0);
  whole.top = flight->rise->stair_count - 1;
  whole.span = position(flight, whole.top) - whole.from;
  int64_t second = gain_in(flight, whole, 1, 4), third = gain_in(flight, whole, 2, 4);
  int64_t last = gain_in(flight, whole, 3, 4), late_stairs = 0;
  int64_t early = GREATER(gain_in(flight, whole, 0, 4), second),
          noise = noise_since(flight, whole.from + whole.span / 2);
  for (size_t i = whole.top; i && position(flight, i) > whole.from + whole.span / 4 * 3; i--)
    late_stairs++;
  if (last * 5 < early && (last < 2 * noise || late_stairs < FEW_STAIRS)) return FINDING_FLAT;
  bool is_steady = gain_in(flight, whole, 6, 8) * 10 <= gain_in(flight, whole, 7, 8) * 11 &&
                   (last * 4 > early || (late_stairs >= MANY_STAIRS && noise * 8 < last));
  if (second * 10 > third * 13 && third * 10 > last * 13 && !is_steady) return FINDING_FLAT;
  bool is_gradual = early * 10 > second * 13 && second * 10 > LESSER(third, last) * 13;
  return !flight->rise->is_mixed && is_gradual && last * 3 < early ? FINDING_UNSURE : FINDING_LEAK;
}

static int64_t phase_span(const struct flight *flight) {
  return reading(flight, final_look(flight), flight->clock) -
         reading(flight, flight->phase->looks[0], flight->clock);
}

/* Where the last fall of more than `depth` ended, or 0. */
static size_t trough_before(const struct flight *flight, size_t at, int64_t depth) {
  while (at && level(flight, at - 1) <= level(flight, at) + depth) at--;
  return at;
}

/* The middle one of the levels in a third of a stretch, or -1 if it has no look. */
static int64_t median_in(const struct flight *flight, struct stretch stretch, int third) {
  size_t first = 0, end = 0;
  for (size_t at = 0; at <= flight->last; at++) {
    int64_t when = 3 * (reading(flight, flight->phase->looks[at], flight->clock) - stretch.from);
    first += when <= stretch.span * third;
    end += when <= stretch.span * (third + 1);
  }
  int64_t median = -1;
  for (size_t at = first; at < end; at++) {
    size_t lower = 0;
    for (size_t other = first; other < end; other++)
      lower += level(flight, other) < level(flight, at);
    if (2 * lower < end - first) median = GREATER(median, level(flight, at));
  }
  return median;
}

/* Looks that beat with the teeth of a saw see its troughs rise, but never its tips. */
static bool has_one_ceiling(const struct flight *flight, struct stretch stretch) {
  int64_t ceiling = 0, early_tips = 0;
  for (size_t at = flight->last + 1; at--;) {
    int64_t when = reading(flight, flight->phase->looks[at], flight->clock) - stretch.from;
    if (when * 2 > stretch.span) ceiling = GREATER(ceiling, level(flight, at));
    if (when > 0 && when * 2 <= stretch.span && at < flight->last)
      early_tips += llabs(level(flight, at) - ceiling) < stretch.gain / DUST &&
                    level(flight, at + 1) < level(flight, at);
  }
  return early_tips >= 2;
}

/* Whether a level that goes up and down is merely on its way up again. The floor of any such level
 * rises towards the end, so the usual level has to rise with it, and a short rise has to be new. */
static bool is_a_swing(const struct flight *flight, struct stretch stretch) {
  int64_t top = level(flight, flight->last),
          began = reading(flight, flight->phase->looks[0], flight->clock);
  int64_t noise = noise_since(flight, stretch.from - 2 * stretch.span);
  bool is_long = stretch.span * 2 >= phase_span(flight), was_as_high = false;
  for (size_t at = 0; at < flight->last; at++) {
    int64_t when = reading(flight, flight->phase->looks[at], flight->clock);
    /* A level far above this one at the start belongs to loading. */
    bool is_loading =
        (when - began) * 8 < phase_span(flight) && level(flight, at) > top + 2 * stretch.gain;
    was_as_high |=
        when <= stretch.from && !is_loading && level(flight, at) > top - stretch.gain / 3;
  }
  if (was_as_high && !is_long) return true;
  /* The deeper the noise, the more stairs chance can make. */
  if (noise * DUST < stretch.gain) return false;
  if (noise * 2 > stretch.gain && has_one_ceiling(flight, stretch)) return true;
  size_t beyond_chance = LESSER((size_t)2 * MANY_STAIRS, flight->phase->count / 2 + 1);
  size_t needed = FEW_STAIRS + 2 + (size_t)(TIMES_THE_NOISE * noise / stretch.gain);
  if (noise * TIMES_THE_NOISE > stretch.gain &&
      (!is_long || stretch.stair_count < LESSER(needed, beyond_chance)))
    return true;
  /* The last tooth of a saw is left to the attempt that ends at its foot. */
  size_t foot = trough_before(flight, flight->last, noise / 2);
  int64_t tooth = top - level(flight, foot);
  int64_t lasted = spent(flight, flight->phase->looks[foot], flight->rise->last, flight->clock);
  if (noise * TIMES_THE_NOISE > stretch.gain && foot + 2 < flight->last &&
      tooth > stretch.gain / 3 &&
      (__int128)tooth * stretch.span > (__int128)stretch.gain * lasted * 2)
    return true;
  if (stretch.stair_count >= (size_t)2 * MANY_STAIRS) return false;
  int64_t early = median_in(flight, stretch, 0), middle = median_in(flight, stretch, 1);
  return LESSER(middle - early, median_in(flight, stretch, 2) - middle) * 8 < stretch.gain;
}

/* The same without the time in which the process only waited. `most` is set to the largest part of
 * it that lies between two looks. */
static int64_t worked(const struct flight *flight, size_t from, size_t to, enum work_clock clock,
                      int64_t *most) {
  int64_t sum = 0;
  for (size_t look = from; look < to; look++) {
    int64_t wall_ns = spent(flight, look, look + 1, WORK_WALL_NS);
    bool is_idle = spent(flight, look, look + 1, WORK_CPU_NS) < wall_ns / IDLE_CPU_SHARE &&
                   spent(flight, look, look + 1, WORK_ALLOCATED) <
                       wall_ns / (1000000000 / IDLE_BYTES_A_SECOND);
    if (is_idle && flight->phase->kind == BY_WORK) continue;
    sum += spent(flight, look, look + 1, clock);
    *most = GREATER(*most, spent(flight, look, look + 1, clock));
  }
  return sum;
}

/* Whether the program went on working after the rise, for longer than `waits` halves of the longest
 * wait between its stairs. After a teardown it may have more to do. */
static bool went_on(const struct flight *flight, struct stretch stretch, enum work_clock clock,
                    int waits, int64_t grace) {
  const struct rise *rise = flight->rise;
  size_t top = rise->stairs[stretch.top].look, final = final_look(flight);
  int64_t span = clock == flight->clock ? stretch.span : spent(flight, rise->start, top, clock);
  int64_t wait = (int64_t)((__int128)stretch.longest_wait * span / stretch.span) * waits / 2;
  wait = GREATER(GREATER(wait, grace), span / (flight->phase->kind == BY_WORK ? 4 : 8));
  int64_t moved = flight->bytes[final] - flight->bytes[rise->last];
  /* The tooth of a saw that is still climbing is no rest. */
  bool is_torn_down = -moved > stretch.gain / 8, climbs_on = moved > stretch.gain / 8;
  int64_t most = 0, resting = worked(flight, top, is_torn_down || climbs_on ? rise->last : final,
                                     clock, &most);
  int64_t after = worked(flight, rise->last, final, clock, &most);
  /* A few calls may allocate much, as when they join what was kept. */
  if (clock == WORK_ALLOCATED &&
      spent(flight, top, final, WORK_CALLS) < spent(flight, rise->start, top, WORK_CALLS) / 4)
    resting -= 2 * most, after -= 2 * most;
  return resting > wait || after > GREATER(span / 2, wait);
}

static enum leak_finding judge_by_rounds(const struct flight *flight, struct stretch stretch) {
  bool lasts = stretch.span * 4 >= phase_span(flight);
  /* Chance makes many small rises, so one of those must also be clean. */
  bool is_clean = lasts && flight->phase->kind == BY_STEPS;
  for (size_t at = 0; at < flight->last; at++)
    is_clean &= flight->phase->looks[at] < flight->rise->start ||
                (level(flight, at) - level(flight, at + 1)) * TIMES_THE_NOISE <= stretch.gain;
  if (!floor_is_notable(stretch.gain, is_clean ? stretch.span : 0)) return FINDING_FLAT;
  /* Stairs that come at random may just have had a long wait. */
  if (went_on(flight, stretch, flight->clock, 3, 0))
    return stretch.longest_wait < 2 * stretch.shortest_wait ||
                   went_on(flight, stretch, flight->clock, 6, 0) || stretch.gain < LARGE_BYTES
               ? FINDING_FLAT
               : FINDING_UNSURE;
  return lasts || stretch.stair_count >= MANY_STAIRS ? FINDING_LEAK : FINDING_UNSURE;
}

/* Without rounds, a program may show that it works by allocating much and often, or by computing.
 */
static enum leak_finding judge_by_work(const struct flight *flight, struct stretch stretch) {
  size_t start = flight->rise->start, top = flight->rise->stairs[stretch.top].look;
  int64_t wall_ns = spent(flight, start, top, WORK_WALL_NS), stall_ns = 0;
  for (size_t look = start; look < top; look++)
    stall_ns = GREATER(stall_ns, spent(flight, look, look + 1, WORK_WALL_NS));
  bool is_large = stretch.gain >= LARGE_BYTES,
       is_many = stretch.stair_count >=
                 (stretch.span * 2 >= phase_span(flight) ? 2 * FEW_STAIRS : MANY_STAIRS);
  bool is_past_loading = reading(flight, top, WORK_STEPS) && is_large;
  bool is_brief = wall_ns - stall_ns < MIN_RISE_NS && !is_past_loading;
  if (stretch.gain < MIN_BYTES ||
      went_on(flight, stretch, WORK_CPU_NS, 3, CHORES_CPU_NS / (is_brief ? 25 : 1)) ||
      went_on(flight, stretch, WORK_ALLOCATED, 3, 0))
    return FINDING_FLAT;
  /* Light work counts too, if it lasts longer than the rise did. */
  int64_t longest_ns = 0,
          awake_ns = worked(flight, top, flight->rise->last, WORK_WALL_NS, &longest_ns);
  if (awake_ns - longest_ns > GREATER(wall_ns, MIN_RISE_NS)) return FINDING_FLAT;
  bool then_waited =
      spent(flight, top, final_look(flight), WORK_WALL_NS) > GREATER(wall_ns, MIN_RISE_NS);
  if (is_brief) return is_large && is_many && !then_waited ? FINDING_UNSURE : FINDING_FLAT;
  if (!is_many) return is_large ? FINDING_UNSURE : FINDING_FLAT;
  /* A server that has loaded its data waits too. Loading does not pause, and keeps much. */
  bool was_flat_out = spent(flight, start, top, WORK_CPU_NS) * 2 > wall_ns &&
                      spent(flight, start, top, WORK_ALLOCATED) < 2 * stretch.gain;
  return then_waited && was_flat_out ? FINDING_UNSURE : FINDING_LEAK;
}

/* Without rounds, a line's leak pauses while other lines load. Its earlier stairs belong to it if
 * they are like the later ones. */
static size_t resume_from(const struct flight *flight, struct stretch stretch) {
  size_t base = stretch.base, steepest = stretch.top, highest = stretch.top;
  for (size_t i = base + 2; i < stretch.top; i++) {
    if (is_steeper(flight, i, steepest, 1)) steepest = i;
    if (height(flight, i) > height(flight, highest)) highest = i;
  }
  while (base && height(flight, base) <= 4 * height(flight, highest) &&
         !is_steeper(flight, base, steepest, 2))
    base--;
  return base;
}

/* A warm-up at the foot of the stairs is far steeper than any of their later half. Without rounds
 * that shows only in the time, since loading does not pause. Idling may come before the last
 * stairs. */
static size_t skip_warm_up(struct flight flight, struct stretch stretch) {
  if (flight.phase->kind == BY_WORK && !flight.rise->is_mixed) return resume_from(&flight, stretch);
  if (flight.phase->kind == BY_WORK) flight.clock = WORK_WALL_NS;
  int64_t middle =
      (position(&flight, stretch.base + 1) + position(&flight, stretch.top - FEW_STAIRS / 2)) / 2;
  size_t steepest = stretch.top, base = stretch.base;
  for (size_t i = stretch.top; i > base + 1 && position(&flight, i) > middle; i--)
    if (is_steeper(&flight, i, steepest, 1)) steepest = i;
  while (base + FEW_STAIRS < stretch.top && is_steeper(&flight, base + 2, steepest, 2)) base++;
  return base == stretch.base ? base : base + 1;
}

static void start_above(const struct flight *flight, size_t base) {
  size_t at = flight->last;
  while (flight->phase->looks[at] >= flight->rise->stairs[base + 1].look) at--;
  flight->rise->start = flight->phase->looks[at];
}

/* Takes the longest stretch that climbs evenly to the end. */
static enum leak_finding judge_flight(const struct flight *flight) {
  struct rise *rise = flight->rise;
  find_stairs(flight);
  if (rise->stair_count <= FEW_STAIRS) return FINDING_FLAT;
  cut_out_jump(flight);
  enum leak_finding most = judge_fading(flight);
  if (!most) return FINDING_FLAT;
  rise->last = flight->phase->looks[flight->last];
  for (size_t base = 0; base + FEW_STAIRS < rise->stair_count; base++) {
    struct stretch stretch = stretch_from(flight, base);
    if (stretch.stair_count < FEW_STAIRS || !is_even(flight, stretch) ||
        is_a_swing(flight, stretch))
      continue;
    start_above(flight, base);
    enum leak_finding finding = flight->phase->kind == BY_WORK ? judge_by_work(flight, stretch)
                                                               : judge_by_rounds(flight, stretch);
    if (!finding) continue;
    start_above(flight, base = skip_warm_up(*flight, stretch));
    rise->bytes = rise->stairs[rise->stair_count - 1].bytes - rise->stairs[base].bytes;
    rise->stair_count -= base + 1;
    for (size_t i = 0; i < rise->stair_count; i++) rise->stairs[i] = rise->stairs[base + 1 + i];
    return LESSER(finding, most);
  }
  return FINDING_FLAT;
}

/* The floor is taken up to one of three looks. The last trough leaves out the tooth of a saw that
 * rides on a leak. The top of a final descent leaves out a teardown, such as that of main's locals.
 */
static void choose_ends(const struct flight *flight, size_t ends[3]) {
  size_t final = flight->phase->count - 1, top = final;
  int64_t lowest = INT64_MAX, highest = 0;
  for (size_t at = 0; at <= final; at++) {
    lowest = LESSER(lowest, level(flight, at));
    highest = GREATER(highest, level(flight, at));
  }
  int64_t dust = (highest - lowest) / DUST;
  for (size_t at = final; at-- && level(flight, at) >= level(flight, top) - dust;)
    if (level(flight, at) > level(flight, top) + dust / 4) top = at;
  /* A small fall that is not the first is noise, and the floor is judged as it stands. */
  if (level(flight, top) - level(flight, final) < (highest - lowest) / 8 && noise_since(flight, 0))
    top = final;
  ends[0] = trough_before(flight, top, dust);
  ends[1] = top;
  ends[2] = top < final ? final : 0;
}

bool floor_is_notable(int64_t bytes, int64_t rounds) {
  return bytes >= MIN_BYTES || (rounds && bytes / MIN_BYTES_A_STEP >= rounds);
}

/* A leak is even on one clock at least: which one depends on what else the program does. The wall
 * clock is not asked, since a busy machine bends it. */
void floor_judge(const struct run_phase *phase, const int64_t *bytes, struct rise *rise) {
  static const enum work_clock clocks[] = {WORK_STEPS, WORK_BATCHES, WORK_ALLOCATED, WORK_CPU_NS};
  struct flight flight = {phase, bytes, .rise = rise}, best = {0};
  size_t ends[3];
  int64_t most = 0; /* any leak counts for more than any doubt */
  rise->finding = FINDING_FLAT;
  if (!phase->count) return;
  flight.last = phase->count - 1;
  choose_ends(&flight, ends);
  for (size_t i = phase->kind; i <= phase->kind + (phase->kind == BY_WORK); i++) {
    enum leak_finding finding = FINDING_FLAT;
    for (size_t end = 0; end < COUNT_OF(ends) && finding != FINDING_LEAK; end++) {
      flight.clock = clocks[i];
      flight.last = ends[end];
      finding = judge_flight(&flight);
      int64_t weight = finding == FINDING_LEAK ? MAX_LEVEL_BYTES + rise->bytes : finding;
      if (weight > most) most = weight, best = flight;
    }
  }
  if (most) rise->finding = judge_flight(&best);
}
