/* Says where each emulated device was fullest, and judges the process as if it were alone. */
#include "features/dry_run/analyse.h"

#include "features/cuda/model.h"
#include "features/dry_run/section.h"
#include "features/roles/model.h"

/* A cache keeps its peak once it has reached it, so the moment is that of what lies inside. */
static const struct report_moment *find_moment(const struct report_process *process,
                                               int64_t ordinal) {
  const struct report_space *end = process->spaces + process->space_count;
  for (const struct report_space *space = process->spaces; space < end; space++) {
    const struct report_space *outer =
        space->inside ? report_find_space(process, space->inside) : space;
    if (space->peak_in && outer && outer->device && outer->device->ordinal == ordinal)
      return space->peak_in;
  }
  return NULL;
}

void dry_run_analyse(const struct analysis *analysis) {
  const struct report_process *process = analysis->process;
  struct report_emulation *emulation = process->emulation;
  if (!emulation) return;
  for (size_t i = 0; i < emulation->device_count; i++) {
    const struct report_moment *moment = find_moment(process, emulation->devices[i].ordinal);
    if (moment) emulation->devices[i].peak_in = report_moment_label(analysis->arena, moment);
  }
  analysis->process->dry_run = dry_run_judge(analysis->arena, &process, 1);
}
