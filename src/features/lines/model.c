#include "features/lines/model.h"

#include <stdlib.h>

/* A smaller part hardly moves the figures that are shown, so it earns no mark. */
static const double NOTABLE_SHARE = 0.02;

int report_by_site_figures(const void *a, const void *b) {
  const struct report_site_figures *first = a, *second = b;
  int order = COMPARE(second->at_peak_bytes, first->at_peak_bytes);
  if (!order) order = COMPARE(second->held_bytes, first->held_bytes);
  return order ? order : COMPARE(second->total_bytes, first->total_bytes);
}

/* Judged by the largest of the bytes held, or else by those allocated. */
bool report_is_notable_part(const struct report_site_figures *part,
                            const struct report_site_figures *whole) {
  if (!whole->at_peak_bytes && !whole->held_bytes)
    return report_ratio(part->total_bytes, whole->total_bytes) >= NOTABLE_SHARE;
  return report_ratio(GREATER(part->at_peak_bytes, part->held_bytes),
                      GREATER(whole->at_peak_bytes, whole->held_bytes)) >= NOTABLE_SHARE ||
         report_ratio(part->at_peak_bytes, whole->at_peak_bytes) >= NOTABLE_SHARE;
}

uint64_t lines_stack_key(uint64_t site) {
  if (site_python(site)) return site_with_python(0, site_python(site));
  return site_with_native(0, site_native(site));
}

int lines_by_key(const void *a, const void *b) {
  return COMPARE(((const struct line_stack *)a)->key, ((const struct line_stack *)b)->key);
}

const struct line_stack *lines_stack_of(const struct report_process *process, uint64_t site) {
  const struct line_stacks *stacks = process->line_stacks;
  if (!stacks || !stacks->count) return NULL;
  const struct line_stack *stack =
      bsearch(&(struct line_stack){.key = lines_stack_key(site)}, stacks->items, stacks->count,
              sizeof *stack, lines_by_key);
  return stack && stack->frame_count ? stack : NULL;
}

const struct report_place *report_site_place(const struct report_process *process, uint64_t site) {
  const struct line_stack *stack = lines_stack_of(process, site);
  return stack ? &stack->own : NULL;
}

struct report_line report_sum_imports(const struct report_space *space) {
  struct report_line sum = {.place = {.function = REPORT_IMPORTS, .line = REPORT_UNMEASURED}};
  for (const struct report_line *line = space->lines; line < space->lines + space->line_count;
       line++) {
    if (!line->is_import) continue;
    report_add_site_figures(&sum.figures, &line->figures);
    sum.estimated |= line->estimated;
  }
  return sum;
}

struct report_site_figures *report_imports_by_op(struct arena *arena,
                                                 const struct report_space *space) {
  struct report_site_figures *sums = ARENA_NEW(arena, struct report_site_figures, space->op_count);
  for (const struct report_line *line = space->lines; line < space->lines + space->line_count;
       line++)
    for (size_t i = 0; line->is_import && i < line->site_count; i++)
      report_add_site_figures(&sums[line->sites[i].op - space->ops], &line->sites[i].figures);
  return sums;
}
