/* Finds the parts of each space that leak. Each line is judged by its own floor, so nothing that
 * another line loads, fills or flushes can hide a leak or pass for one. What is left is judged
 * together, for a leak that is spread thinly. */
#include "features/growth/analyse.h"

#include "features/job/analyse.h"
#include "report/model/engine.h"

enum {
  MIN_RUN_NS = 1000000000,    /* to call a program without steps free of leaks */
  MIN_OBJECT_BYTES = 2 << 20, /* in a space that has only samples, which make stairs by chance */
  MIN_BATCHES = 3,            /* to tell what a model keeps from what one pass needs */
};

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

/* A line that replaces its small blocks gets new samples, and its estimate wanders. So the later
 * half of a rise has to gain more than that error. A teardown replaces nothing, but a smaller fall
 * at the end is more of the same. */
static bool may_wander(const struct judging *judging, const struct group *group,
                       int64_t estimated) {
  const struct rise *rise = &group->rise;
  const struct work *at = judging->phase.all->at;
  enum work_clock clock = phase_clock(&judging->phase);
  const struct stair *top = &rise->stairs[rise->stair_count - 1], *middle = top;
  while (middle > rise->stairs &&
         2 * at[middle->look].on[clock] > at[rise->start].on[clock] + at[top->look].on[clock])
    middle--;
  size_t falls = 0, final = judging->phase.looks[judging->phase.count - 1];
  bool is_torn_down = 2 * group->bytes[final] < group->bytes[rise->last];
  for (const uint8_t *look = judging->phase.looks; *look < (is_torn_down ? top->look : final);
       look++)
    falls += group->bytes[look[1]] < group->bytes[*look];
  int64_t lost = is_torn_down ? 0 : group->bytes[rise->last] - group->bytes[final];
  return falls > 1 && top->bytes - lost - middle->bytes <
                          3 * report_sampling_error((*group->parts)->space->sites, estimated);
}

enum leak_finding growth_judge(const struct judging *judging, struct group *group) {
  struct rise *rise = &group->rise;
  if (!group->count || (*group->parts)->site & SITE_IMPORT) return rise->finding = FINDING_FLAT;
  const struct report_part *part = *group->parts;
  floor_judge(&judging->phase, group->bytes, rise);
  if (!rise->finding || !part->space) return rise->finding;
  bool is_sampled = site_is_sampled(part->site), is_slight = !floor_is_notable(rise->bytes, 0);
  /* Many parts together make a few small stairs by chance. */
  if ((group->count > 1 && is_slight && rise->stair_count < MANY_STAIRS) ||
      (part->space->kind == SPACE_SAMPLED && rise->bytes < MIN_OBJECT_BYTES) ||
      (judging->phase.kind == BY_WORK && is_one_pass(judging, group)))
    return rise->finding = FINDING_FLAT;
  /* Samples that cannot prove a leak do not disprove it. The row's exact bytes may yet tell. */
  if ((is_sampled && is_slight) ||
      may_wander(judging, group, is_sampled ? group->bytes[rise->last] : group->estimated_bytes))
    rise->finding = rise->finding == FINDING_LEAK ? FINDING_UNSURE : FINDING_FLAT;
  return rise->finding;
}

/* A block goes without its stack when walking stacks has taken too long. So the blocks of a row
 * that have none take in any line of that row which makes their leak that much longer. */
static void take_in_lines(struct judging *judging, struct group *bare) {
  const struct report_part *first = *bare->parts;
  for (size_t i = 0; i < judging->lines.count && bare->bytes[judging->history->looks.count - 2];
       i++) {
    struct group *line = &judging->lines.items[i], both = {.rise.is_mixed = true};
    const struct report_part *part = *line->parts;
    if ((line->rise.finding && !floor_between(bare->bytes, line->rise.last - 1, line->rise.last)) ||
        part->kind != first->kind || site_without_stacks(part->site) != first->site ||
        part->site & SITE_IMPORT)
      continue;
    growth_add_parts(judging, &both, bare->parts, bare->count);
    growth_add_parts(judging, &both, line->parts, line->count);
    int64_t kept =
        growth_judge(judging, &both) == FINDING_LEAK ? growth_survived(line->bytes, &both.rise) : 0;
    if (!kept || both.rise.bytes < (bare->rise.finding ? bare->rise.bytes : 0) + kept / 2) continue;
    *bare = both;
    judging->lines.items[i--] = judging->lines.items[--judging->lines.count];
  }
}

