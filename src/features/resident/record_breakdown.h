/* Measures what the process's resident pages hold. Call it inside a guard, with no lock held that
 * the mmap space needs. */
#pragma once

#include "features/resident/record_owners.h"

struct measurement {
  struct capture_breakdown *breakdown; /* only rss_bytes and what follows it are filled in */
  struct capture_detail *detail;
  struct capture_absent *absent;
  /* Gets a measurement that has succeeded, with all of its owners. */
  void (*keep)(struct measurement taken, struct owners *owners);
};

/* Without `exact`, a large process
 * may be counted in a quicker way (guest/proc/quick_smaps.h). Returns 0 or an errno value. */
int breakdown_measure(struct measurement out, bool exact);
