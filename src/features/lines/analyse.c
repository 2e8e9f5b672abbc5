/* Groups each space's sites by the user's own frame. */
#include "features/lines/analyse_frames.h"
#include "features/lines/analyse_source.h"
#include "features/lines/section.h"
#include "features/stacks/model.h"

/* Only the leading lines get their text, which takes a file's reading each. */
enum { MAX_SOURCES = 200 };

struct member {
  const struct line_stack *stack;
  const struct report_site *site;
  int64_t op_stack; /* as `stack` in report_line_site */
};

static int by_line(const struct member *first, const struct member *second) {
  int order = COMPARE(first->site->key & SITE_IMPORT, second->site->key & SITE_IMPORT);
  if (order || first->stack == second->stack) return order;
  return report_by_place(&first->stack->own, &second->stack->own);
}

/* Sites that differ only in what lines leave out are neighbours, and become one. */
static int by_line_and_site(const void *a, const void *b) {
  const struct member *first = a, *second = b;
  const uint64_t marks = SITE_SAMPLED | SITE_INFERRED;
  int order = by_line(first, second);
  if (!order) order = COMPARE(first->stack, second->stack);
  if (!order) order = COMPARE(first->site->op, second->site->op);
  if (!order) order = COMPARE(first->op_stack, second->op_stack);
  return order ? order : COMPARE(first->site->key & marks, second->site->key & marks);
}

static struct report_line make_line(struct arena *arena, const struct report_space *space,
                                    const struct member *first, const struct member *end) {
  struct report_line line = {.place = first->stack->own,
                             .is_import = first->site->key & SITE_IMPORT};
  struct report_site_figures sampled = {0}, inferred = {0};
  for (const struct member *at = first; at < end; at++) {
    const struct report_site *site = at->site;
    if (at == first || by_line_and_site(at - 1, at))
      *ARENA_APPEND(arena, line.sites, line.site_count) =
          (struct report_line_site){.estimated = site_is_sampled(site->key),
                                    .inferred = site->key & SITE_INFERRED,
                                    .truncated = at->stack->truncated,
                                    .op = site->op,
                                    .row = site->op->row,
                                    .frames = at->stack->frames,
                                    .frame_count = at->stack->frame_count,
                                    .stack = at->op_stack};
    struct report_line_site *part = &line.sites[line.site_count - 1];
    report_add_site_figures(&part->figures, &site->figures);
    if (part->estimated) part->figures.allocs = part->figures.frees = REPORT_UNMEASURED;
    report_add_site_figures(&line.figures, &site->figures);
    if (site_is_sampled(site->key)) report_add_site_figures(&sampled, &site->figures);
    if (site->key & SITE_INFERRED) report_add_site_figures(&inferred, &site->figures);
  }
  line.estimated = report_is_notable_part(&sampled, &line.figures);
  line.inferred = report_is_notable_part(&inferred, &line.figures);
  line.error_bytes = report_sampling_error(space->sites, sampled.at_peak_bytes);
  arena_sort(arena, line.sites, line.site_count, sizeof *line.sites, report_by_site_figures);
  return line;
}

/* A line with the place where its text is, while they are sorted. */
struct sourced_line {
  struct report_line line;
  const struct report_source *source;
};

static int64_t find_op_stack(const struct report_site *site) {
  const struct report_stacks *stacks = site->op->stacks;
  if (!stacks || site_is_sampled(site->key) || !site_native(site->key)) return REPORT_UNMEASURED;
  for (size_t i = 0; i < stacks->count; i++)
    if (stacks->items[i].id == site_native(site->key)) return (int64_t)i;
  return REPORT_UNMEASURED;
}

static struct member *find_members(struct arena *arena, const struct report_process *process,
                                   const struct report_space *space, size_t *count) {
  const struct report_sites *sites = space->sites;
  struct member *members = ARENA_NEW(arena, struct member, sites->count);
  for (const struct report_site *site = sites->items; site < sites->items + sites->count; site++) {
    const struct line_stack *stack = lines_stack_of(process, site->key);
    if (!stack) {
      report_add_site_figures(space->no_line, &site->figures);
    } else if (report_by_site_figures(&site->figures, &(struct report_site_figures){0})) {
      members[(*count)++] = (struct member){stack, site, find_op_stack(site)};
    }
  }
  arena_sort(arena, members, *count, sizeof *members, by_line_and_site);
  return members;
}

static void group(struct arena *arena, const struct report_process *process,
                  struct report_space *space) {
  space->no_line = ARENA_NEW(arena, struct report_site_figures, 1);
  size_t count = 0;
  const struct member *members = find_members(arena, process, space, &count);
  struct sourced_line *sourced = NULL;
  for (const struct member *first = members, *end = first; first < members + count; first = end) {
    while (end < members + count && by_line(first, end) == 0) end++;
    *ARENA_APPEND(arena, sourced, space->line_count) =
        (struct sourced_line){make_line(arena, space, first, end), &first->stack->source};
  }
  arena_sort(arena, sourced, space->line_count, sizeof *sourced, report_by_site_figures);
  space->lines = ARENA_NEW(arena, struct report_line, space->line_count);
  for (size_t i = 0; sourced && i < space->line_count; i++) {
    struct report_line *line = &space->lines[i];
    *line = sourced[i].line;
    if (i < MAX_SOURCES)
      line->source = lines_read_source(arena, sourced[i].source, line->place.line);
    line->stack_depth = line->sites->frame_count;
    line->stack = ARENA_NEW(arena, struct report_place, line->stack_depth);
    for (size_t depth = 0; depth < line->stack_depth; depth++)
      line->stack[depth] = process->frames[line->sites->frames[depth]];
  }
}

/* Gives each op the line that holds most of it. */
static void link_ops(struct arena *arena, const struct report_space *space) {
  struct tally {
    struct report_site_figures best, current;
    const struct report_line *line; /* that `current` belongs to */
  } *tallies = ARENA_NEW(arena, struct tally, space->op_count);
  for (struct report_line *line = space->lines; line < space->lines + space->line_count; line++) {
    for (size_t i = 0; i < line->site_count; i++) {
      size_t op = (size_t)(line->sites[i].op - space->ops);
      struct tally *tally = &tallies[op];
      if (tally->line != line) *tally = (struct tally){.best = tally->best, .line = line};
      report_add_site_figures(&tally->current, &line->sites[i].figures);
      if (report_by_site_figures(&tally->current, &tally->best) >= 0) continue;
      tally->best = tally->current;
      space->ops[op].from = &line->place;
    }
  }
}

void lines_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  if (!process->modules && !process->python) return;
  if (!process->space_count || !process->spaces->sites) return;
  lines_find_frames(analysis);
  for (size_t id = 0; id < process->space_count; id++) {
    group(analysis->arena, process, &process->spaces[id]);
    link_ops(analysis->arena, &process->spaces[id]);
  }
}
