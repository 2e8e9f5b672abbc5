/* Finds the parts of each space that leak.
 *
 * Each line is judged by its own floor, so nothing that another line loads, fills or flushes can
 * hide a leak or pass for one. Large blocks are counted by line exactly. Small blocks are sampled:
 * their size comes from the exact rest of their row, and the samples say which lines made them.
 * What is left is judged together, for a leak that is spread thinly over many rows. */
#include "features/growth/analyse.h"

#include "features/job/analyse.h"
#include "report/model/engine.h"

enum {
  MIN_RUN_NS = 1000000000,     /* to call a program without steps free of leaks */
  MIN_SAMPLED_BYTES = 2 << 20, /* a few samples make stairs by chance */
  TELLING_SAMPLES = 4,         /* with fewer, a line's samples say nothing of its size */
  MIN_FAINT_STAIRS = 10,
  MIN_BATCHES = 3, /* to tell what a model keeps from what one pass needs */
};

static int64_t survived(const int64_t *bytes, const struct rise *rise) {
  return floor_survivors(bytes, rise->start, rise->last);
}

/* A model that is being built, or is on its way through one pass, rises as evenly as a leak. */
static bool is_one_pass(const struct judging *judging, const struct group *group) {
  const struct work *at = judging->history->looks.at;
  int64_t in_model = 0;
  for (size_t i = 0; i < group->count; i++)
    if (growth_innermost_tag(group->parts[i], TAG_LAYER) ||
        growth_innermost_tag(group->parts[i], TAG_AUTOGRAD))
      in_model += growth_gained(group->parts[i]->bytes, &group->rise);
  return in_model * 2 > group->rise.bytes &&
         at[group->rise.last].on[WORK_BATCHES] - at[group->rise.start].on[WORK_BATCHES] <
             MIN_BATCHES;
}

static bool is_one_stack(const struct report_part *a, const struct report_part *b) {
  return a->site >> SITE_ROW_BITS == b->site >> SITE_ROW_BITS;
}

/* A loop comes back to the same stack. One call that builds its result goes through many. */
static bool is_one_call(const struct group *line) {
  size_t rises = 0;
  for (size_t i = 0; i < line->count && rises < MIN_LOOKS; i++) {
    const struct report_part *part = line->parts[i];
    if (i && !is_one_stack(part, line->parts[i - 1])) rises = 0;
    for (size_t at = line->rise.start; at < line->rise.last; at++)
      rises += part->bytes[at + 1] > part->bytes[at];
  }
  return rises < MIN_LOOKS;
}

static size_t count_falls(const struct judging *judging, const int64_t *bytes, int64_t by) {
  const struct run_phase *phase = &judging->phase;
  size_t falls = 0;
  for (size_t i = 1; i < phase->count; i++)
    falls += bytes[phase->looks[i - 1]] - bytes[phase->looks[i]] > by;
  return falls;
}

/* A line that replaces its small blocks gets new samples, and its estimate wanders. */
static bool is_within_error(const struct judging *judging, const struct group *line) {
  const struct rise *rise = &line->rise;
  const struct report_part *part = *line->parts;
  int64_t late =
      rise->stairs[rise->stair_count - 1].bytes - rise->stairs[rise->stair_count / 2].bytes;
  return site_is_sampled(part->site) && count_falls(judging, line->bytes, 0) > 1 &&
         late < 2 * report_sampling_error(part->space->sites, line->bytes[rise->last]);
}

