/* Adds parts up for the verdict, and turns a rise back into what each of them gained. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/budget/model.h"
#include "features/growth/analyse.h"
#include "features/lines/analyse_frames.h"

void growth_add_to_group(struct arena *arena, struct group *group, const struct report_part *part) {
  group->parts = arena_extend(arena, (void *)group->parts, group->count, sizeof(void *));
  group->parts[group->count++] = part;
  for (size_t i = 0; i < MAX_LOOKS; i++)
    group->bytes[i] = LESSER(group->bytes[i] + part->bytes[i], MAX_LEVEL_BYTES);
}

void growth_add_parts(const struct judging *judging, struct group *group,
                      const struct report_part **parts, size_t count) {
  for (size_t i = 0; i < count; i++) growth_add_to_group(judging->analysis->arena, group, parts[i]);
}

static int by_line(const struct report_part *a, const struct report_part *b) {
  const uint64_t marks = SITE_SAMPLED | SITE_IMPORT;
  int order = COMPARE(a->space, b->space);
  if (!order) order = COMPARE(a->kind, b->kind);
  if (!order) order = COMPARE(a->site & marks, b->site & marks);
  if (!order) order = COMPARE(!a->place, !b->place);
  if (order || a->site & SITE_IMPORT) return order;
  return a->place ? report_by_place(a->place, b->place) : COMPARE(a->op, b->op);
}

static int by_line_and_stack(const void *a, const void *b) {
  const struct report_part *first = a, *second = b;
  int order = by_line(first, second);
  return order ? order : COMPARE(first->site, second->site);
}

static const struct report_op *layer_row(const struct report_part *part) {
  struct report_path path = report_without_operators(part->op->path);
  const struct report_space *space = part->space;
  for (const struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    size_t same = 0;
    while (op->path.depth == path.depth && same < path.depth &&
           strcmp(op->path.names[same], path.names[same]) == 0)
      same++;
    if (same && same == path.depth && !op->startup) return op;
  }
  return part->op;
}

/* Where operators were followed in only some passes, one stream of small blocks went now to an
 * operator's row and now to its layer's. Only their sum shows how it grew. */
static void join_sampled_rows(struct report_history *history) {
  struct report_part *first = history->parts, *end = first;
  for (struct report_part *part = first; part < first + history->part_count; part++) {
    if (part->op && part->op->sampled && (!part->site || site_is_sampled(part->site)))
      part->op = layer_row(part);
    struct report_part *rest = part->kind == HELD_BY_ROW ? first : end;
    while (rest < end && (rest->kind != HELD_BY_ROW || rest->op != part->op)) rest++;
    for (size_t i = 0; rest < end && i < MAX_LOOKS; i++)
      rest->bytes[i] = LESSER(rest->bytes[i] + part->bytes[i], MAX_LEVEL_BYTES);
    if (rest == end) *end++ = *part;
  }
  history->part_count = (size_t)(end - first);
}

/* A pool's regions grow with its blocks, which are judged in their own space. */
struct groups growth_find_lines(const struct analysis *analysis, struct report_history *history) {
  if (report_unnamed_passes(analysis->process)) join_sampled_rows(history);
  struct report_part *first = history->parts, *end = first + history->part_count;
  for (struct report_part *part = first; part < end; part++) {
    const struct report_place *place = part->space
                                           ? report_site_place(analysis->process, part->site)
                                           : lines_find_place(analysis, part->site);
    /* A name in brackets stands for no one place, such as all of an interpreter. */
    if (place && (place->file || (place->function && *place->function != '('))) part->place = place;
  }
  arena_sort(analysis->arena, first, history->part_count, sizeof *first, by_line_and_stack);
  struct groups lines = {0};
  for (const struct report_part *part = first; part < end; part++) {
    if (!part->site || part->site & SITE_FOR_POOL || (part->op && part->op->startup)) continue;
    if (!lines.count || by_line(*lines.items[lines.count - 1].parts, part))
      (void)ARENA_APPEND(analysis->arena, lines.items, lines.count);
    growth_add_to_group(analysis->arena, &lines.items[lines.count - 1], part);
  }
  return lines;
}

