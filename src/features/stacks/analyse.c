/* An op's stacks are its sites, summed by native stack, as its lines are the same sites summed by
 * the user's own frame. */
#include "features/stacks/model.h"
#include "features/stacks/section.h"
#include "report/model/sites.h"

/* Sites that differ only in an interpreter's stack share a native one. */
static void add_sites(struct arena *arena, const struct report_modules *modules,
                      const struct report_sites *sites) {
  /* For each native stack: the op that last had it, and its place there. */
  struct last_use {
    const struct report_op *op;
    size_t index;
  } *uses = ARENA_NEW(arena, struct last_use, modules->site_stack_count);
  for (const struct report_site *site = sites->items; site < sites->items + sites->count; site++) {
    struct report_stacks *stacks = site->op->stacks;
    struct report_site_figures figures = site->figures;
    if (!stacks || site_is_sampled(site->key)) continue;
    const struct report_stack *stack = report_site_stack(modules, site->key);
    if (!stack) {
      report_add_site_figures(&stacks->skipped, &figures);
    } else if (figures.allocs || figures.frees || figures.live_bytes) {
      struct last_use *use = &uses[site_native(site->key)];
      if (use->op != site->op) {
        *use = (struct last_use){site->op, stacks->count};
        *ARENA_APPEND(arena, stacks->items, stacks->count) = *stack;
      }
      report_add_site_figures(&stacks->items[use->index].figures, &figures);
    }
  }
}

static void finish_op(struct arena *arena, const struct report_op *op) {
  struct report_stacks *stacks = op->stacks;
  arena_sort(arena, stacks->items, stacks->count, sizeof *stacks->items, report_by_stack_figures);
  struct report_site_figures large = stacks->skipped;
  for (size_t i = 0; i < stacks->count; i++)
    report_add_site_figures(&large, &stacks->items[i].figures);
  stacks->small = (struct report_site_figures){
      .allocs = not_below_zero(op->allocs - large.allocs),
      .frees = not_below_zero(op->frees - large.frees),
      .total_bytes = not_below_zero(op->total_bytes - large.total_bytes),
      .live_bytes = not_below_zero(op->live_bytes - large.live_bytes),
      .at_peak_bytes = not_below_zero(op->at_peak_bytes - large.at_peak_bytes),
  };
}

void stacks_analyse(const struct analysis *analysis) {
  const struct report_process *process = analysis->process;
  if (!process->modules) return;
  const struct report_space *heap = process->spaces;
  if (heap->sites) add_sites(analysis->arena, process->modules, heap->sites);
  for (size_t i = 0; i < heap->op_count; i++)
    if (heap->ops[i].stacks) finish_op(analysis->arena, &heap->ops[i]);
}
