#include "features/dry_run/model.h"

#include "base/buffer.h"
#include "base/number.h"

struct report_dry_run *dry_run_of(const struct report *report) {
  for (size_t i = 0; i < report->process_count; i++)
    if (report->processes[i].dry_run) return report->processes[i].dry_run;
  return NULL;
}

const char *dry_run_caveat(struct arena *arena, const struct report_dry_run *run) {
  return arena_printf(arena, "All figures are predicted, on an emulated %s. Nothing was computed.",
                      run->product);
}

const char *dry_run_headline(struct arena *arena, const struct report_dry_run *run) {
  static const char *const answers[DRY_RUN_VERDICTS] = {"Cannot tell whether it fits", "It fits",
                                                        "It does not fit"};
  if (run->needed_bytes < 0) return arena_printf(arena, "%s.", answers[run->verdict]);
  return arena_printf(arena, "%s: it needs %s%s of %s%s%s.", answers[run->verdict],
                      run->is_lower_bound ? "at least " : "", number_bytes(run->needed_bytes).text,
                      number_bytes(run->capacity_bytes).text, run->where ? ", " : "",
                      run->where ? run->where : "");
}
