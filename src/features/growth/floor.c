/* A series is judged by its floor: at each look, the lowest level that it has had since.
 * Temporaries drop out of that, and what is left is a flight of stairs. A stretch of them is a leak
 * if it is even, is more than the series' own noise, is not fading, and has not stopped.
 *
 * Stairs may come like clockwork or at random, as samples do. Their grain measures that, and a
 * difference counts only if it is more than chance would make of stairs with that grain. */
#include "features/growth/floor.h"

enum {
  MIN_BYTES = 1 << 20,
  MIN_BYTES_A_STEP = 4 << 10, /* with this, a smaller rise will do if it lasts */
  LARGE_BYTES = 8 << 20,      /* smaller rises are common at the end, as results are written */
  FEW_STAIRS = MIN_LOOKS - 1, /* enough if they are regular, and take a quarter of the rounds */
  SOME_STAIRS = 8,            /* enough if they are irregular, or without rounds */
  DUST = 64,                  /* less than one part in this many of a rise is no stair */
  SHARP = 32,                 /* a gain of this many grains is known to a sixth */
  PARTS = 24,                 /* a stretch is cut into thirds, quarters and sixths */
  MIN_RISE_NS = 500000000,    /* without rounds, a briefer rise may well be loading */
  CHORES_CPU_NS = 250000000,  /* what a program may compute after a leak, as it ends */
  /* A process that waits for requests stays below both. */
  IDLE_CPU_SHARE = 20,
  IDLE_BYTES_A_SECOND = 128 << 10,
};

typedef __int128 wide;

/* One attempt: a series up to one of its looks, on one clock. */
struct flight {
  const struct run_phase *phase;
  const int64_t *bytes;
  const int64_t *work; /* up to each look */
  struct rise *rise;   /* stairs[0] is the floor at the start of the phase */
};

/* The stairs after `base`, up to the one at which all but dust had been gained. */
struct stretch {
  size_t base, top, count;
  int64_t gain, from, span, noise;
  int64_t lump;  /* the height of the stair that the average byte is in */
  int64_t grain; /* the variance of a gain, divided by that gain: 0 for a straight line */
};

static enum leak_finding weaker(enum leak_finding a, enum leak_finding b) { return LESSER(a, b); }

static int64_t spent(const struct flight *flight, size_t from, size_t to, enum work_clock clock) {
  return flight->phase->all->at[to].on[clock] - flight->phase->all->at[from].on[clock];
}

static size_t final_look(const struct flight *flight) {
  return flight->phase->looks[flight->phase->count - 1];
}

static int64_t position(const struct flight *flight, size_t stair) {
  return flight->work[flight->rise->stairs[stair].look];
}

static int64_t height(const struct flight *flight, size_t stair) {
  return flight->rise->stairs[stair].bytes - flight->rise->stairs[stair - 1].bytes;
}

static int64_t width(const struct flight *flight, size_t stair) {
  return GREATER(position(flight, stair) - position(flight, stair - 1), 1);
}

static bool is_steeper(const struct flight *flight, size_t stair, size_t other, int times) {
  return (wide)height(flight, stair) * width(flight, other) >
         (wide)height(flight, other) * width(flight, stair) * times;
}

/* A stair that later loses only dust keeps its date, or a level that jitters would seem to rise. */
static void find_stairs(const struct flight *flight) {
  struct rise *rise = flight->rise;
  rise->stair_count = 0;
  for (size_t at = 0; at < flight->phase->count && flight->phase->looks[at] <= rise->last; at++) {
    struct stair next = {flight->bytes[flight->phase->looks[at]], flight->phase->looks[at]};
    while (rise->stair_count && rise->stairs[rise->stair_count - 1].bytes > next.bytes) {
      size_t top = --rise->stair_count;
      if (top && (rise->stairs[top].bytes - next.bytes) * DUST < height(flight, top))
        next.look = rise->stairs[top].look;
    }
    if (!rise->stair_count || rise->stairs[rise->stair_count - 1].bytes < next.bytes)
      rise->stairs[rise->stair_count++] = next;
  }
}

