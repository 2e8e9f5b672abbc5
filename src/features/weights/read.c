/* Copies the model files that were mapped. */
#include "features/stacks/model.h"
#include "features/weights/format.h"
#include "features/weights/section.h"
#include "report/read/reader.h"

void weights_read(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_weights_file *record;
  READER_EACH(reader, RECORD_WEIGHTS_FILE, record) {
    *ARENA_APPEND(reader->arena, process->weights_files, process->weights_file_count) =
        (struct report_weights_file){reader_tail_text(reader, record, record->path),
                                     not_below_zero(record->mapped_bytes)};
  }
}
