#include "base/options.h"
#include "features/budget/model.h"
#include "features/budget/section.h"
#include "report/read/reader.h"

static int by_time(const void *a, const void *b) {
  const struct report_chore *first = a, *second = b;
  return COMPARE(second->spent_ns, first->spent_ns);
}

void budget_read(struct reader *reader) {
  const struct capture_budget *record = reader_next(reader, NULL, RECORD_BUDGET, sizeof *record);
  if (!record) return;
  struct report_budget *budget = ARENA_NEW(reader->arena, struct report_budget, 1);
  budget->share = report_ratio(record->share_ppm, OPTIONS_WHOLE_PPM);
  budget->unnamed_passes = not_below_zero((int64_t)record->unnamed_passes);
  budget->passes = GREATER((int64_t)record->passes, budget->unnamed_passes);
  for (enum chore work = 0; work < CHORE_COUNT; work++) {
    struct report_chore chore = {work, not_below_zero(record->spent_ns[work]),
                                 record->refused >> work & 1};
    if (!chore.spent_ns && !chore.left_out) continue;
    *ARENA_APPEND(reader->arena, budget->chores, budget->chore_count) = chore;
    budget->spent_ns = saturated_sum(budget->spent_ns, chore.spent_ns);
  }
  arena_sort(reader->arena, budget->chores, budget->chore_count, sizeof *budget->chores, by_time);
  reader->process->budget = budget;
}
