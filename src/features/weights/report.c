/* Points out the model files that were mapped. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/resident/model.h"
#include "features/stacks/model.h"
#include "features/weights/format.h"
#include "report/model/section.h"
#include "report/read/reader.h"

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

static void read_weights(struct reader *reader) {
  struct report_process *process = reader->process;
  struct report_weights_file *files = NULL;
  size_t count = 0;
  int64_t mapped = 0, written = 0;
  const struct capture_weights_file *record;
  READER_EACH(reader, RECORD_WEIGHTS_FILE, record) {
    struct report_weights_file file = {reader_tail_text(reader, record, record->path),
                                       not_below_zero(record->mapped_bytes)};
    *ARENA_APPEND(reader->arena, files, count) = file;
    mapped = saturated_sum(mapped, file.mapped_bytes);
    int64_t most = GREATER(written_bytes(process->resident_near_peak, file.path),
                           written_bytes(process->resident_now, file.path));
    written = saturated_sum(written, not_below_zero(most));
  }
  if (!count) return;
  /* The list was released as a part of "stacks". */
  if (process->modules) {
    process->modules->weights_files = files;
    process->modules->weights_file_count = count;
  }
  report_note(
      reader->arena, process, "mapped_weights",
      "Weights are a file mapping: %s of %s%s. Mapped bytes are not in the heap. %s",
      number_bytes(mapped).text, owners_file_label(reader->arena, files->path),
      count > 1 ? arena_printf(reader->arena, " and %zu more", count - 1) : "",
      written > mapped / 100
          ? arena_printf(reader->arena, "%s of them were written, and are now private memory.",
                         number_bytes(written).text)
          : "The kernel can share and drop those pages that are only read.");
}

const struct report_section weights_section = {.read = read_weights};
