#include "features/stacks/model.h"

#include "capture/site.h"

struct report_place report_frame_place(const struct report_frame *frame) {
  bool has_offset = frame->module && !frame->function && !frame->file;
  return (struct report_place){.file = frame->file,
                               .line = frame->line,
                               .function = frame->function,
                               .library = frame->module ? frame->module->name : NULL,
                               .offset = has_offset ? (int64_t)frame->offset : REPORT_UNMEASURED};
}

struct report_stack *report_site_stack(const struct report_modules *modules, uint64_t site) {
  uint32_t id = site_native(site);
  bool known = modules && id < modules->site_stack_count && modules->site_stacks[id].frame_count;
  return known ? &modules->site_stacks[id] : NULL;
}

int64_t report_purpose_bytes(const struct report_space *space, const char *purpose) {
  int64_t bytes = 0;
  for (const struct report_op *op = space->ops; op < space->ops + space->op_count; op++)
    for (size_t i = 0; op->stacks && i < op->stacks->count; i++)
      if (op->stacks->items[i].purpose == purpose)
        bytes = saturated_sum(bytes, op->stacks->items[i].figures.at_peak_bytes);
  return bytes;
}

int report_by_stack_figures(const void *a, const void *b) {
  const struct report_site_figures *first = a, *second = b;
  int order = COMPARE(second->at_peak_bytes, first->at_peak_bytes);
  return order ? order : COMPARE(second->total_bytes, first->total_bytes);
}

/* Stacks that hold and allocate less than this share of their space are not worth the time that
 * naming them takes. Start-up is the same in every run, so it must hold more. */
static const double NOTABLE_SHARE = 0.01, NOTABLE_STARTUP_SHARE = 0.1;

bool stacks_are_notable(const struct report_space *space) {
  struct report_site_figures running = {0}, startup = {0};
  for (const struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    if (!op->stacks) continue;
    struct report_site_figures *large = op->startup ? &startup : &running;
    report_add_site_figures(large, &op->stacks->skipped);
    for (size_t i = 0; i < op->stacks->count; i++)
      report_add_site_figures(large, &op->stacks->items[i].figures);
  }
  return report_ratio(running.at_peak_bytes, space->at_peak_bytes) >= NOTABLE_SHARE ||
         report_ratio(running.total_bytes, space->total_bytes) >= NOTABLE_SHARE ||
         report_ratio(startup.at_peak_bytes, space->at_peak_bytes) >= NOTABLE_STARTUP_SHARE;
}