/* The second deepest fall since a position. One fall is an event; two are noise. */
static int64_t noise_since(const struct flight *flight, int64_t from) {
  int64_t fall = 0, deepest = 0, second = 0;
  for (const uint8_t *look = flight->phase->looks; *look < flight->rise->last; look++) {
    int64_t change = flight->bytes[look[1]] - flight->bytes[*look];
    fall = change < 0 && flight->work[*look] >= from ? fall - change : 0;
    if (look[1] < flight->rise->last && flight->bytes[look[2]] < flight->bytes[look[1]]) continue;
    second = GREATER(second, LESSER(fall, deepest));
    deepest = GREATER(deepest, fall);
  }
  return second;
}

/* What was loaded on the way, or is a temporary at the last look, must neither hide a leak nor
 * count with it. So a stair that dwarfs all others is cut down to their pace. */
static void cut_out_jump(const struct flight *flight) {
  struct rise *rise = flight->rise;
  size_t jump = 1, second = 0, top = rise->stair_count - 1;
  for (size_t i = 2; i <= top; i++) {
    size_t lower = i;
    if (height(flight, i) > height(flight, jump)) lower = jump, jump = i;
    if (!second || height(flight, lower) > height(flight, second)) second = lower;
  }
  if (height(flight, jump) <= 4 * height(flight, second) || !is_steeper(flight, jump, second, 4))
    return;
  wide due = (wide)height(flight, second) * width(flight, jump) / width(flight, second);
  int64_t excess = height(flight, jump) - (int64_t)LESSER(due + 1, height(flight, second));
  for (size_t i = jump; i <= top; i++) rise->stairs[i].bytes -= excess;
}

static struct stretch stretch_from(const struct flight *flight, size_t base) {
  const struct stair *stairs = flight->rise->stairs;
  size_t end = flight->rise->stair_count - 1;
  struct stretch stretch = {base, base, .gain = stairs[end].bytes - stairs[base].bytes};
  /* The wait for the first stair is no part of the rise: it took as long as the second. */
  stretch.from =
      position(flight, base + 1) - LESSER(width(flight, base + 1), width(flight, base + 2));
  stretch.noise = noise_since(flight, stretch.from);
  wide squares = 0, heights = 0;
  int64_t trifle = GREATER(stretch.gain / DUST, LESSER(stretch.noise, stretch.gain / 12));
  for (size_t below = base; stairs[end].bytes - stairs[stretch.top].bytes > trifle;) {
    size_t i = ++stretch.top;
    if ((stairs[i].bytes - stairs[below].bytes) * DUST >= stretch.gain) stretch.count++, below = i;
    heights += (wide)height(flight, i) * height(flight, i);
    if (i < base + 3) continue;
    /* How far the stair before lies from the line between its neighbours. */
    wide off = ((wide)height(flight, i) * width(flight, i - 1) -
                (wide)height(flight, i - 1) * width(flight, i)) /
               (width(flight, i) + width(flight, i - 1));
    squares += off * off;
  }
  stretch.lump = (int64_t)(heights / stretch.gain);
  stretch.grain = (int64_t)(3 * squares / stretch.gain);
  stretch.span = GREATER(position(flight, stretch.top) - stretch.from, 1);
  return stretch;
}

static bool is_regular(struct stretch stretch) {
  return (wide)stretch.grain * stretch.count * 16 < stretch.gain;
}

/* The floor at PARTS times a position, on straight lines between the stairs. */
static int64_t floor_at(const struct flight *flight, struct stretch stretch, int64_t at) {
  int64_t before = stretch.from * PARTS;
  for (size_t i = stretch.base + 1; i <= stretch.top; before = position(flight, i++) * PARTS)
    if (position(flight, i) * PARTS > at)
      return flight->rise->stairs[i - 1].bytes +
             (int64_t)((wide)height(flight, i) * not_below_zero(at - before) /
                       GREATER(position(flight, i) * PARTS - before, 1));
  return flight->rise->stairs[stretch.top].bytes;
}

static int64_t gain_in(const struct flight *flight, struct stretch stretch, int part, int parts) {
  int64_t length = stretch.span * (PARTS / parts), from = stretch.from * PARTS + length * part;
  return floor_at(flight, stretch, from + length) - floor_at(flight, stretch, from);
}

/* A few irregular stairs that add little are a buffer that fits the longest input so far. Two or
 * three lumps make no flight, but an array that doubles comes close to that. */
