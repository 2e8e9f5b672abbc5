/* Small blocks are counted exactly only as the rest of their row, and samples say which lines made
 * them. A line whose samples show that it loaded, filled a cache or swung is set aside: while it
 * was busy, the other lines are known only by their samples, and at all other times exactly. That
 * gives one series, which is judged like any line. */
#include "features/growth/analyse.h"

enum {
  TELLING_SAMPLES = 4, /* with fewer, a line's samples say nothing of it */
  DUE_SAMPLES = 8,     /* a leak that should have had this many more has stopped */
  AMPLE_SAMPLES = 32,  /* with more, its own verdict stands */
};

/* The rest of one row, or all those of a space that have not been found to leak. */
struct rests {
  struct judging *judging;
  const struct report_space *space;
  const struct report_op *only;
  const bool *is_taken; /* by op */
  struct group exact;
  /* Their samples: of lines that may leak, of those that do by themselves, and of all others. */
  struct group open, leaking, others;
  struct group suspect;                             /* of the open line that has kept most */
  struct groups placed;                             /* of each open line that has a place */
  const struct group *largest;                      /* of the lines that leak */
  bool has_risen[MAX_LOOKS], has_fallen[MAX_LOOKS]; /* any other line, by look of the phase */
};

/* What one sample stands for. */
static int64_t window_of(const struct rests *rests) {
  return rests->space->sites ? LESSER(rests->space->sites->window_bytes, MAX_LEVEL_BYTES) : 0;
}

/* Whether samples that are too few for a verdict may be those of a leak: they are mostly kept, and
 * too few were due since the last. Sets `rise` to the stretch in which they came. */
static bool may_leak(const struct rests *rests, const int64_t *bytes, struct rise *rise) {
  const struct run_phase *phase = &rests->judging->phase;
  const struct work *at = phase->all->at;
  size_t first = 0, top = 0, final = phase->looks[phase->count - 1];
  int64_t fallen = 0, fallen_by_top = 0, window = window_of(rests);
  for (const uint8_t *look = phase->looks; *look < final; look++) {
    fallen += not_below_zero(bytes[*look] - bytes[look[1]]);
    if (bytes[look[1]] <= bytes[*look]) continue;
    if (!rise->stair_count++) first = *look;
    top = look[1];
    fallen_by_top = fallen;
  }
  rise->start = first;
  rise->bytes = bytes[top] - bytes[first];
  enum work_clock clocks[] = {phase_clock(phase), WORK_CPU_NS};
  bool may_go_on = false;
  for (size_t i = 0; i < (phase->kind == BY_WORK ? 2 : 1); i++) {
    double wait = report_ratio(at[final].on[clocks[i]] - at[top].on[clocks[i]],
                               GREATER(at[top].on[clocks[i]] - at[first].on[clocks[i]], 1));
    may_go_on |= wait * (double)rise->bytes < (double)(DUE_SAMPLES * window);
  }
  return may_go_on && rise->bytes > 2 * fallen_by_top && rise->bytes < AMPLE_SAMPLES * window;
}

static struct group samples_in(const struct rests *rests, const struct group *line) {
  struct group in = {0};
  for (const struct report_part **at = line->parts; at < line->parts + line->count; at++)
    if (site_is_sampled((*at)->site) &&
        (rests->only ? (*at)->op == rests->only : !rests->is_taken[(*at)->op - rests->space->ops]))
      growth_add_parts(rests->judging, &in, at, 1);
  return in;
}

