/* Points out the model files that were mapped. */
#include "base/buffer.h"
#include "base/number.h"
#include "features/resident/model.h"
#include "features/stacks/model.h"
#include "features/weights/section.h"

/* NULL if it was not among the largest files that were mapped then. */
static const struct report_mapped_file *find_file(const struct report_resident *resident,
                                                  const char *path) {
  for (size_t i = 0; resident && i < resident->file_count; i++)
    if (owners_is_same_file(path, resident->files[i].path)) return &resident->files[i];
  return NULL;
}

static int64_t written_bytes(const struct report_resident *resident, const char *path) {
  const struct report_mapped_file *file = find_file(resident, path);
  return file ? file->written_bytes : 0;
}

static bool has_any(const struct report_process *process, const struct report_resident *resident) {
  for (size_t i = 0; i < process->weights_file_count; i++)
    if (find_file(resident, process->weights_files[i].path)) return true;
  return false;
}

/* A loader that copies the weights gives the files up while the heap stays. A program that is done
 * with its model gives up both. */
static bool were_only_read(const struct report_process *process) {
  const struct report_resident *now = process->resident_now, *peak = process->resident_near_peak;
  if (!now || has_any(process, now)) return false;
  if (!has_any(process, peak)) return peak != NULL;
  return now->heap_live_bytes >= peak->heap_live_bytes / 2;
}

void weights_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  const struct report_weights_file *files = process->weights_files;
  size_t count = process->weights_file_count;
  int64_t mapped = 0, written = 0;
  for (size_t i = 0; i < count; i++) {
    struct report_weights_file file = files[i];
    mapped = saturated_sum(mapped, file.mapped_bytes);
    int64_t most = GREATER(written_bytes(process->resident_near_peak, file.path),
                           written_bytes(process->resident_now, file.path));
    written = saturated_sum(written, not_below_zero(most));
  }
  if (!count) return;
  /* The list was released as a part of "stacks". */
  if (process->modules) {
    process->modules->weights_files = process->weights_files;
    process->modules->weights_file_count = count;
  }
  process->weights_stay_mapped = !were_only_read(process);
  if (!process->weights_stay_mapped) return;
  report_note(
      analysis->arena, process, "mapped_weights",
      "Weights are a file mapping: %s of %s%s. Mapped bytes are not in the heap. %s",
      number_bytes(mapped).text, owners_file_label(analysis->arena, files->path),
      count > 1 ? arena_printf(analysis->arena, " and %zu more", count - 1) : "",
      written > mapped / 100
          ? arena_printf(analysis->arena, "%s of them were written, and are now private memory.",
                         number_bytes(written).text)
          : "The kernel can share and drop those pages that are only read.");
}