static bool is_even(const struct flight *flight, struct stretch stretch) {
  int half_lumps = is_regular(stretch) && !stretch.noise ? 5 : 7;
  if (stretch.count < FEW_STAIRS || stretch.lump * half_lumps > 2 * stretch.gain ||
      (stretch.count < SOME_STAIRS && !is_regular(stretch) &&
       stretch.gain < flight->bytes[flight->rise->stairs[stretch.base].look]))
    return false;
  for (int third = 0; third < 3; third++)
    if (gain_in(flight, stretch, third, 3) * 12 < stretch.gain) return false;
  return gain_in(flight, stretch, 2, 3) * 3 >= gain_in(flight, stretch, 0, 3);
}

/* Whether the gain is mostly the last tooth of a saw, which has fallen by as much before. */
static bool is_a_tooth(const struct flight *flight, struct stretch stretch) {
  size_t falls = 0, trough = 0;
  for (const uint8_t *look = flight->phase->looks; *look < flight->rise->last; look++)
    if (flight->bytes[*look] - flight->bytes[look[1]] > stretch.gain / 2) falls++, trough = look[1];
  return falls > 1 && flight->work[trough] * 2 > flight->work[flight->rise->last] &&
         flight->bytes[trough] - flight->bytes[flight->rise->stairs[stretch.base].look] <
             stretch.gain / 3;
}

/* The floor of any level that goes up and down rises towards the end. So a rise has to reach new
 * heights, unless it is long and the level was as high only once. Where noise is deep and few looks
 * are stairs, the tips have to rise too, and so has the later half: that is Kendall's test. */
static enum leak_finding judge_noise(const struct flight *flight, struct stretch stretch) {
  const uint8_t *first = flight->phase->looks;
  const int64_t *bytes = flight->bytes, *work = flight->work;
  int64_t high = bytes[flight->rise->stairs[stretch.base].look] + stretch.gain / 2;
  int64_t score = 0, late = 0, ceiling = 0, tips = 0, highs = 0;
  for (const uint8_t *look = first + flight->phase->count; look-- > first;) {
    if (*look > flight->rise->last) continue;
    if (!late || work[*look] >= stretch.from + stretch.span / 2) {
      ceiling = GREATER(ceiling, bytes[*look]);
      for (int64_t on = late++; on; on--) score += COMPARE(bytes[look[on]], bytes[*look]);
    } else if (work[*look] > stretch.from) {
      tips += bytes[*look] > GREATER(bytes[look[1]], ceiling - stretch.gain / 8);
    } else if (work[*look] * 8 >= stretch.from) {
      highs += bytes[*look] > high && bytes[look[1]] <= high;
    }
  }
  if (highs > (stretch.span * 2 >= work[final_look(flight)]) || is_a_tooth(flight, stretch))
    return FINDING_FLAT;
  if (stretch.noise * DUST / 2 < stretch.gain ||
      stretch.count > LESSER((size_t)2 * MANY_STAIRS, flight->phase->count / 2))
    return FINDING_LEAK;
  int64_t variance = late * (late - 1) * (2 * late + 5) / 18;
  if (score <= 0 || score * score < 3 * variance || tips + highs > 1) return FINDING_FLAT;
  return score * score < 7 * variance || highs ? FINDING_UNSURE : FINDING_LEAK;
}

/* Whether a gain is less than two thirds of another, by more than chance. */
static bool is_less(int64_t bytes, int64_t other, int64_t grain) {
  return 3 * bytes < 2 * other &&
         (wide)(other - bytes) * (other - bytes) >= (wide)9 * grain * (bytes + other);
}

/* A cache fills more and more slowly, and a short piece of that looks straight. So a flight that
 * has slowed down must show that it has stopped slowing. Returns the most that may be said. */
static enum leak_finding judge_fading(const struct flight *flight, struct stretch late,
                                      size_t base) {
  struct stretch whole = stretch_from(flight, base);
  whole.top = late.top;
  whole.span = position(flight, whole.top) - whole.from;
  int64_t gains[4], grain = stretch_from(flight, (3 * late.base + late.top) / 4).grain;
  for (int i = 0; i < 4; i++) gains[i] = gain_in(flight, whole, i, 4);
  bool is_sharp = gains[3] >= SHARP * grain;
  if (!is_less(gains[3], gains[1], grain)) {
    if (is_sharp || !is_less(gains[2] + gains[3], gains[0] + gains[1], grain)) return FINDING_LEAK;
  } else if (is_sharp && gain_in(flight, whole, 4, 6) * 9 <= gain_in(flight, whole, 5, 6) * 10) {
    return FINDING_LEAK;
  }
  return gains[0] * 4 > gains[1] * 5 && gains[1] * 4 > gains[2] * 5 && gains[1] * 2 > gains[3] * 3
             ? FINDING_FLAT
             : FINDING_UNSURE;
}

