/* Shares a measure's peak out among roles and lines. */
#include "features/measure/analyse.h"

#include <stdlib.h>

#include "features/lines/analyse_frames.h"
#include "features/lines/analyse_source.h"

/* The text goes into a test's failure or under a cell, so it stays short. */
enum { LEADING_LINES = 8 };

struct share {
  const struct line_stack *stack; /* NULL without a line */
  int64_t bytes;
  uint64_t flags;
};

/* The peak is exact, so the samples of small blocks only say how to share out the rest. The last
 * share has what is left then. */
static struct share *fit_to_peak(const struct analysis *analysis,
                                 const struct measure_figures *figures,
                                 const struct measure_site *sites) {
  size_t count = figures->site_count;
  int64_t missing = figures->peak_bytes, weight = 0;
  for (size_t i = 0; i < count; i++) {
    missing -= sites[i].at_peak_bytes;
    if (sites[i].flags & MEASURE_TO_FIT) weight += llabs(sites[i].at_peak_bytes);
  }
  /* One stray sample must not take the blame for much more than it stands for. */
  double stretch = weight ? GREATER(-1.0, LESSER((double)missing / (double)weight, 1.0)) : 0;
  struct share *shares = ARENA_NEW(analysis->arena, struct share, count + 1);
  shares[count].bytes = figures->peak_bytes;
  for (size_t i = 0; i < count; i++) {
    int64_t bytes = sites[i].at_peak_bytes;
    if (sites[i].flags & MEASURE_TO_FIT) bytes += (int64_t)((double)llabs(bytes) * stretch);
    const struct line_stack *stack = lines_find_stack(analysis, sites[i].site);
    bool has_line = stack && stack->own.file && stack->own.line > 0;
    shares[i] = (struct share){has_line ? stack : NULL, bytes, sites[i].flags};
    shares[count].bytes -= bytes;
  }
  return shares;
}

static int by_role_bytes(const void *a, const void *b) {
  const struct measured_role *first = a, *second = b;
  return COMPARE(second->at_peak_bytes, first->at_peak_bytes);
}

static void find_roles(struct arena *arena, const struct measure_figures *figures,
                       const struct share *shares, struct measured_role *roles) {
  for (enum role role = 0; role < ROLE_COUNT; role++)
    roles[role] = (struct measured_role){role, figures->role_bytes[role]};
  for (size_t i = 0; i < figures->site_count; i++)
    if (shares[i].flags & MEASURE_IMPORT) roles[ROLE_IMPORTS].at_peak_bytes += shares[i].bytes;
  roles[ROLE_OTHER].at_peak_bytes = figures->peak_bytes;
  for (enum role role = ROLE_OTHER + 1; role < ROLE_COUNT; role++)
    roles[ROLE_OTHER].at_peak_bytes -= roles[role].at_peak_bytes;
  arena_sort(arena, roles, ROLE_COUNT, sizeof *roles, by_role_bytes);
}

static int by_line(const void *a, const void *b) {
  const struct line_stack *first = ((const struct share *)a)->stack,
                          *second = ((const struct share *)b)->stack;
  return first && second ? report_by_place(&first->own, &second->own) : COMPARE(!first, !second);
}

static int by_change(const void *a, const void *b) {
  const struct measured_line *first = a, *second = b;
  return COMPARE(llabs(second->at_peak_bytes), llabs(first->at_peak_bytes));
}

static int by_bytes(const void *a, const void *b) {
  const struct measured_line *first = a, *second = b;
  return COMPARE(second->at_peak_bytes, first->at_peak_bytes);
}

static void find_lines(struct arena *arena, struct share *shares, size_t count,
                       struct measured *measured) {
  arena_sort(arena, shares, count, sizeof *shares, by_line);
  for (const struct share *first = shares, *end = first; first < shares + count; first = end) {
    struct report_site_figures sampled = {0};
    int64_t bytes = 0;
    for (; end < shares + count && by_line(first, end) == 0; end++) {
      bytes += end->bytes;
      if (end->flags & MEASURE_ESTIMATED) sampled.at_peak_bytes += llabs(end->bytes);
    }
    if (!bytes) continue;
    const struct line_stack *stack = first->stack;
    *ARENA_APPEND(arena, measured->lines, measured->line_count) = (struct measured_line){
        .place = stack ? &stack->own : NULL,
        .source = stack && measured_is_shown(measured, bytes)
                      ? lines_read_source(arena, &stack->source, stack->own.line)
                      : NULL,
        .at_peak_bytes = bytes,
        .estimated = report_is_notable_part(
            &sampled, &(struct report_site_figures){.at_peak_bytes = llabs(bytes)})};
  }
  struct measured_line *lines = measured->lines;
  arena_sort(arena, lines, measured->line_count, sizeof *lines, by_change);
  for (size_t i = 0; i < LESSER(measured->line_count, LEADING_LINES); i++)
    lines[i].is_leading = measured_is_shown(measured, lines[i].at_peak_bytes);
  arena_sort(arena, lines, measured->line_count, sizeof *lines, by_bytes);
}

struct measured measure_analyse(const struct analysis *analysis,
                                const struct measure_figures *figures,
                                const struct measure_site *sites) {
  struct measured measured = {figures->space, figures->peak_bytes, figures->kept_bytes};
  struct share *shares = fit_to_peak(analysis, figures, sites);
  find_roles(analysis->arena, figures, shares, measured.roles);
  find_lines(analysis->arena, shares, figures->site_count + 1, &measured);
  return measured;
}