struct report_site growth_add_up_sites(const struct group *line) {
  const struct report_sites *sites = (*line->parts)->space ? (*line->parts)->space->sites : NULL;
  struct report_site all = {0};
  for (size_t i = 0; sites && i < line->count * sites->count; i++) {
    const struct report_site *site = &sites->items[i % sites->count];
    if (leaks_site_of(site->key) != line->parts[i / sites->count]->site) continue;
    all.made_bytes = saturated_sum(all.made_bytes, not_below_zero(site->made_bytes));
    all.own_bytes = saturated_sum(all.own_bytes, not_below_zero(site->own_bytes));
    all.counted_blocks = saturated_sum(all.counted_blocks, not_below_zero(site->counted_blocks));
    report_add_site_figures(&all.figures, &site->figures);
    all.is_freed_elsewhere |= site->is_freed_elsewhere;
  }
  return all;
}

static int by_value(const void *a, const void *b) {
  return COMPARE(*(const double *)a, *(const double *)b);
}

double growth_rate_by(const struct judging *judging, const struct rise *rise,
                      const int64_t *readings) {
  struct arena *arena = judging->analysis->arena;
  double *slopes = ARENA_NEW(arena, double, rise->stair_count * rise->stair_count / 2 + 1);
  size_t count = 0;
  for (const struct stair *high = rise->stairs; high < rise->stairs + rise->stair_count; high++)
    for (const struct stair *low = rise->stairs; low < high; low++) {
      int64_t run = readings[high->look] - readings[low->look];
      if (run) slopes[count++] = (double)(high->bytes - low->bytes) / (double)run;
    }
  arena_sort(arena, slopes, count, sizeof *slopes, by_value);
  return slopes[count / 2];
}

double growth_rate_on(const struct judging *judging, const struct rise *rise,
                      enum work_clock clock) {
  int64_t readings[MAX_LOOKS];
  for (size_t i = 0; i < MAX_LOOKS; i++) readings[i] = judging->history->looks.at[i].on[clock];
  return growth_rate_by(judging, rise, readings);
}

// NOLINTNEXTLINE(bugprone-incorrect-roundings): lround is in libm, which the library may not use
static int64_t whole(double bytes) { return bytes < 0x1p60 ? (int64_t)(bytes + 0.5) : 1LL << 60; }

struct gain growth_measure(const struct judging *judging, const struct group *group) {
  const struct run_phase *phase = &judging->phase;
  const struct rise *rise = &group->rise;
  const struct work *at = judging->history->looks.at;
  enum work_clock clock = phase_clock(phase);
  double rate = growth_rate_on(judging, rise, clock);
  struct gain gain = {rise->bytes,
                      phase->kind == BY_WORK ? REPORT_UNMEASURED : GREATER(whole(rate), 1),
                      whole(growth_rate_on(judging, rise, WORK_WALL_NS) * 1e9)};
  /* The first look came after a step, and so after a stair if the rise was already under way. */
  const struct stair *stairs = rise->stairs;
  int64_t first_step = at[phase->looks[0]].on[clock],
          wait = at[stairs[0].look].on[clock] - first_step;
  if (phase->kind == BY_STEPS &&
      (rise->start == phase->looks[0] ||
       wait <= at[stairs[1].look].on[clock] - at[stairs[0].look].on[clock]))
    gain.bytes +=
        LESSER(GREATER(whole(rate * (double)first_step), stairs[1].bytes - stairs[0].bytes),
               group->bytes[rise->start]);
  int64_t seen_bytes = gain.bytes;
  /* It went on after the last look, or until a teardown. */
  size_t final = phase->looks[phase->count - 1], top = stairs[rise->stair_count - 1].look;
  int64_t end = phase->kind == BY_STEPS && top == final ? judging->analysis->process->steps
                                                        : at[final].on[clock];
  if (top >= phase->looks[phase->count - 2] && top == rise->last)
    gain.bytes +=
        LESSER(whole(rate * (double)not_below_zero(end - at[top].on[clock])), gain.bytes / 4);
  /* The last round may have kept its block after the last look, or after it marked its step. */
  int64_t held =
      site_is_sampled((*group->parts)->site) ? 0 : growth_add_up_sites(group).figures.held_bytes;
  int64_t more = not_below_zero(held) - group->bytes[rise->last] - (gain.bytes - seen_bytes);
  if (more > 0 && more <= (phase->kind == BY_WORK ? gain.bytes / 8 : gain.per_step * 3 / 2))
    gain.bytes += more;
  return gain;
}