/* What was spent between two looks, less the time in which the process only waited and less its
 * `spared` largest parts. */
static int64_t worked(const struct flight *flight, size_t from, size_t to, enum work_clock clock,
                      int spared) {
  int64_t sum = 0, most = 0;
  for (size_t look = from; look < to; look++) {
    int64_t wall_ns = spent(flight, look, look + 1, WORK_WALL_NS);
    if (flight->phase->kind == BY_WORK &&
        spent(flight, look, look + 1, WORK_CPU_NS) < wall_ns / IDLE_CPU_SHARE &&
        spent(flight, look, look + 1, WORK_ALLOCATED) <
            wall_ns / (1000000000 / IDLE_BYTES_A_SECOND))
      continue;
    sum += spent(flight, look, look + 1, clock);
    most = GREATER(most, spent(flight, look, look + 1, clock));
  }
  return sum - spared * most;
}

/* Whether the work went on after the last stair for longer than the next was to be waited for. The
 * longest wait is left out, since another line may have loaded in it. A stair that is much of the
 * gain lasts longer, as when an array doubles. After a teardown there may be more to do. */
static enum leak_finding judge_lull(const struct flight *flight, struct stretch stretch,
                                    enum work_clock clock, int64_t grace) {
  const struct rise *rise = flight->rise;
  int64_t longest = 0, wait = 0, latest = 0;
  for (size_t i = stretch.base + 2; i <= stretch.top; i++) {
    latest = spent(flight, rise->stairs[i - 1].look, rise->stairs[i].look, clock);
    wait = GREATER(wait, LESSER(latest, longest));
    longest = GREATER(longest, latest);
  }
  size_t top = rise->stairs[stretch.top].look, final = final_look(flight);
  int64_t span =
      spent(flight, rise->stairs[stretch.base + 1].look, top, clock) - longest + 2 * wait;
  wait = GREATER(wait * 3 / 2,
                 (int64_t)((wide)latest * 5 * height(flight, stretch.top) / stretch.gain));
  grace = GREATER(GREATER(grace, wait), span / (flight->phase->kind == BY_WORK ? 4 : 8));
  /* A few calls may allocate much, as when they join what was kept. */
  bool is_few =
      spent(flight, top, final, WORK_CALLS) < spent(flight, rise->start, top, WORK_CALLS) / 4;
  int spared = clock == WORK_ALLOCATED && is_few ? 2 : 0;
  int64_t lull = worked(flight, top, rise->last, clock, spared);
  if (worked(flight, rise->last, final, clock, spared) > GREATER(span / 2, grace))
    return FINDING_FLAT;
  if (lull <= grace) return FINDING_LEAK;
  return !is_regular(stretch) && lull <= 2 * wait ? FINDING_UNSURE : FINDING_FLAT;
}

static enum leak_finding judge_by_rounds(const struct flight *flight, struct stretch stretch) {
  bool lasts = stretch.span * 4 >= flight->work[final_look(flight)];
  /* Chance makes many small rises, so one of those must also be clean. */
  bool is_clean = lasts && flight->phase->kind == BY_STEPS && stretch.noise * 5 <= stretch.gain;
  if (!floor_is_notable(stretch.gain, is_clean ? stretch.span : 0)) return FINDING_FLAT;
  enum leak_finding finding = judge_lull(flight, stretch, phase_clock(flight->phase), 0);
  /* A straight line over many rounds has many stairs, however few of them were looked at. */
  bool is_many =
      stretch.count >= MANY_STAIRS ||
      (stretch.count > FEW_STAIRS && is_regular(stretch) && stretch.span >= 2L * MANY_STAIRS);
  return lasts || is_many ? finding : weaker(finding, FINDING_UNSURE);
}

