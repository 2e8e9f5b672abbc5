/* Splits a device into PyTorch's tensors, its idle cache and the rest, and says why a tensor
 * failed. */
#include "engines/torch/analyse_cache.h"

#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "engines/torch/cache/format.h"
#include "engines/torch/model.h"
#include "features/cuda/model.h"
#include "features/resident/analyse_holes.h"

/* A library with less than one part in this many of a device is not what filled it. */
enum { MIN_OUTSIDER_PART = 10 };

static int by_bytes(const void *a, const void *b) {
  const struct report_outsider *first = a, *second = b;
  return COMPARE(second->bytes, first->bytes);
}

static void divide(struct arena *arena, struct report_split *split) {
  if (split->foreign_bytes || split->tensor_bytes > split->cache_bytes ||
      split->cache_bytes > split->total_bytes) {
    split->idle_bytes = split->outside_bytes = REPORT_UNMEASURED;
    split->library_count = 0;
    return;
  }
  split->idle_bytes = split->cache_bytes - split->tensor_bytes;
  split->outside_bytes = split->total_bytes - split->cache_bytes;
  arena_sort(arena, split->libraries, split->library_count, sizeof *split->libraries, by_bytes);
}

static void split_device(struct arena *arena, const struct report_device *device,
                         const struct report_tensors *tensors, enum report_split_moment moment) {
  struct report_split *split = tensors->splits[moment];
  for (size_t i = 0; i < device->library_count; i++) {
    const struct report_device_library *library = &device->libraries[i];
    int64_t bytes = moment == SPLIT_NOW ? library->live_bytes : library->at_peak_bytes;
    split->total_bytes = saturated_sum(split->total_bytes, bytes);
    if (strcmp(library->name, CAPTURE_CACHE_LIBRARY) == 0) {
      split->cache_bytes = bytes;
    } else {
      report_add_outsider(arena, split, library->name, bytes);
    }
  }
  divide(arena, split);
}

/* advise_on_holes gives the reason where that is the holes. */
static void explain_failure(struct arena *arena, struct report_process *process,
                            const struct report_space *space, bool refused) {
  const struct report_tensors *tensors = space->tensors;
  const struct report_split *split = tensors->splits[SPLIT_AT_FAILURE];
  if (split->idle_bytes < 0) return;
  struct number request = number_bytes(space->last_failure_bytes);
  if (!refused) {
    report_advise(arena, process, "failed_by_limit",
                  "PyTorch turned down %s in %s without asking the driver, with %s reserved. Look "
                  "for a limit such as torch.cuda.set_per_process_memory_fraction.",
                  request.text, space->name,
                  number_bytes(split->tensor_bytes + split->idle_bytes).text);
    return;
  }
  /* Another library is blamed only if freeing its memory would have let the request succeed. */
  if (!split->library_count || tensors->driver_free_bytes < 0) return;
  const struct report_outsider *largest = split->libraries;
  if (largest->bytes >= split->total_bytes / MIN_OUTSIDER_PART &&
      largest->bytes >= space->last_failure_bytes - tensors->driver_free_bytes)
    report_advise(arena, process, "failed_by_outsider",
                  "When %s failed in %s, %s held %s of the device outside PyTorch. That would "
                  "have been enough, and PyTorch's own figures do not show it.",
                  request.text, space->name, largest->library, number_bytes(largest->bytes).text);
}

static const char *remedy(struct arena *arena, const struct report_tensors *tensors,
                          const struct report_holes *holes) {
  if (!holes_are_pinned(holes))
    return "Most of it is in empty segments that PyTorch kept, as it does for a CUDA graph.";
  return arena_printf(
      arena, "Tensors of %s strand %s of it. %s", stranded_label(arena, holes->stranded_by),
      number_bytes(holes->stranded_by->stranded_bytes).text,
      tensors->expandable ? "Allocate them together, before the short-lived ones."
                          : "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True lets PyTorch "
                            "return the free parts of a segment.");
}

static void advise_on_holes(struct arena *arena, struct report_process *process,
                            const struct report_space *space) {
  const struct report_tensors *tensors = space->tensors;
  const struct report_holes *failed = space->holes->at_failure;
  /* PyTorch could have added what the driver had left, but for the holes. */
  if (failed &&
      holes_advise_on_failure(arena, process, space, GREATER(tensors->driver_free_bytes, 0),
                              remedy(arena, tensors, failed)))
    return;
  if (failed && failed->request_bytes <= failed->largest_free_bytes) {
    report_advise(arena, process, "failed_beside_hole",
                  "A request for %s failed in %s beside a hole of %s. PyTorch keeps a hole for the "
                  "stream, graph or size of tensor that it came from, and until other streams are "
                  "done with it.",
                  number_bytes(failed->request_bytes).text, space->name,
                  number_bytes(failed->largest_free_bytes).text);
  } else if (!tensors->expandable) {
    holes_advise_on_fragmentation(arena, process, space, remedy(arena, tensors, space->holes));
  }
}

void torch_analyse_cache(struct arena *arena, struct report_process *process,
                         const struct report_space *space) {
  const struct report_tensors *tensors = space->tensors;
  const struct report_space *whole = report_find_space(process, tensors->device);
  split_device(arena, whole->device, tensors, SPLIT_AT_PEAK);
  split_device(arena, whole->device, tensors, SPLIT_NOW);
  if (tensors->splits[SPLIT_AT_FAILURE]) {
    divide(arena, tensors->splits[SPLIT_AT_FAILURE]);
    /* What the driver refused another library may have been meant for PyTorch. */
    explain_failure(arena, process, space, tensors->was_refused || whole->last_failure_op);
  }
  if (space->holes) advise_on_holes(arena, process, space);
}
