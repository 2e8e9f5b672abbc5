/* A quick stand-in for smaps, which inspects every resident page of a large process. It counts
 * anonymous pages with mincore, takes the total of file pages from the kernel's counters, and
 * checks the result against those counters. */
#pragma once

#include "guest/proc/resident_pages.h"

struct quick_smaps {
  int64_t library_bytes; /* the file pages of loaded objects, which no area was credited with */
  bool done;             /* false: discard what was visited, and read smaps */
};

/* The kernel's running count of RSS in its two parts, or zeros. */
struct rss_counters {
  int64_t anonymous_bytes, file_bytes;
};
struct rss_counters quick_smaps_counters(void);

/* Either rules the quick way out. */
struct quick_smaps_limits {
  bool uses_swap;   /* mincore cannot tell a page in swap from one that was never written */
  bool is_filtered; /* seccomp filters, such as systemd's, may kill a process that calls mincore */
};
struct quick_smaps_limits quick_smaps_limits(void);

/* Like smaps_read. `scratch` must not be in use when `visit` returns. */
struct quick_smaps quick_smaps_read(struct smaps_buffers *buffers, struct presence *scratch,
                                    smaps_visitor *visit, void *context);