/* Without rounds, a program shows that it works by computing, by allocating or by staying awake. */
static enum leak_finding judge_by_work(const struct flight *flight, struct stretch stretch) {
  const struct rise *rise = flight->rise;
  const struct looks *looks = flight->phase->all;
  /* The last trifle may be seen only at the end, long after it was gained. */
  if (rise->stairs[stretch.top].look == final_look(flight) &&
      height(flight, stretch.top) < stretch.gain / 8)
    stretch.top--;
  size_t start = rise->start, top = rise->stairs[stretch.top].look;
  int64_t rise_ns = looks->own_ns[top] - looks->own_ns[start], pause_ns = 0;
  for (size_t look = start; look < top; look++)
    pause_ns = GREATER(pause_ns, looks->own_ns[look + 1] - looks->own_ns[look]);
  bool is_large = stretch.gain >= LARGE_BYTES;
  bool is_brief = rise_ns - pause_ns < MIN_RISE_NS && !(is_large && looks->at[top].on[WORK_STEPS]);
  bool is_many = stretch.count >= SOME_STAIRS;
  int64_t long_ns = GREATER(spent(flight, start, top, WORK_WALL_NS), MIN_RISE_NS);
  bool then_waited = spent(flight, top, final_look(flight), WORK_WALL_NS) > long_ns;
  if (stretch.gain < MIN_BYTES || worked(flight, top, rise->last, WORK_WALL_NS, 1) > long_ns ||
      (is_brief && (then_waited || !is_many)))
    return FINDING_FLAT;
  enum leak_finding finding =
      weaker(judge_lull(flight, stretch, WORK_CPU_NS, CHORES_CPU_NS / (is_brief ? 25 : 1)),
             judge_lull(flight, stretch, WORK_ALLOCATED, 0));
  /* A server that has loaded its data waits too. Loading does not pause, and keeps much. */
  bool may_be_loaded = then_waited && spent(flight, start, top, WORK_CPU_NS) * 2 > rise_ns &&
                       spent(flight, start, top, WORK_ALLOCATED) < 2 * stretch.gain;
  if (is_brief || !is_many)
    return is_large || !is_brief ? weaker(finding, FINDING_UNSURE) : FINDING_FLAT;
  return may_be_loaded ? weaker(finding, FINDING_UNSURE) : finding;
}

/* A warm-up at the foot of the stairs is far steeper than any of their later half. Without rounds,
 * what other lines loaded shows only in the time, since loading does not pause. */
static size_t skip_warm_up(struct flight flight, struct stretch stretch) {
  size_t foot = stretch.base, steepest = stretch.top, half = stretch.top - 1;
  while (half > foot + 2 && position(&flight, half - 1) > stretch.from + stretch.span / 2) half--;
  if (flight.phase->kind == BY_WORK && flight.rise->is_mixed)
    flight.work = flight.phase->all->own_ns;
  for (; half < stretch.top; half++)
    if (is_steeper(&flight, half, steepest, 1)) steepest = half;
  while (foot + FEW_STAIRS < stretch.top && is_steeper(&flight, foot + 2, steepest, 2)) foot++;
  return foot + (foot > stretch.base);
}

static void start_above(const struct flight *flight, size_t base) {
  size_t at = flight->phase->count - 1;
  while (flight->phase->looks[at] >= flight->rise->stairs[base + 1].look) at--;
  flight->rise->start = flight->phase->looks[at];
}

/* Takes the longest stretch that passes. */
static enum leak_finding judge_flight(const struct flight *flight) {
  struct rise *rise = flight->rise;
  find_stairs(flight);
  if (rise->stair_count <= FEW_STAIRS) return FINDING_FLAT;
  cut_out_jump(flight);
  for (size_t base = 0; base + FEW_STAIRS < rise->stair_count; base++) {
    struct stretch stretch = stretch_from(flight, base);
    enum leak_finding most = is_even(flight, stretch) ? judge_noise(flight, stretch) : FINDING_FLAT;
    if (!most) continue;
    start_above(flight, base);
    enum leak_finding finding = flight->phase->kind == BY_WORK ? judge_by_work(flight, stretch)
                                                               : judge_by_rounds(flight, stretch);
    if (!finding) base = stretch.top - 1; /* no part of it would pass either */
    if (!finding) continue;
    finding = weaker(weaker(finding, most), judge_fading(flight, stretch, 0));
    /* Something else may have risen before, and then the stretch may fade by itself. */
    for (size_t from = base; from + MANY_STAIRS <= stretch.top; from++)
      if (3 * (position(flight, from) - stretch.from) <= stretch.span &&
          !judge_fading(flight, stretch, from))
        finding = weaker(finding, FINDING_UNSURE);
    start_above(flight, base = skip_warm_up(*flight, stretch));
    rise->bytes = rise->stairs[rise->stair_count - 1].bytes - rise->stairs[base].bytes;
    rise->stair_count -= base + 1;
    for (size_t i = 0; i < rise->stair_count; i++) rise->stairs[i] = rise->stairs[base + 1 + i];
    return finding == FINDING_UNSURE && rise->bytes < MIN_BYTES ? FINDING_FLAT : finding;
  }
  return FINDING_FLAT;
}

