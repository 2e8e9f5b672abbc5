/* A space's sites (capture/site.h), with the writers' cells added up. The sites of a row add up to
 * that row. They come from a capture alone: a JSON report has the window, and what features made of
 * the sites. */
#pragma once

#include "capture/site.h"

/* Of a site, and of each sum of sites: a line, or a native stack. */
struct report_site_figures {
  int64_t at_peak_bytes, total_bytes;
  int64_t live_bytes, held_bytes; /* as report/model/model.h tells them apart */
  int64_t allocs, frees;          /* of a sampled site: how many samples */
  int64_t untouched_bytes;        /* the part of at_peak_bytes that was found not to be resident */
};

struct report_site {
  uint64_t key;
  const struct report_op *op;
  struct report_site_figures figures;
  /* Since the start. The last two are of the blocks or samples that were counted, and give their
   * mean size. own_bytes is 0 for the samples of earlier releases. */
  int64_t made_bytes, counted_blocks, own_bytes;
  bool is_freed_elsewhere; /* a thread has freed more of it than it made */
};

struct report_sites {
  struct report_site *items; /* by row, then by key */
  size_t count;
  int64_t window_bytes; /* the most that one sample stood for */
};

/* NULL if there is none. `sites` may be NULL. */
const struct report_site *report_find_site(const struct report_sites *sites, uint64_t key);

/* For arena_sort, of report_site. */
int report_by_site_key(const void *a, const void *b);

void report_add_site_figures(struct report_site_figures *sum,
                             const struct report_site_figures *part);

/* A bound on the standard error of `bytes` that were estimated from samples; 0 without sites. */
int64_t report_sampling_error(const struct report_sites *sites, int64_t bytes);
