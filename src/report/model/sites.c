#include "report/model/sites.h"

#include <stdlib.h>

int report_by_site_key(const void *a, const void *b) {
  uint64_t first = ((const struct report_site *)a)->key;
  uint64_t second = ((const struct report_site *)b)->key;
  int order = COMPARE(site_row(first), site_row(second));
  return order ? order : COMPARE(first, second);
}

const struct report_site *report_find_site(const struct report_sites *sites, uint64_t key) {
  if (!sites || !sites->count) return NULL;
  return bsearch(&(struct report_site){.key = key}, sites->items, sites->count,
                 sizeof *sites->items, report_by_site_key);
}

void report_add_site_figures(struct report_site_figures *sum,
                             const struct report_site_figures *part) {
  sum->at_peak_bytes = saturated_sum(sum->at_peak_bytes, part->at_peak_bytes);
  sum->live_bytes = saturated_sum(sum->live_bytes, part->live_bytes);
  sum->total_bytes = saturated_sum(sum->total_bytes, part->total_bytes);
  sum->held_bytes = saturated_sum(sum->held_bytes, part->held_bytes);
  sum->allocs = saturated_sum(sum->allocs, GREATER(part->allocs, 0));
  sum->frees = saturated_sum(sum->frees, GREATER(part->frees, 0));
  sum->untouched_bytes = saturated_sum(sum->untouched_bytes, GREATER(part->untouched_bytes, 0));
}

/* The square root of bytes x window, by Heron's method: the library may not link libm. */
int64_t report_sampling_error(const struct report_sites *sites, int64_t bytes) {
  if (!sites) return 0;
  double square = (double)bytes * (double)sites->window_bytes;
  if (square < 1) return 0;
  double root = (double)GREATER(bytes, sites->window_bytes) / 2 + 1;
  for (int round = 0; round < 64 && root * root > square * 1.0001; round++)
    root = (root + square / root) / 2;
  return (int64_t)root;
}
