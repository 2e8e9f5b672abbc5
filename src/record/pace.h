/* Spaces periodic work by what it cost last time, so that it takes a set share of the run. */
#pragma once

#include "base/sys.h"

enum { PACE_RUN_PER_WORK = 1000 };

/* When work that began at `began_ns`, and ends now, may run again. */
static inline int64_t pace_next_ns(int64_t began_ns, int64_t min_interval_ns) {
  int64_t interval_ns = PACE_RUN_PER_WORK * (sys_clock_ns(CLOCK_MONOTONIC) - began_ns);
  return began_ns + GREATER(interval_ns, min_interval_ns);
}
