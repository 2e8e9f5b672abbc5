/* The report model's devices and kernels. A negative figure was not measured. */
#pragma once

#include "base/arena.h"
#include "features/cuda/format.h"

struct report_kernel {
  const char *name;
  int64_t launches, block_size, grid_size; /* the sizes are means, in threads and in blocks */
  double theoretical_occupancy, achieved_occupancy, efficiency, bandwidth_use, flops_per_byte;
  const char *label;         /* the name, shortened if it is a mangled one */
  int64_t captured_launches; /* into graphs; they are not in `launches` */
  int64_t records;           /* calls of memspy_kernel_record */
};

/* The driver's figures for a whole device, beside what was tracked at that moment. */
struct report_reading {
  int64_t at_ns, used_bytes, total_bytes, tracked_bytes, unattributed_bytes;
};

/* What one library asked for, tagged or not. */
struct report_device_library {
  const char *name;
  int64_t live_bytes, peak_bytes, at_peak_bytes;
};

struct report_device {
  int64_t ordinal;
  int64_t survived_refusals;                        /* those that a retry made good */
  int64_t mapped_bytes;                             /* device addresses with live memory behind */
  struct report_reading *readings[READING_MOMENTS]; /* each may be NULL */
  struct report_device_library *libraries;          /* largest at_peak_bytes first */
  size_t library_count;
};

struct report_gpu {
  int64_t graph_launches;
  struct report_apart {
    int64_t blocks, bytes; /* totals, not what is live */
  } apart[APART_KINDS];
};

/* Sets each kernel's label from its name, so that no two are the same. */
void labels_give(struct arena *arena, struct report_kernel *kernels, size_t count);
/* The label in at most `columns`. It loses its namespaces first, and its arguments last. */
const char *labels_fit(struct arena *arena, const char *label, size_t columns);
