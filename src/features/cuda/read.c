/* Copies devices, the driver's readings of them, and kernels. */
#include "features/cuda/model.h"
#include "features/cuda/section.h"
#include "report/read/reader.h"

static struct report_reading *read_reading(struct reader *reader,
                                           const struct capture_reading *record) {
  if (!record->clock_ns || record->used_bytes < 0 || record->tracked_bytes < 0) return NULL;
  struct report_reading *reading = ARENA_NEW(reader->arena, struct report_reading, 1);
  *reading = (struct report_reading){
      reader_since_start(reader, record->clock_ns), record->used_bytes, record->total_bytes,
      record->tracked_bytes,
      GREATER(record->used_bytes - record->tracked_bytes, REPORT_UNMEASURED)};
  return reading;
}

static int by_at_peak(const void *a, const void *b) {
  const struct report_device_library *first = a, *second = b;
  return COMPARE(second->at_peak_bytes, first->at_peak_bytes);
}

static void read_devices(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_device *record;
  READER_EACH(reader, RECORD_DEVICE, record) {
    if (!reader_expect(reader, record->space < process->space_count)) return;
    struct report_device *device = ARENA_NEW(reader->arena, struct report_device, 1);
    device->ordinal = record->ordinal;
    device->survived_refusals =
        record->follows_retries ? (int64_t)record->survived_refusals : REPORT_UNMEASURED;
    device->mapped_bytes = GREATER(record->mapped_bytes, 0);
    for (size_t i = 0; i < READING_MOMENTS; i++)
      device->readings[i] = read_reading(reader, &record->readings[i]);
    process->spaces[record->space].device = device;
  }
  const struct capture_device_library *share;
  READER_EACH(reader, RECORD_DEVICE_LIBRARY, share) {
    if (!reader_expect(reader,
                       share->space < process->space_count && reader_has_op(reader, share->op)))
      return;
    struct report_device *device = process->spaces[share->space].device;
    if (!device || share->peak_bytes <= 0) continue;
    *ARENA_APPEND(reader->arena, device->libraries, device->library_count) =
        (struct report_device_library){reader->ops[share->op].name, GREATER(share->live_bytes, 0),
                                       share->peak_bytes, GREATER(share->at_peak_bytes, 0)};
  }
  for (size_t i = 0; i < process->space_count; i++) {
    struct report_device *device = process->spaces[i].device;
    if (device)
      arena_sort(reader->arena, device->libraries, device->library_count, sizeof *device->libraries,
                 by_at_peak);
  }
}

static double mean_of(double sum, int64_t count, double most) {
  double mean = count > 0 ? sum / (double)count : REPORT_UNMEASURED;
  return mean >= 0 ? LESSER(mean, most) : REPORT_UNMEASURED;
}

static int64_t mean_size(double sum, int64_t count) {
  double mean = mean_of(sum, count, 0x1p62);
  return mean < 0 ? REPORT_UNMEASURED : (int64_t)(mean + 0.5);
}

static struct report_kernel read_kernel(struct reader *reader,
                                        const struct capture_kernel *record) {
  const struct capture_kernel_sums *sums = &record->sums;
  double means[FIGURE_KINDS];
  for (size_t i = 0; i < FIGURE_KINDS; i++)
    means[i] =
        mean_of(sums->figures[i].sum, sums->figures[i].count, i == FIGURE_FLOPS_PER_BYTE ? 1e9 : 1);
  const char *name = reader_tail_text(reader, record, record->name);
  int64_t shapes = sums->launches + sums->captured_launches;
  return (struct report_kernel){.name = name,
                                .launches = GREATER(sums->launches, 0),
                                .captured_launches = GREATER(sums->captured_launches, 0),
                                .records = GREATER(sums->records, 0),
                                .block_size = mean_size(sums->threads, shapes),
                                .grid_size = mean_size(sums->blocks, shapes),
                                .theoretical_occupancy = means[FIGURE_THEORETICAL_OCCUPANCY],
                                .achieved_occupancy = means[FIGURE_ACHIEVED_OCCUPANCY],
                                .efficiency = means[FIGURE_EFFICIENCY],
                                .bandwidth_use = means[FIGURE_BANDWIDTH_USE],
                                .flops_per_byte = means[FIGURE_FLOPS_PER_BYTE]};
}

static void read_gpu(struct reader *reader) {
  const struct capture_gpu *record = reader_next(reader, NULL, RECORD_GPU, sizeof *record);
  if (!record) return;
  struct report_gpu *gpu = reader->process->gpu = ARENA_NEW(reader->arena, struct report_gpu, 1);
  gpu->graph_launches = GREATER(record->graph_launches, 0);
  for (size_t i = 0; i < APART_KINDS; i++) {
    const struct capture_apart_total *total = &record->apart[i];
    gpu->apart[i] = (struct report_apart){GREATER(total->blocks, 0),
                                          total->unsized_blocks ? REPORT_UNMEASURED : total->bytes};
  }
}

void cuda_read(struct reader *reader) {
  struct report_process *process = reader->process;
  read_devices(reader);
  const struct capture_kernel *record;
  READER_EACH(reader, RECORD_KERNEL, record) {
    struct report_kernel kernel = read_kernel(reader, record);
    if (kernel.launches || kernel.captured_launches || kernel.records)
      *ARENA_APPEND(reader->arena, process->kernels, process->kernel_count) = kernel;
  }
  read_gpu(reader);
}
