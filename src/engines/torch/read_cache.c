/* Copies what was recorded of PyTorch's cache on each device. */
#include "engines/torch/cache/format.h"
#include "engines/torch/model.h"
#include "engines/torch/section.h"
#include "report/read/reader.h"

static struct capture_unmapped read_unmapped(struct reader *reader, uint32_t space) {
  const struct capture_unmapped *record;
  READER_EACH(reader, RECORD_UNMAPPED, record) if (record->space == space) return *record;
  return (struct capture_unmapped){.at_peak_bytes = REPORT_UNMEASURED,
                                   .now_bytes = REPORT_UNMEASURED,
                                   .at_failure_bytes = REPORT_UNMEASURED};
}

static struct report_split *new_split(struct arena *arena, struct capture_cache_level level,
                                      int64_t unmapped_bytes) {
  struct report_split *split = ARENA_NEW(arena, struct report_split, 1);
  *split = (struct report_split){.tensor_bytes = GREATER(level.tensor_bytes, 0),
                                 .foreign_bytes = level.foreign_bytes,
                                 .unmapped_bytes = unmapped_bytes};
  return split;
}

static void read_failure(struct reader *reader, const struct capture_cache_failure *failure,
                         int64_t unmapped_bytes, struct report_tensors *tensors) {
  struct report_split *split = new_split(reader->arena, failure->level, unmapped_bytes);
  split->total_bytes = GREATER(failure->device_bytes, 0);
  split->cache_bytes = failure->cache_bytes;
  for (size_t i = 0; i < COUNT_OF(failure->outsiders) && failure->outsiders[i].bytes; i++) {
    const struct capture_outsider *outsider = &failure->outsiders[i];
    /* The op may be newer than the copy of a running process. */
    if (reader_has_op(reader, outsider->op))
      report_add_outsider(reader->arena, split, reader->ops[outsider->op].name, outsider->bytes);
  }
  tensors->splits[SPLIT_AT_FAILURE] = split;
  tensors->driver_free_bytes = GREATER(failure->driver_free_bytes, REPORT_UNMEASURED);
  tensors->unattributed_bytes = GREATER(failure->unattributed_bytes, REPORT_UNMEASURED);
  tensors->was_refused = failure->refused;
}

void torch_read(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_tensors *record;
  READER_EACH(reader, RECORD_TENSORS, record) {
    if (!reader_expect(reader, record->space < process->space_count &&
                                   record->device_space < process->space_count))
      return;
    struct report_space *space = &process->spaces[record->space];
    const struct report_space *whole = &process->spaces[record->device_space];
    if (!reader_expect(reader, whole->device && !space->tensors &&
                                   report_find_space(process, whole->name) == whole))
      return;
    struct capture_unmapped unmapped = read_unmapped(reader, record->space);
    struct capture_cache_level now = {space->live_bytes - not_below_zero(unmapped.now_bytes),
                                      record->foreign_bytes};
    space->tensors = ARENA_NEW(reader->arena, struct report_tensors, 1);
    *space->tensors = (struct report_tensors){
        .device = whole->name,
        .expandable = record->expandable,
        .recoveries = GREATER(record->recoveries, 0),
        .splits = {new_split(reader->arena, record->at_peak, unmapped.at_peak_bytes),
                   new_split(reader->arena, now, unmapped.now_bytes)},
        .driver_free_bytes = REPORT_UNMEASURED,
        .unattributed_bytes = REPORT_UNMEASURED};
    if (record->failure.complete && space->last_failure_op)
      read_failure(reader, &record->failure, unmapped.at_failure_bytes, space->tensors);
  }
}
