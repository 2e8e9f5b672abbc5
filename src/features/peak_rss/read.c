#include "features/peak_rss/format.h"
#include "features/peak_rss/section.h"
#include "report/read/reader.h"

void peak_rss_read(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_peak_rss *record =
      reader_next(reader, NULL, RECORD_PEAK_RSS, sizeof *record);
  process->peak_rss_bytes = REPORT_UNMEASURED;
  if (!record || record->bytes <= 0) return;
  process->peak_rss_is_final = record->is_final && process->state == STATE_EXITED;
  process->peak_rss_bytes = record->bytes;
}
