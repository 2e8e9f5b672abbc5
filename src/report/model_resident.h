/* The report model's measured fragmentation. A negative figure was not measured. */
#pragma once

#include "report/path.h"

struct report_stranded {
  struct report_path path;
  const char *library;
  int64_t stranded_bytes;
};

/* The parts are resident bytes, and add up to rss_bytes. */
struct report_resident {
  int64_t rss_bytes, live_bytes, rounding_bytes, stranded_bytes, retained_bytes, mmap_bytes;
  int64_t file_bytes, static_bytes, memspy_bytes, unexplained_bytes;
  struct report_stranded *stranded_by; /* largest first */
  size_t stranded_count;
};

struct report_holes {
  int64_t reserved_bytes, free_bytes, largest_free_bytes, count;
};