static void sort_samples(struct rests *rests) {
  struct judging *judging = rests->judging;
  const uint8_t *looks = judging->phase.looks;
  EACH_LINE(line, judging, rests->space) {
    struct group in =
        line->rise.finding == FINDING_LEAK ? samples_in(rests, line) : (struct group){0};
    if (!in.count || !growth_gained(in.bytes, &line->rise)) continue;
    growth_add_parts(judging, &rests->leaking, in.parts, in.count);
    if (!rests->largest || line->rise.bytes > rests->largest->rise.bytes) rests->largest = line;
  }
  EACH_LINE(line, judging, rests->space) {
    struct group in = samples_in(rests, line);
    if (!in.count) continue;
    /* Beside a line that leaks, one without a verdict counts only if it is trifling. */
    bool is_own = !((*in.parts)->site & SITE_IMPORT);
    bool is_suspect = is_own && !rests->largest && may_leak(rests, in.bytes, &in.rise);
    bool is_open = line->rise.finding > (rests->largest ? FINDING_UNSURE : FINDING_FLAT) ||
                   is_suspect ||
                   (is_own && growth_highest(in.bytes) < TELLING_SAMPLES * window_of(rests));
    if (is_suspect && in.rise.stair_count > 1 && in.rise.bytes > rests->suspect.rise.bytes &&
        (line->rise.finding || growth_count_moves(judging, in.bytes, -1, 0) < 2))
      rests->suspect = in;
    growth_add_parts(judging, is_open ? &rests->open : &rests->others, in.parts, in.count);
    for (size_t i = 1; i < judging->phase.count; i++) {
      int64_t change = in.bytes[looks[i]] - in.bytes[looks[i - 1]];
      rests->has_risen[i] |= !is_open && change > 0;
      rests->has_fallen[i] |= !is_open && change < 0;
    }
    if (is_open && (*in.parts)->place)
      *ARENA_APPEND(judging->analysis->arena, rests->placed.items, rests->placed.count) = in;
  }
}

/* An import makes a little in many rows, too little for each to have samples of it. */
static void note_imports(struct rests *rests) {
  const struct run_phase *phase = &rests->judging->phase;
  const struct groups *lines = &rests->judging->lines;
  for (size_t at = 0; at < lines->count && phase->kind == BY_WORK; at++) {
    const int64_t *bytes = lines->items[at].bytes;
    for (size_t i = 1; i < phase->count && (*lines->items[at].parts)->site & SITE_IMPORT; i++)
      rests->has_risen[i] |= bytes[phase->looks[i]] > bytes[phase->looks[i - 1]];
  }
}

/* A line is busy between two of its samples too, unless the rests gained more there than it could
 * have made unseen. No part of the rests holds more than all of them. */
static struct group without_others(const struct rests *rests) {
  const struct run_phase *phase = &rests->judging->phase;
  const int64_t *exact = rests->exact.bytes, *open = rests->open.bytes;
  struct group series = rests->exact;
  int64_t level = exact[*phase->looks], lowest = 0, unseen = TELLING_SAMPLES * window_of(rests);
  for (size_t i = 1, busy = 0; i < phase->count; i++) {
    size_t next = i, look = phase->looks[i], before = phase->looks[i - 1];
    while (next < phase->count && !rests->has_risen[next]) next++;
    if (rests->has_risen[i] || rests->has_fallen[i]) busy = i;
    bool is_busy =
        busy == i || (busy && next < phase->count &&
                      exact[phase->looks[next - 1]] - exact[phase->looks[busy]] < unseen);
    const int64_t *known = is_busy ? open : exact;
    level += known[look] - known[before];
    series.estimated_bytes += is_busy ? not_below_zero(open[look] - open[before]) : 0;
    lowest = LESSER(lowest, level);
    for (size_t at = before + 1; at <= look; at++) series.bytes[at] = level;
  }
  for (size_t at = 0; at < MAX_LOOKS; at++)
    series.bytes[at] = LESSER(series.bytes[at] - lowest, exact[at]);
  series.rise.is_mixed = !rests->largest;
  return series;
}

/* Lines that were set aside cannot hide a leak of which they made less than half. */
static enum leak_finding judge_with_others(struct rests *rests) {
  const struct rise *rise = &rests->exact.rise;
  rests->exact.rise.is_mixed = true;
  if (rests->largest || !growth_judge(rests->judging, &rests->exact)) return FINDING_FLAT;
  int64_t own = growth_gained(rests->exact.bytes, rise) - growth_gained(rests->others.bytes, rise);
  return 2 * own > rise->bytes ? rise->finding : FINDING_FLAT;
}

