/* The one way to add rows up. */
#pragma once

#include "report/model/model.h"

enum figure { FIGURE_AT_PEAK, FIGURE_LIVE, FIGURE_ALLOCATED, FIGURE_ALLOCS, FIGURE_OWN_PEAK };
enum { FIGURE_COUNT = FIGURE_OWN_PEAK + 1, SUMMABLE_FIGURES = FIGURE_OWN_PEAK };

/* Zero is the sum of no rows. Rows peak at different moments, so their joint peak is known only to
 * lie between figures[FIGURE_OWN_PEAK], the highest level that they were seen at, and
 * sum_of_peaks. */
struct report_sum {
  size_t op_count;
  int64_t figures[FIGURE_COUNT];
  int64_t sum_of_peaks;
  bool sampled; /* one of its rows is */
  int64_t
      untouched_bytes; /* the part of figures[FIGURE_AT_PEAK] that is known not to be resident */
};

struct report_sum report_sum_of(const struct report_op *op);

/* A figure that would overflow stays at INT64_MAX. */
void report_sum_add(struct report_sum *sum, struct report_sum part);

static inline int64_t report_sum_resident(const struct report_sum *sum) {
  return sum->figures[FIGURE_AT_PEAK] - sum->untouched_bytes;
}
