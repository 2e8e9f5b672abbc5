#include "engines/jax/model.h"
#include "engines/jax/watch/format.h"
#include "report/read/reader.h"

void jax_read(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_donation *record;
  READER_EACH(reader, RECORD_DONATION, record) {
    *ARENA_APPEND(reader->arena, process->donations, process->donation_count) =
        (struct report_donation){reader_text(reader, record->function, sizeof record->function),
                                 reader_text(reader, record->arguments, sizeof record->arguments),
                                 reader_text(reader, record->option, sizeof record->option),
                                 not_below_zero(record->bytes)};
    /* XLA's thread may still hold a call's arguments as the next call begins. */
    process->late_bytes = GREATER(process->late_bytes, record->bytes);
  }
}