static enum leak_finding judge(const struct judging *judging, struct group *group) {
  group->rise.finding = FINDING_FLAT;
  if (!group->count || (*group->parts)->site & SITE_IMPORT) return FINDING_FLAT;
  group->rise.is_mixed = !(*group->parts)->place;
  floor_judge(&judging->phase, group->bytes, &group->rise);
  const struct report_part *part = *group->parts;
  bool is_estimate =
      site_is_sampled(part->site) || (part->space && part->space->kind == SPACE_SAMPLED);
  /* Many parts together make a few small stairs by chance. */
  bool is_faint = group->count > 1 && !floor_is_notable(group->rise.bytes, 0) &&
                  group->rise.stair_count < MIN_FAINT_STAIRS;
  if (group->rise.finding && (is_faint || is_within_error(judging, group) ||
                              (is_estimate && group->rise.bytes < MIN_SAMPLED_BYTES) ||
                              (judging->phase.kind == BY_WORK && is_one_pass(judging, group))))
    group->rise.finding = FINDING_FLAT;
  return group->rise.finding;
}

/* A block goes without its stack when walking stacks has taken too long. So the blocks of a row
 * that have none take in any line of that row which makes their leak that much longer. */
static void take_in_lines(struct judging *judging, struct group *bare) {
  const struct report_part *first = *bare->parts;
  for (size_t i = 0; i < judging->lines.count && bare->bytes[judging->history->looks.count - 2];
       i++) {
    struct group *line = &judging->lines.items[i], both = {0};
    const struct report_part *part = *line->parts;
    if ((line->rise.finding && !floor_between(bare->bytes, line->rise.last - 1, line->rise.last)) ||
        part->kind != first->kind || site_without_stacks(part->site) != first->site ||
        part->site & SITE_IMPORT)
      continue;
    for (size_t at = 0; at < line->count + bare->count; at++)
      growth_add_to_group(judging->analysis->arena, &both,
                          at < bare->count ? bare->parts[at] : line->parts[at - bare->count]);
    if (judge(judging, &both) != FINDING_LEAK || !survived(line->bytes, &both.rise) ||
        both.rise.bytes <
            (bare->rise.finding ? bare->rise.bytes : 0) + survived(line->bytes, &both.rise) / 2)
      continue;
    *bare = both;
    *line = judging->lines.items[--judging->lines.count];
    i--;
  }
}

/* One line may serve many callers, as a helper does. A stack that leaks by itself is parted from
 * the others, unless they are samples: those are too few to part while the whole line leaks. */
static void judge_line(struct judging *judging, const struct group *line) {
  struct arena *arena = judging->analysis->arena;
  const struct report_part *first = *line->parts;
  struct group others = *line;
  bool is_sampled = site_is_sampled(first->site);
  bool is_whole = !first->place || is_one_stack(first, line->parts[line->count - 1]) ||
                  (is_sampled && judge(judging, &others) == FINDING_LEAK);
  if (!is_whole) others = (struct group){0};
  for (size_t at = 0, end = 0; !is_whole && at < line->count; at = end) {
    struct group stack = {0};
    while (end < line->count && is_one_stack(line->parts[at], line->parts[end]))
      growth_add_to_group(arena, &stack, line->parts[end++]);
    if (judge(judging, &stack) == FINDING_LEAK) {
      *ARENA_APPEND(arena, judging->lines.items, judging->lines.count) = stack;
    } else {
      while (at < end) growth_add_to_group(arena, &others, line->parts[at++]);
    }
  }
  if (!others.count) return;
  if (judge(judging, &others) && judging->phase.kind == BY_WORK && !is_sampled &&
      is_one_call(&others))
    others.rise.finding = FINDING_FLAT;
  if (first->site == site_row(first->site)) take_in_lines(judging, &others);
  *ARENA_APPEND(arena, judging->lines.items, judging->lines.count) = others;
}

