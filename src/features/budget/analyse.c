/* Marks the figures that lack the passes in which operators were not followed. */
#include "base/number.h"
#include "features/budget/model.h"
#include "features/budget/section.h"

/* The backward pass is always followed. */
static bool is_sampled(struct report_path path) {
  bool has_operator = false;
  for (size_t at = 0; at < path.depth; at++) {
    if (report_kind_at(path, at) == TAG_AUTOGRAD) return false;
    has_operator |= tag_is_operator(report_kind_at(path, at));
  }
  return has_operator;
}

void budget_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  if (!report_unnamed_passes(process)) return;
  for (struct report_space *space = process->spaces; space < process->spaces + process->space_count;
       space++)
    for (size_t i = 0; report_has_small_blocks(space) && i < space->op_count; i++)
      space->ops[i].sampled = !space->ops[i].startup && is_sampled(space->ops[i].path);
  for (size_t i = 0; i < process->timing_count; i++)
    process->timings[i].sampled = is_sampled(process->timings[i].path);
  report_note(analysis->arena, process, "operators_sampled",
              "To save time, operators were followed in %s of %s calls of the model. In and just "
              "after the others they were not timed, and heap blocks under 16 KiB went to their "
              "layer or library. "
              "MEMSPY_BUDGET=unlimited follows all.",
              number_count(process->budget->passes - process->budget->unnamed_passes).text,
              number_count(process->budget->passes).text);
}
