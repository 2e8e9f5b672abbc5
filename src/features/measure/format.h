/* What a measure hands to its analysis. It is never stored. */
#pragma once

#include "capture/format.h"

/* src/python/memspy/_library.py repeats these two structs. */
struct measure_figures {
  char space[CAPTURE_MAX_NAME + 1];
  int64_t peak_bytes, kept_bytes;
  int64_t role_bytes[ROLE_COUNT]; /* of the blocks that roles follow, at the peak */
  uint64_t site_count;            /* which may be more than there was room for */
};

enum {
  MEASURE_ESTIMATED = 1,
  MEASURE_TO_FIT = 2, /* a sample of bytes whose sum the peak has exactly */
  MEASURE_IMPORT = 4,
};

struct measure_site {
  uint64_t site;
  int64_t at_peak_bytes;
  uint64_t flags;
};