/* One line may serve many callers, as a helper does. A stack that leaks by itself is parted from
 * the others, unless they are samples: those are too few to part while the whole line leaks. A loop
 * comes back to the same stack, while one call that builds its result goes through many. */
static void judge_line(struct judging *judging, struct group line) {
  struct arena *arena = judging->analysis->arena;
  const struct report_part *first = *line.parts;
  bool is_sampled = site_is_sampled(first->site), loops = is_sampled;
  struct group others = {.rise.is_mixed = line.rise.is_mixed = !first->place};
  bool may_part = first->place && !(is_sampled && growth_judge(judging, &line) == FINDING_LEAK);
  for (size_t at = 0, end = 0; at < line.count; at = end) {
    while (end < line.count &&
           line.parts[at]->site >> SITE_ROW_BITS == line.parts[end]->site >> SITE_ROW_BITS)
      end++;
    struct group stack = {0};
    growth_add_parts(judging, &stack, line.parts + at, end - at);
    bool comes_back = growth_count_moves(judging, stack.bytes, 1, 0) >= MIN_LOOKS;
    if (may_part && stack.count < line.count && growth_judge(judging, &stack) == FINDING_LEAK) {
      *ARENA_APPEND(arena, judging->lines.items, judging->lines.count) = stack;
    } else {
      growth_add_parts(judging, &others, stack.parts, stack.count);
      loops |= comes_back;
    }
  }
  if (!others.count) return;
  if (loops || judging->phase.kind != BY_WORK) growth_judge(judging, &others);
  if (first->site == site_row(first->site)) take_in_lines(judging, &others);
  *ARENA_APPEND(arena, judging->lines.items, judging->lines.count) = others;
}

static void judge_exact(struct judging *judging, struct group *group) {
  if (group->rise.finding == FINDING_UNSURE)
    growth_add_doubt(judging, (*group->parts)->space->name, &group->rise);
  if (group->rise.finding == FINDING_LEAK)
    growth_share_out(judging, group, &group->rise,
                     (struct leak_share){.gain = growth_measure(judging, group)});
}

/* A growing buffer may move from line to line, and requests may each have a tag of their own. Lines
 * that keep most of what they have made are left out: one after another they would look like a
 * leak. */
static void judge_left_over(struct judging *judging, const struct report_space *space) {
  struct group left = {.rise.is_mixed = true};
  EACH_LINE(line, judging, space) {
    const struct report_part *part = *line->parts;
    if (!line->rise.finding && !(part->site & (SITE_SAMPLED | SITE_IMPORT)) &&
        (!part->place ||
         growth_count_moves(judging, line->bytes, -1, growth_highest(line->bytes) / 4) > 1))
      growth_add_parts(judging, &left, line->parts, line->count);
  }
  if (growth_judge(judging, &left) == FINDING_LEAK && left.rise.stair_count >= MANY_STAIRS &&
      growth_count_moves(judging, left.bytes, -1, left.rise.bytes / 16) < 2)
    judge_exact(judging, &left);
}

/* Whether other parts gave up, bit by bit, about as much as the new shares gained. A cache does
 * that when its entries are renewed from another line. */
static bool is_handed_over(const struct judging *judging, const struct report_space *space,
                           size_t first_share) {
  const struct run_phase *phase = &judging->phase;
  int64_t gain = 0, loss = 0;
  for (size_t i = first_share; i < judging->share_count; i++) gain += judging->shares[i].gain.bytes;
  for (size_t i = 0; gain && i < judging->history->part_count; i++) {
    const struct report_part *part = &judging->history->parts[i];
    if (part->space != space || !report_part_is_exact(part)) continue;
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
  size_t first_share = judging->share_count;
  EACH_LINE(line, judging, space) {
    if (!site_is_sampled((*line->parts)->site)) judge_exact(judging, line);
  }
  growth_judge_rests(judging, space);
  judge_left_over(judging, space);
  if (is_handed_over(judging, space, first_share)) judging->share_count = first_share;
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
      for (size_t i = 0; i < lines.count; i++) judge_line(&judging, lines.items[i]);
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
