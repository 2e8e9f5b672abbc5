/* Splits a device into PyTorch's tensors, its idle cache and the rest. */
#include "features/tensors/report.h"

#include <string.h>

#include "base/number.h"
#include "features/cuda/model.h"
#include "features/tensors/format.h"
#include "report/model/section.h"
#include "report/read/reader.h"

static void add_outsider(struct arena *arena, struct report_split *split, const char *library,
                         int64_t bytes) {
  if (bytes > 0)
    *ARENA_APPEND(arena, split->libraries, split->library_count) =
        (struct report_outsider){library, bytes};
}

static int by_bytes(const void *a, const void *b) {
  const struct report_outsider *first = a, *second = b;
  return COMPARE(second->bytes, first->bytes);
}

static void divide(struct arena *arena, struct report_split *split, int64_t cache_bytes,
                   struct capture_cache_level level) {
  split->tensor_bytes = GREATER(level.tensor_bytes, 0);
  if (level.foreign_bytes || split->tensor_bytes > cache_bytes ||
      cache_bytes > split->total_bytes) {
    split->idle_bytes = split->outside_bytes = REPORT_UNMEASURED;
    split->library_count = 0;
    return;
  }
  split->idle_bytes = cache_bytes - split->tensor_bytes;
  split->outside_bytes = split->total_bytes - cache_bytes;
  arena_sort(arena, split->libraries, split->library_count, sizeof *split->libraries, by_bytes);
}

static struct report_split *split_device(struct arena *arena, const struct report_device *device,
                                         enum report_split_moment moment,
                                         struct capture_cache_level level) {
  struct report_split *split = ARENA_NEW(arena, struct report_split, 1);
  int64_t cache_bytes = 0;
  for (size_t i = 0; i < device->library_count; i++) {
    const struct report_device_library *library = &device->libraries[i];
    int64_t bytes = moment == SPLIT_NOW ? library->live_bytes : library->at_peak_bytes;
    split->total_bytes = saturated_sum(split->total_bytes, bytes);
    if (strcmp(library->name, CAPTURE_CACHE_LIBRARY) == 0) {
      cache_bytes = bytes;
    } else {
      add_outsider(arena, split, library->name, bytes);
    }
  }
  divide(arena, split, cache_bytes, level);
  return split;
}

static void read_failure(struct reader *reader, const struct capture_cache_failure *failure,
                         struct report_tensors *tensors) {
  struct report_split *split = ARENA_NEW(reader->arena, struct report_split, 1);
  split->total_bytes = GREATER(failure->device_bytes, 0);
  for (size_t i = 0; i < COUNT_OF(failure->outsiders) && failure->outsiders[i].bytes; i++) {
    const struct capture_outsider *outsider = &failure->outsiders[i];
    if (reader_has_op(reader,
                      outsider->op)) /* it may be newer than the copy of a running process */
      add_outsider(reader->arena, split, reader->ops[outsider->op].name, outsider->bytes);
  }
  divide(reader->arena, split, failure->cache_bytes, failure->level);
  tensors->splits[SPLIT_AT_FAILURE] = split;
  tensors->driver_free_bytes = GREATER(failure->driver_free_bytes, REPORT_UNMEASURED);
  tensors->unattributed_bytes = GREATER(failure->unattributed_bytes, REPORT_UNMEASURED);
}

/* report_holes.c gives the reason where that is the holes. */
static void explain_failure(struct reader *reader, const struct report_space *space, bool refused) {
  const struct report_tensors *tensors = space->tensors;
  const struct report_split *split = tensors->splits[SPLIT_AT_FAILURE];
  if (split->idle_bytes < 0) return;
  struct number request = number_bytes(space->last_failure_bytes);
  if (!refused) {
    report_advise(reader->arena, reader->process, "failed_by_limit",
                  "PyTorch turned down %s in %s without asking the driver, with %s reserved. Look "
                  "for a limit such as torch.cuda.set_per_process_memory_fraction.",
                  request.text, space->name,
                  number_bytes(split->tensor_bytes + split->idle_bytes).text);
    return;
  }
  /* Another library is blamed if it holds a tenth of the device, and if freeing its memory would
   * have let the request succeed. */
  if (!split->library_count || tensors->driver_free_bytes < 0) return;
  const struct report_outsider *largest = split->libraries;
  if (largest->bytes >= split->total_bytes / 10 &&
      largest->bytes >= space->last_failure_bytes - tensors->driver_free_bytes)
    report_advise(reader->arena, reader->process, "failed_by_outsider",
                  "When %s failed in %s, %s held %s of the device outside PyTorch. That would "
                  "have been enough, and PyTorch's own figures do not show it.",
                  request.text, space->name, largest->library, number_bytes(largest->bytes).text);
}

static struct capture_unmapped read_unmapped(struct reader *reader, uint32_t space) {
  const struct capture_unmapped *record;
  READER_EACH(reader, RECORD_UNMAPPED, record) if (record->space == space) return *record;
  return (struct capture_unmapped){.at_peak_bytes = REPORT_UNMEASURED,
                                   .now_bytes = REPORT_UNMEASURED,
                                   .at_failure_bytes = REPORT_UNMEASURED};
}

static void read_tensors(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_tensors *record;
  READER_EACH(reader, RECORD_TENSORS, record) {
    if (!reader_expect(reader, record->space < process->space_count &&
                                   record->device_space < process->space_count))
      return;
    struct report_space *space = &process->spaces[record->space];
    const struct report_space *whole = &process->spaces[record->device_space];
    if (!reader_expect(reader, whole->device && !space->tensors)) return;
    struct capture_unmapped unmapped = read_unmapped(reader, record->space);
    int64_t mapped_bytes = space->live_bytes - not_below_zero(unmapped.now_bytes);
    struct report_tensors *tensors = ARENA_NEW(reader->arena, struct report_tensors, 1);
    *tensors = (struct report_tensors){
        .device = whole->name,
        .expandable = record->expandable,
        .recoveries = GREATER(record->recoveries, 0),
        .splits = {split_device(reader->arena, whole->device, SPLIT_AT_PEAK, record->at_peak),
                   split_device(reader->arena, whole->device, SPLIT_NOW,
                                (struct capture_cache_level){mapped_bytes, record->foreign_bytes})},
        .driver_free_bytes = REPORT_UNMEASURED,
        .unattributed_bytes = REPORT_UNMEASURED};
    tensors->splits[SPLIT_AT_PEAK]->unmapped_bytes = unmapped.at_peak_bytes;
    tensors->splits[SPLIT_NOW]->unmapped_bytes = unmapped.now_bytes;
    space->tensors = tensors;
    if (!record->failure.complete || !space->last_failure_op) continue;
    read_failure(reader, &record->failure, tensors);
    tensors->splits[SPLIT_AT_FAILURE]->unmapped_bytes = unmapped.at_failure_bytes;
    /* What the driver refused another library may have been meant for PyTorch. */
    explain_failure(reader, space, record->failure.refused || whole->last_failure_op);
  }
}

const struct report_section tensors_section = {
    .read = read_tensors, .space_fields = &tensors_space_table, .space_text = tensors_write_text};
