/* Points out the model files that were mapped. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/resident/model.h"
#include "features/stacks/model.h"
#include "features/weights/section.h"

/* A breakdown keeps only the end of a long path, after three dots. */
static bool is_same_file(const char *path, const char *kept) {
  if (strncmp(kept, "...", 3) != 0) return strcmp(path, kept) == 0;
  size_t length = strlen(path), kept_length = strlen(kept + 3);
  return length >= kept_length && strcmp(path + length - kept_length, kept + 3) == 0;
}

static int64_t written_bytes(const struct report_resident *resident, const char *path) {
  for (size_t i = 0; resident && i < resident->file_count; i++)
    if (is_same_file(path, resident->files[i].path)) return resident->files[i].written_bytes;
  return 0;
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