/* The top of a final descent, such as the teardown of main's locals. */
static size_t before_teardown(const struct run_phase *phase, const int64_t *bytes) {
  size_t final = phase->looks[phase->count - 1], top = final;
  int64_t highest = 0, lowest = floor_between(bytes, *phase->looks, top);
  for (size_t at = 0; at < phase->count; at++) highest = GREATER(highest, bytes[phase->looks[at]]);
  int64_t dust = (highest - lowest) / DUST;
  for (size_t at = phase->count; at-- && bytes[phase->looks[at]] >= bytes[top] - dust;)
    if (bytes[phase->looks[at]] > bytes[top] + dust / 4) top = phase->looks[at];
  if (bytes[top] - bytes[final] <= 4 * dust) return final;
  /* The highest point of a plateau is not where it ends. */
  size_t at = phase->count - 1;
  while (bytes[phase->looks[at]] < bytes[top] - dust) at--;
  return phase->looks[at];
}

bool floor_is_notable(int64_t bytes, int64_t rounds) {
  return bytes >= MIN_BYTES || (rounds && bytes / MIN_BYTES_A_STEP >= rounds);
}

/* Without rounds, a leak pauses while other lines load, so that is no work. */
static void count_work(const struct flight *flight, enum work_clock clock, int64_t *work) {
  size_t look = *flight->phase->looks;
  for (work[look] = 0; look < final_look(flight); look++) {
    bool is_pause = flight->phase->kind == BY_WORK &&
                    flight->bytes[look + 1] == flight->bytes[look] &&
                    spent(flight, look, look + 1, WORK_CLIMB) >
                        spent(flight, look, look + 1, WORK_ALLOCATED) / 4 * 3;
    work[look + 1] = work[look] + (is_pause ? 0 : spent(flight, look, look + 1, clock));
  }
}

/* Returns the weight of the finding. Any leak counts for more than any doubt. */
static int64_t attempt(struct flight flight, enum work_clock clock, size_t last) {
  int64_t work[MAX_LOOKS];
  count_work(&flight, clock, work);
  flight.work = work;
  struct rise *rise = flight.rise;
  rise->last = last;
  rise->finding = judge_flight(&flight);
  return rise->finding == FINDING_LEAK ? MAX_LEVEL_BYTES + rise->bytes : rise->finding;
}

/* A leak is even on one clock at least: which one depends on what else the program does. The wall
 * clock is not asked, since a busy machine bends it. */
void floor_judge(const struct run_phase *phase, const int64_t *bytes, struct rise *rise) {
  rise->finding = FINDING_FLAT;
  if (!phase->count) return;
  struct flight flight = {phase, bytes, .rise = rise};
  enum work_clock clocks[] = {phase_clock(phase), WORK_CPU_NS}, best_clock = *clocks;
  size_t ends[] = {final_look(&flight), before_teardown(phase, bytes)}, best_end = *ends;
  size_t clock_count = phase->kind == BY_WORK ? 2 : 1, end_count = ends[0] == ends[1] ? 1 : 2;
  int64_t most = 0;
  for (size_t clock = 0; clock < clock_count; clock++) {
    for (size_t end = 0; end < end_count; end++) {
      int64_t weight = attempt(flight, clocks[clock], ends[end]);
      if (weight > most) most = weight, best_clock = clocks[clock], best_end = ends[end];
    }
  }
  if (most) attempt(flight, best_clock, best_end);
}