struct gain growth_scale(struct gain gain, int64_t bytes) {
  double times = (double)bytes / (double)GREATER(gain.bytes, 1);
  return (struct gain){bytes,
                       gain.per_step < 0 ? gain.per_step : whole((double)gain.per_step * times),
                       whole((double)gain.per_second * times)};
}

/* A block that moves from part to part survives in none, and then its last holder has it. */
static int64_t weigh(const struct report_part *part, const struct rise *rise, bool any_survive) {
  return (any_survive ? growth_survived : growth_gained)(part->bytes, rise);
}

static int64_t take_share(int64_t *left, double share) {
  int64_t taken = *left < 0 ? 0 : LESSER(whole((double)*left * share), *left);
  *left -= taken;
  return *left < 0 ? REPORT_UNMEASURED : taken;
}

void growth_share_out(struct judging *judging, const struct group *among, const struct rise *rise,
                      struct leak_share like) {
  int64_t weights[2] = {0};
  for (size_t i = 0; i < 2 * among->count; i++)
    weights[i % 2] += weigh(among->parts[i / 2], rise, i % 2);
  bool any_survive = weights[true] > weights[false] / 4;
  int64_t weight_left = weights[any_survive];
  for (size_t i = 0; i < among->count && weight_left; i++) {
    struct leak_share share = like;
    int64_t weight = weigh(share.part = among->parts[i], rise, any_survive), rises = 0;
    if (!weight) continue;
    double part = (double)weight / (double)weight_left;
    weight_left -= weight;
    share.gain =
        (struct gain){take_share(&like.gain.bytes, part), take_share(&like.gain.per_step, part),
                      take_share(&like.gain.per_second, part)};
    for (size_t at = rise->start; at < rise->last; at++)
      rises += share.part->bytes[at + 1] > share.part->bytes[at];
    share.climbs |= rises > 2 || among->count == 1;
    like.thread_count = 0;
    share.phase = judging->phase.kind;
    share.steps_per_request = growth_steps_per_request(judging, rise, &share);
    if (!share.place) share.place = share.part->place;
    *ARENA_APPEND(judging->analysis->arena, judging->shares, judging->share_count) = share;
  }
}

void growth_add_doubt(const struct judging *judging, const char *space, const struct rise *rise) {
  struct report_process *process = judging->analysis->process;
  if (process->growth_doubt) return;
  int64_t steps = process->steps - judging->history->looks.at[rise->start].on[WORK_STEPS];
  struct arena *arena = judging->analysis->arena;
  process->growth_doubt = arena_printf(
      arena, "In %s, %s built up %s.", space, number_bytes(rise->bytes).text,
      judging->phase.kind == BY_STEPS
          ? arena_printf(arena,
                         "over the last %s of %s steps, too few to tell a leak. Run more steps",
                         number_count(steps).text, number_count(process->steps).text)
          : "as the work ended, too briefly to tell a leak from loading. Run it for longer, or "
            "mark each round with memspy_step");
}
