#include "cli/show/regrouped.h"

#include <string.h>

#include "base/number.h"
#include "features/lifetimes/text.h"
#include "features/lines/text.h"
#include "features/roles/model.h"
#include "features/roles/text.h"
#include "report/render/text.h"

const char by_line_none[] =
    "No lines were recorded. They need a run of this version of memspy, with a capture or with "
    "Python, and without MEMSPY_STACKS=off or MEMSPY_DISABLE=python.";

const char by_role_none[] =
    "No roles were told apart. They need a run of this version of memspy, on an engine that it "
    "knows or that states them, "
    "and without MEMSPY_DISABLE=roles.";

static const char by_tensor_none[] =
    "No large blocks were followed. That needs a run of this version of memspy, without "
    "MEMSPY_DISABLE=roles, that allocates 64 KiB or more at once.";

static bool has_view(const struct view *view, const struct report_space *space) {
  if (view->by == BY_LINE) return space->no_line;
  if (view->by == BY_TENSOR) return space->largest_blocks;
  if (view->by == BY_ROLE) return report_holds_a_model(space);
  return space->kind != SPACE_SAMPLED; /* its rows' counts are those of samples */
}

static void write_space(struct page *page, const struct view *view,
                        const struct report_space *space, const struct report_process *process) {
  struct arena *arena = page->out->arena;
  page_heading(page, "%s: peak %s%s%s%s%s", space->name, space->kind == SPACE_SAMPLED ? "~" : "",
               number_bytes(space->peak_bytes).text,
               space->peak_error_bytes
                   ? arena_printf(arena, " (+/- %s)", number_bytes(space->peak_error_bytes).text)
                   : "",
               space->inside ? ", inside " : "", space->inside ? space->inside : "");
  if (view->by == BY_LINE) {
    lines_write_table(
        page, process, space,
        (struct lines_layout){
            .sort = view->sort, .stacks = view->stacks, .folds_imports = !page->unfolded});
  } else if (view->by == BY_TENSOR) {
    lifetimes_write_largest(page, space);
  } else if (view->by == BY_ROLE) {
    roles_write_text(page, space);
  } else {
    struct report_space held = report_before_teardown(arena, space);
    view_write_ops(page, &held);
  }
}

void regrouped_write(struct page *page, const struct report_process *process) {
  const struct view *view = &((const struct view_page *)page)->view;
  report_write_title(page, process);
  report_write_conditions(page, process);
  bool any = false;
  const struct report_space *model = view->by == BY_TENSOR ? report_model_space(process) : NULL;
  if (model && !has_view(view, model)) model = NULL;
  if (model) write_space(page, view, model, process);
  for (const struct report_space *space = process->spaces;
       space < process->spaces + process->space_count; space++) {
    if (!has_view(view, space)) continue;
    any = true;
    /* A cache's segments are no tensors. */
    bool has_segments = model && model->inside && strcmp(model->inside, space->name) == 0;
    if (space->op_count && space != model && !has_segments) write_space(page, view, space, process);
  }
  if (!any && process->space_count && view->by >= BY_LINE)
    page_line(page, "%s",
              view->by == BY_LINE   ? by_line_none
              : view->by == BY_ROLE ? by_role_none
                                    : by_tensor_none);
  if (process->warning_count) page_heading(page, "Warnings");
  for (size_t i = 0; i < process->warning_count; i++) page_line(page, "%s", process->warnings[i]);
}
