/* The ranks of a job: which process stands for each, and how they compare. */
#pragma once

#include "report/render/page.h"

struct ranks {
  struct report_process **mains; /* one for each rank that was found, in order of rank */
  size_t count;
  int64_t expected; /* the job's size by its launcher, or 0 */
};

struct ranks ranks_find(struct arena *arena, const struct report *report);

/* The process that stands for `rank`, or NULL. */
struct report_process *ranks_main(const struct ranks *ranks, int64_t rank);

/* "2, 5-7" for the ranks that have no capture, or NULL. */
const char *ranks_missing(struct arena *arena, const struct ranks *ranks);

void ranks_write_heading(struct page *page, const struct ranks *ranks);
/* Writes a line for each rank, and what stands out. Returns the rank to look at first. */
struct report_process *ranks_write(struct page *page, const struct ranks *ranks);

/* The main process with the highest peak; failing that, the highest that is not a fork. */
struct report_process *process_leading(const struct report *report);
/* report_is_minor, also for an outline. */
bool process_is_minor(const struct report_process *process);
/* "rank 3" or "pid 4121" */
const char *process_name(struct arena *arena, const struct report_process *process);
/* Its state, or "unknown" if it left no mark and ran where we cannot look. */
const char *process_state(const struct report_process *process);
