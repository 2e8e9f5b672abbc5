#include "features/teardown/format.h"
#include "features/teardown/section.h"
#include "report/read/reader.h"

void teardown_read(struct reader *reader) {
  struct report_process *process = reader->process;
  for (size_t i = 0; i < process->space_count; i++) {
    struct report_space *space = &process->spaces[i];
    space->last_fall_bytes = space->before_teardown_bytes < 0 ? REPORT_UNMEASURED : 0;
  }
  const struct capture_last_fall *record;
  READER_EACH(reader, RECORD_LAST_FALL, record) {
    if (!reader_expect(reader, record->space < process->space_count)) return;
    struct report_space *space = &process->spaces[record->space];
    if (space->before_teardown_bytes >= 0)
      space->last_fall_bytes =
          not_below_zero(LESSER(record->bytes, space->peak_bytes - space->before_teardown_bytes));
  }
}
