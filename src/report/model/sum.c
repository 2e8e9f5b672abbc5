#include "report/model/sum.h"

struct report_sum report_sum_of(const struct report_op *op) {
  return (struct report_sum){
      .op_count = 1,
      .figures = {op->at_peak_bytes, op->live_bytes, op->total_bytes, op->allocs, op->peak_bytes},
      .sum_of_peaks = op->peak_bytes,
      .sampled = op->sampled,
      .untouched_bytes = LESSER(GREATER(op->untouched_bytes, 0), op->at_peak_bytes)};
}

void report_sum_add(struct report_sum *sum, struct report_sum part) {
  int64_t *figures = sum->figures;
  for (int i = 0; i < SUMMABLE_FIGURES; i++)
    figures[i] = saturated_sum(figures[i], part.figures[i]);
  int64_t highest_alone = GREATER(figures[FIGURE_OWN_PEAK], part.figures[FIGURE_OWN_PEAK]);
  int64_t highest_together = GREATER(figures[FIGURE_AT_PEAK], figures[FIGURE_LIVE]);
  figures[FIGURE_OWN_PEAK] = GREATER(highest_alone, highest_together);
  sum->sum_of_peaks = saturated_sum(sum->sum_of_peaks, part.sum_of_peaks);
  sum->untouched_bytes = saturated_sum(sum->untouched_bytes, part.untouched_bytes);
  sum->sampled |= part.sampled;
  sum->op_count += part.op_count;
}
