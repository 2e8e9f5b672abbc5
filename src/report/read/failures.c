/* Who held a space when an allocation last failed in it. */
#include "report/model/failure.h"
#include "report/read/reader.h"

void reader_read_failures(struct reader *reader) {
  const struct capture_failure *record;
  READER_EACH(reader, RECORD_FAILURE, record) {
    if (!reader_expect(reader, record->space < reader->process->space_count &&
                                   record->holder_count <= CAPTURE_FAILURE_HOLDERS))
      return;
    struct report_space *space = &reader->process->spaces[record->space];
    if (!record->clock_ns || !space->last_failure_op) continue; /* a reset clears the latter */
    struct report_failure *failure = ARENA_NEW(reader->arena, struct report_failure, 1);
    failure->at_ns = reader_since_start(reader, record->clock_ns);
    failure->live_bytes = GREATER(record->live_bytes, 0);
    for (const struct capture_holder *holder = record->holders;
         holder < record->holders + record->holder_count; holder++)
      if (holder->row < reader->row_count && reader->rows[holder->row] && holder->bytes > 0)
        *ARENA_APPEND(reader->arena, failure->holders, failure->holder_count) =
            (struct report_holder){reader->rows[holder->row], holder->bytes};
    space->failure = failure;
  }
}
