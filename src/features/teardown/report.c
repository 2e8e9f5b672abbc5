#include "base/number.h"
#include "features/teardown/format.h"
#include "report/model/section.h"
#include "report/read/reader.h"
#include "report/render/page.h"

enum { MIN_SHOWN_BYTES = 16 << 20 };

static void read_last_falls(struct reader *reader) {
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

static void write_text(struct page *page, const struct report_process *process,
                       const struct report_space *space) {
  (void)process;
  if (space->last_fall_bytes < GREATER(MIN_SHOWN_BYTES, space->peak_bytes / 4)) return;
  page_gap(page);
  page_line(page, "Another %s was freed just before the end, as the locals of a main function are.",
            number_bytes(space->last_fall_bytes).text);
}

static const struct field fields[] = {
    FIELD(report_space, last_fall_bytes,
          "What was freed just before the work ended, with next to nothing allocated in between, "
          "as the locals of a main function are. Under 1 MiB it is 0."),
};
static const struct field_table table = FIELD_TABLE(report_space, NULL, NULL, fields);

const struct report_section teardown_section = {
    .read = read_last_falls, .space_fields = &table, .space_text = write_text};
