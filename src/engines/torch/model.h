/* The report model's split of a device around PyTorch's cache. A negative figure was not
 * measured. */
#pragma once

#include "base/arena.h"

/* A device at one moment: total = tensors + idle + outside. The last two are not measured if
 * PyTorch held segments that another library had obtained for it. */
struct report_split {
  int64_t total_bytes, tensor_bytes, idle_bytes, outside_bytes;
  int64_t unmapped_bytes; /* of tensors with no memory behind them, which are in none of those */
  struct report_outsider {
    const char *library;
    int64_t bytes;
  } * libraries; /* the parts of outside_bytes, largest first */
  size_t library_count;
  /* What a capture has, from which the analysis finds the parts. */
  int64_t cache_bytes, foreign_bytes;
};

enum report_split_moment { SPLIT_AT_PEAK, SPLIT_NOW, SPLIT_AT_FAILURE, SPLIT_MOMENTS };

/* It belongs to the space of the tensors. */
struct report_tensors {
  const char *device; /* the name of the space that is split */
  bool expandable;
  int64_t recoveries; /* tensors that were allocated after the driver had refused memory */
  struct report_split *splits[SPLIT_MOMENTS];    /* each may be NULL */
  int64_t driver_free_bytes, unattributed_bytes; /* at the failure */
  bool was_refused; /* by the driver, and not by a limit of PyTorch's own. Only a capture has it. */
};

static inline void report_add_outsider(struct arena *arena, struct report_split *split,
                                       const char *library, int64_t bytes) {
  if (bytes > 0)
    *ARENA_APPEND(arena, split->libraries, split->library_count) =
        (struct report_outsider){library, bytes};
}
