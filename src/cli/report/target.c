#include "cli/report/target.h"

#include "base/number.h"
#include "features/cuda/model.h"
#include "features/dry_run/model.h"
#include "features/lifetimes/text.h"
#include "features/roles/model.h"
#include "report/render/text.h"

/* A target for a GPU is one for the whole device. */
static int64_t beside_tensors(const struct report_process *process,
                              const struct report_space *space) {
  const struct report_space *device =
      space->inside ? report_find_space(process, space->inside) : NULL;
  if (space->kind != SPACE_DEVICE_POOL || !device) return 0;
  int64_t unattributed = process->dry_run ? not_below_zero(process->dry_run->outside_bytes) : 0;
  for (size_t i = 0; !process->dry_run && device->device && i < READING_MOMENTS; i++)
    if (device->device->readings[i])
      unattributed = GREATER(unattributed, device->device->readings[i]->unattributed_bytes);
  return not_below_zero(device->peak_bytes - space->peak_bytes) + unattributed;
}

void target_write(struct page *page, const struct report_process *process) {
  int64_t target_bytes = ((const struct view_page *)page)->view.target_bytes;
  const struct report_space *space = report_model_space(process);
  if (!space) space = report_heap(process);
  report_write_title(page, process);
  if (!space || !space->life_log) {
    page_line(page,
              "--target needs a log of lifetimes. That is in the captures of this version of "
              "memspy, and not in a JSON report.");
    return;
  }
  int64_t outside_bytes = beside_tensors(process, space);
  struct life_plan plan = life_plan_for(page->out->arena, space, target_bytes - outside_bytes);
  plan.outside_bytes = outside_bytes;
  lifetimes_write_plan(page, space, &plan, target_bytes);
  if (space->kind == SPACE_HOST && process->peak_rss_bytes > space->peak_bytes)
    page_text(page, "The RSS peaked %s above %s. For a limit on the RSS, take that off the target.",
              number_bytes(process->peak_rss_bytes - space->peak_bytes).text, space->name);
}