/* The samples that lie in some rests. `leaking` are those of the lines that leak by themselves. */
struct samples {
  struct group all, leaking;
  const struct group *largest; /* of those lines */
  size_t start;                /* of the earliest */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first argument */
#define EACH_LINE(line, judging, in)                                           \
  for (struct group *line = (judging)->lines.items;                            \
       line && line < (judging)->lines.items + (judging)->lines.count; line++) \
    if ((*line->parts)->space == (in))
/* NOLINTEND(bugprone-macro-parentheses) */

/* One space in one phase. */
struct search {
  struct judging *judging;
  const struct report_space *space;
  int64_t window_bytes;         /* what a sample stands for */
  bool *is_taken;               /* by op: the rest of its row has been found to leak */
  const struct report_op *only; /* the row whose rest is being judged; NULL for all that are left */
};

static bool is_in_rests(const struct search *search, const struct report_part *part) {
  return site_is_sampled(part->site) &&
         (search->only ? part->op == search->only
                       : !search->is_taken[part->op - search->space->ops]);
}

static struct samples find_samples(const struct search *search) {
  struct arena *arena = search->judging->analysis->arena;
  struct samples samples = {.start = MAX_LOOKS};
  EACH_LINE(line, search->judging, search->space) {
    for (size_t i = 0; i < line->count; i++) {
      const struct report_part *part = line->parts[i];
      if (!is_in_rests(search, part) || part->site & SITE_IMPORT) continue;
      growth_add_to_group(arena, &samples.all, part);
      if (line->rise.finding != FINDING_LEAK || !growth_gained(part->bytes, &line->rise)) continue;
      growth_add_to_group(arena, &samples.leaking, part);
      samples.start = LESSER(samples.start, line->rise.start);
      if (!samples.largest || line->rise.bytes > samples.largest->rise.bytes)
        samples.largest = line;
    }
  }
  return samples;
}

/* What the lines that do not leak have added to the rests during a rise, as far as their samples
 * tell, and the bytes that those samples stand for: the variance of the sum goes by them. */
struct others {
  int64_t gain, sampled_bytes;
  bool
      has_old_line; /* one of those left out gained less than it had, as the tail of a cache does */
};

/* The first look of a rise by which half of its work was done. */
static size_t halfway(const struct judging *judging, const struct rise *rise) {
  const struct work *at = judging->history->looks.at;
  enum work_clock clock = growth_clock(judging);
  size_t look = rise->start;
  while (2 * at[look].on[clock] < at[rise->start].on[clock] + at[rise->last].on[clock]) look++;
  return look;
}

/* With `doubts`, a line is left out if it gains to the end but has too few samples for a verdict.
 */
static struct others find_others(const struct search *search, const struct rise *rise, size_t from,
                                 bool doubts) {
  struct others others = {0};
  size_t middle = halfway(search->judging, rise);
  EACH_LINE(line, search->judging, search->space) {
    struct group in = {0};
    for (size_t i = 0; i < line->count && line->rise.finding != FINDING_LEAK; i++)
      if (is_in_rests(search, line->parts[i]))
        growth_add_to_group(search->judging->analysis->arena, &in, line->parts[i]);
    int64_t first = in.bytes[from], last = in.bytes[rise->last], late = last - in.bytes[middle];
    int64_t samples = GREATER(first, last) / GREATER(search->window_bytes, 1);
    bool is_open =
        line->rise.finding || last - first < MIN_SAMPLED_BYTES ||
        samples < (count_falls(search->judging, in.bytes, 0) < 2 ? 16 : 5) * TELLING_SAMPLES;
    bool may_leak =
        doubts && is_open && first < in.bytes[middle] && late > 0 &&
        2 * late + 3 * report_sampling_error(search->space->sites, last - first) > last - first;
    others.has_old_line |= may_leak && samples >= TELLING_SAMPLES && first > last - first;
    if (first == last ||
        (!((*line->parts)->site & SITE_IMPORT) && (samples < TELLING_SAMPLES || may_leak)))
      continue;
    others.gain += last - first;
    others.sampled_bytes += first + last;
  }
  return others;
}

/* The line whose blocks survive most. Without any that do, a row may still have only one line. */
static const struct report_place *likeliest_line(const struct search *search,
                                                 const struct rise *rise) {
  const struct report_place *place = NULL;
  int64_t most = 0;
  EACH_LINE(line, search->judging, search->space) {
    int64_t bytes = 0;
    for (size_t i = 0; i < line->count; i++)
      if (is_in_rests(search, line->parts[i]))
        bytes +=
            growth_gained(line->parts[i]->bytes, rise) / 8 + survived(line->parts[i]->bytes, rise);
    if (bytes > most && (*line->parts)->place) most = bytes, place = (*line->parts)->place;
  }
  return place;
}

/* A leak is under way for a while before its first sample. It began where the rests began to climb
 * at about its pace. */
static size_t before_first_sample(const struct search *search, const struct group *rests,
                                  size_t sampled) {
  const struct work *at = search->judging->history->looks.at;
  const int64_t *bytes = rests->bytes;
  enum work_clock clock = growth_clock(search->judging);
  size_t start = sampled, last = rests->rise.last;
  double pace = report_ratio(bytes[last] - bytes[start], at[last].on[clock] - at[start].on[clock]);
  for (; start > search->judging->phase.looks[0]; start--) {
    int64_t gain = bytes[start] - bytes[start - 1];
    double due = pace * (double)(at[start].on[clock] - at[start - 1].on[clock]);
    if ((double)gain > 2 * due || (double)gain < due / 2 ||
        bytes[sampled] - bytes[start - 1] > TELLING_SAMPLES * search->window_bytes)
      break;
  }
  return start;
}

/* The samples say when the leak began. Its size is what the rests gained since, less what other
 * lines did. That and the samples' own estimate are weighed by how exact each is. */
static struct gain measure_by_samples(const struct search *search, const struct samples *samples,
                                      struct group *rests, bool *is_rough) {
  struct rise *rise = &rests->rise;
  *rise = samples->largest->rise;
  /* The rests must bear the samples out in the later half. */
  rise->start = rise->stairs[rise->stair_count / 2].look;
  struct others late = find_others(search, rise, rise->start, false);
  if (rests->bytes[rise->last] - rests->bytes[rise->start] - late.gain +
          2 * report_sampling_error(search->space->sites, late.sampled_bytes) <
      growth_gained(samples->leaking.bytes, rise) / 3)
    return (struct gain){0};
  rise->start = before_first_sample(search, rests, samples->start);
  struct others others = find_others(search, rise, rise->start, false);
  int64_t estimate = growth_gained(samples->leaking.bytes, rise);
  int64_t error = 3 * report_sampling_error(search->space->sites, estimate);
  int64_t exact = rests->bytes[rise->last] - rests->bytes[rise->start] - others.gain;
  int64_t off = LESSER(GREATER(exact - estimate, -error), error);
  *is_rough =
      report_sampling_error(search->space->sites, LESSER(estimate, others.sampled_bytes)) * 40 >
      estimate;
  if (others.sampled_bytes || off != exact - estimate)
    return growth_scale(
        growth_measure(search->judging, samples->largest),
        estimate +
            (int64_t)((double)off * report_ratio(estimate, estimate + others.sampled_bytes)));
  for (struct stair *at = rise->stairs; at < rise->stairs + rise->stair_count; at++)
    at->bytes = floor_between(rests->bytes, at->look, rise->last);
  rise->bytes = exact;
  return growth_measure(search->judging, rests);
}

/* Returns whether the rests leak. */
static bool judge_rests(const struct search *search, struct group *rests) {
  struct judging *judging = search->judging;
  struct samples samples = find_samples(search);
  struct leak_share like = {.is_small_blocks = true, .climbs = search->only};
  const struct rise *rise = &rests->rise;
  struct others others = {0};
  if (judge(judging, rests)) {
    size_t from = rise->start; /* the rise counts from its floor, which may follow a tooth */
    if (rests->bytes[from] > rise->stairs->bytes) from = rise->stairs->look;
    others = find_others(search, rise, from, true);
  }
  bool is_plain =
      judging->phase.kind != BY_WORK && rise->finding == FINDING_LEAK && !others.sampled_bytes;
  if (samples.largest && !is_plain) {
    like.gain = measure_by_samples(search, &samples, rests, &like.is_rough);
    /* Lines that load or fill one after another rise as evenly as a leak. */
  } else if (rise->finding && others.gain < rise->bytes / 2 &&
             rise->bytes > 3 * report_sampling_error(search->space->sites, others.sampled_bytes) +
                               others.gain) {
    if (rise->finding == FINDING_UNSURE) growth_add_doubt(judging, search->space->name, rise);
    if (rise->finding == FINDING_LEAK) like.gain = growth_measure(judging, rests);
    if (others.gain > 0 && like.gain.bytes)
      like.gain = growth_scale(like.gain, like.gain.bytes - others.gain);
    if (!samples.largest) like.place = likeliest_line(search, rise);
  }
  if (like.gain.bytes <= 0) return false;
  bool has_samples = search->only && survived(samples.all.bytes, rise);
  growth_share_out(judging,
                   samples.largest ? &samples.leaking
                   : has_samples   ? &samples.all
                                   : rests,
                   rise, like);
  return true;
}

/* What other lines loaded first, imports above all, may dwarf a leak that has too few samples for a
 * verdict. So the rests are judged once more, from the look at which those lines came to rest. */
static bool judge_rests_after_loading(const struct search *search, const struct group *rests) {
  const struct run_phase *phase = &search->judging->phase;
  struct group later = *rests;
  struct rise rise = {.start = phase->looks[0], .last = phase->looks[0]};
  for (size_t at = rise.start; at <= phase->looks[phase->count - 1]; at++)
    if (rests->bytes[at] > rests->bytes[rise.last]) rise.last = at;
  for (; rise.start + MIN_FAINT_STAIRS < rise.last; rise.start++) {
    int64_t gain = rests->bytes[rise.last] - rests->bytes[rise.start];
    if (!floor_is_notable(gain, 0)) break;
    struct others others = find_others(search, &rise, rise.start, true);
    if (others.has_old_line) continue;
    if (others.gain + report_sampling_error(search->space->sites, others.sampled_bytes) > gain / 16)
      continue;
    for (size_t at = 0; at < rise.start; at++) later.bytes[at] = rests->bytes[rise.start];
    return rise.start > phase->looks[0] && judge_rests(search, &later);
  }
  return false;
}

static void judge_exact(struct judging *judging, struct group *group) {
  if (group->rise.finding == FINDING_UNSURE)
    growth_add_doubt(judging, (*group->parts)->space->name, &group->rise);
  if (group->rise.finding == FINDING_LEAK)
    growth_share_out(judging, group, &group->rise,
                     (struct leak_share){.gain = growth_measure(judging, group)});
}

/* A growing buffer may move from line to line, and requests may each have a tag of their own. Lines
 * that keep what they have made are left out: one after another they would look like a leak. */
static void judge_left_over(struct judging *judging, const struct report_space *space) {
  struct group left = {0};
  EACH_LINE(line, judging, space) {
    const struct report_part *part = *line->parts;
    if (line->rise.finding || part->site & (SITE_SAMPLED | SITE_IMPORT) ||
        (part->place && count_falls(judging, line->bytes, 0) < 2))
      continue;
    for (size_t i = 0; i < line->count; i++)
      growth_add_to_group(judging->analysis->arena, &left, line->parts[i]);
  }
  if (judge(judging, &left) == FINDING_LEAK && left.rise.stair_count >= MIN_FAINT_STAIRS &&
      count_falls(judging, left.bytes, left.rise.bytes / 16) < 2)
    judge_exact(judging, &left);
}

/* Whether other parts gave up, bit by bit, about as much as the new shares gained. A cache does
 * that when its entries are renewed from another line. */
static bool is_handed_over(const struct search *search, size_t first_share) {
  const struct judging *judging = search->judging;
  const struct run_phase *phase = &judging->phase;
  int64_t gain = 0, loss = 0;
  for (size_t i = first_share; i < judging->share_count; i++) gain += judging->shares[i].gain.bytes;
  for (size_t i = 0; gain && i < judging->history->part_count; i++) {
    const struct report_part *part = &judging->history->parts[i];
    if (part->space != search->space || !report_part_is_exact(part)) continue;
    /* The floor of a history that is read backwards shows a steady fall. The end may be a teardown.
     */
    int64_t high = 0, lost = 0, falls = 0;
    for (size_t at = phase->count - 1; at--;) {
      int64_t bytes = part->bytes[phase->looks[at]];
      if (at + 2 < phase->count && bytes > high) lost += bytes - high, falls++;
      high = GREATER(high, bytes);
    }
    if (falls > (int64_t)phase->count / 3) loss += lost;
  }
  return loss >= gain / 8 * 7 && loss <= 2 * gain;
}

static void judge_space(struct judging *judging, const struct report_space *space) {
  struct arena *arena = judging->analysis->arena;
  struct search search = {judging, space, space->sites ? space->sites->window_bytes : 0,
                          ARENA_NEW(arena, bool, space->op_count)};
  size_t first_share = judging->share_count;
  EACH_LINE(line, judging, space) {
    if (!site_is_sampled((*line->parts)->site)) judge_exact(judging, line);
  }
  struct group left = {0};
  for (size_t i = 0; i < judging->history->part_count; i++) {
    const struct report_part *part = &judging->history->parts[i];
    if (part->space != space || part->site || (part->op && part->op->startup)) continue;
    struct group rest = {0};
    growth_add_to_group(arena, &rest, part);
    if ((search.only = part->op) &&
        (judge_rests(&search, &rest) || judge_rests_after_loading(&search, &rest))) {
      search.is_taken[part->op - space->ops] = true;
    } else {
      growth_add_to_group(arena, &left, part);
    }
  }
  search.only = NULL;
  judge_rests(&search, &left);
  judge_left_over(judging, space);
  if (is_handed_over(&search, first_share)) judging->share_count = first_share;
}

void growth_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  if (!process->history) return;
  ENGINES_EACH(engine) {
    if (engine->set_growth_aside) engine->set_growth_aside(analysis);
  }
  /* A compiler only ever adds to its memory, and gives all of it back when it is done. */
  bool is_tool =
      process->pid != process->origin_pid && !process->steps && job_is_tool(process->command);
  struct judging judging = {analysis};
  bool is_first_phase = true;
  int64_t seen_ns = process->duration_ns;
  for (struct report_history *history = process->history; history; history = history->next) {
    const struct looks *looks = &history->looks;
    if (looks->count) seen_ns = GREATER(seen_ns, looks->at[looks->count - 1].on[WORK_WALL_NS]);
    judging.history = history;
    struct groups lines = growth_find_lines(analysis, history);
    for (enum work_phase kind = 0; kind < WORK_PHASES && !is_tool; kind++) {
      if (!(judging.phase = looks_phase(looks, kind)).count) continue;
      if (kind == BY_STEPS) process->growth_unit = "step";
      judging.lines = (struct groups){0};
      for (size_t i = 0; i < lines.count; i++) judge_line(&judging, &lines.items[i]);
      for (size_t i = 0; is_first_phase && i < judging.lines.count; i++)
        growth_find_backlog(&judging, &judging.lines.items[i]);
      is_first_phase = false;
      for (size_t i = 0; i < process->space_count; i++) judge_space(&judging, &process->spaces[i]);
      growth_judge_outside(&judging);
    }
  }
  if (!process->steps && seen_ns >= MIN_RUN_NS) process->growth_unit = "second";
  growth_find_causes(analysis, judging.shares, judging.share_count);
  ENGINES_EACH(engine) {
    if (engine->explain_leaks) engine->explain_leaks(analysis);
  }
  growth_advise(analysis);
}
