/* What counts against a limit besides the space: the rest of the host's or the device's memory. */
#pragma once

#include "cli/fit/samples.h"

enum whole { WHOLE_SPACE, WHOLE_RSS, WHOLE_JOB, WHOLE_DEVICE };

struct outside {
  enum whole whole; /* what the limit is on */
  int64_t bytes;
  int64_t kept_bytes;    /* the part that is free memory in the space's allocator */
  int64_t foreign_bytes; /* the part of a device that nobody was seen to ask for */
  int64_t natural_limit; /* the device's size or the cgroup's limit, or REPORT_UNMEASURED */
  /* These two are for each unit of size, and only outside_of sets them. */
  double counted_slope; /* of the host's other spaces, which are exact */
  double seen_slope;    /* of the rest, if it clearly grew */
};

/* `process` and `space` are of `report`. */
struct outside outside_of_run(const struct report *report, const struct report_process *process,
                              const struct report_space *space, bool is_space_asked);
struct outside outside_of_sample(const struct samples *samples, const struct sample *sample);
/* The most that any run had, and how it grew. */
struct outside outside_of(const struct samples *samples);