/* A few samples prove no leak, and only exact bytes rule it out. Those say nothing while other
 * lines move, or where samples stood in for them in `series`. */
static bool hides_suspect(const struct rests *rests, const struct group *series) {
  const struct group *suspect = &rests->suspect;
  int64_t beside[MAX_LOOKS];
  for (size_t i = 0; i < MAX_LOOKS; i++) {
    size_t at = GREATER(i, suspect->rise.start);
    beside[i] = rests->open.bytes[at] + rests->others.bytes[at] - suspect->bytes[at];
  }
  return floor_is_notable(suspect->rise.bytes, 0) &&
         (growth_count_moves(rests->judging, beside, 1, 0) >= MIN_LOOKS ||
          2 * series->estimated_bytes > suspect->rise.bytes);
}

/* The open line whose samples stayed longest above their floor at the start of the rise. */
static const struct report_place *likeliest_place(const struct rests *rests,
                                                  const struct rise *rise) {
  const struct report_place *place = NULL;
  int64_t most = 0;
  for (size_t i = 0; i < rests->placed.count; i++) {
    const struct group *line = &rests->placed.items[i];
    int64_t kept = line->bytes[rise->last] / MAX_LOOKS;
    for (size_t at = rise->start; at <= rise->last; at++)
      kept += floor_between(line->bytes, at, rise->last) -
              floor_between(line->bytes, rise->start, rise->last);
    if (kept > most) most = kept, place = (*line->parts)->place;
  }
  return place;
}

/* Returns whether they leak. */
static bool judge_rests(struct rests *rests) {
  struct judging *judging = rests->judging;
  sort_samples(rests);
  note_imports(rests);
  struct group series = without_others(rests);
  const struct rise *rise = &series.rise;
  struct leak_share like = {.is_small_blocks = true, .climbs = rests->only};
  if (growth_judge(judging, &series) < judge_with_others(rests)) series = rests->exact;
  if (rise->finding == FINDING_LEAK) {
    like.gain = growth_measure(judging, &series);
  } else if (rests->largest) {
    rise = &rests->largest->rise;
    like.gain =
        growth_scale(growth_measure(judging, rests->largest), growth_gained(series.bytes, rise));
    if (like.gain.bytes < growth_gained(rests->leaking.bytes, rise) / 3) return false;
  } else if (rise->finding) {
    growth_add_doubt(judging, rests->space->name, rise);
  } else if (hides_suspect(rests, &series)) {
    growth_add_doubt(judging, rests->space->name, &rests->suspect.rise);
  }
  if (like.gain.bytes <= 0) return false;
  int64_t error = report_sampling_error(rests->space->sites, series.estimated_bytes);
  like.is_rough = 2 * error > like.gain.bytes / 20;
  if (!rests->largest) like.place = likeliest_place(rests, rise);
  bool has_samples = rests->only && growth_survived(rests->open.bytes, rise);
  const struct group *among = has_samples ? &rests->open : &rests->exact;
  growth_share_out(judging, rests->largest ? &rests->leaking : among, rise, like);
  return true;
}

void growth_judge_rests(struct judging *judging, const struct report_space *space) {
  bool *is_taken = ARENA_NEW(judging->analysis->arena, bool, space->op_count);
  struct rests left = {judging, space, NULL, is_taken};
  for (size_t i = 0; i < judging->history->part_count; i++) {
    const struct report_part *part = &judging->history->parts[i];
    if (part->space != space || part->site || (part->op && part->op->startup)) continue;
    struct rests row = {judging, space, part->op};
    growth_add_parts(judging, &row.exact, &part, 1);
    if (part->op && judge_rests(&row)) {
      is_taken[part->op - space->ops] = true;
    } else {
      growth_add_parts(judging, &left.exact, &part, 1);
    }
  }
  judge_rests(&left);
}
