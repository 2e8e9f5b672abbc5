#include "features/peak_rss/format.h"
#include "features/resident/model.h"
#include "report/model/section.h"
#include "report/read/reader.h"

static int64_t rss_of(const struct report_resident *resident) {
  return resident ? resident->rss_bytes : 0;
}

static void read_peak_rss(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_peak_rss *record =
      reader_next(reader, NULL, RECORD_PEAK_RSS, sizeof *record);
  process->peak_rss_bytes = REPORT_UNMEASURED;
  if (!record || record->bytes <= 0) return;
  process->peak_rss_is_final = record->is_final && process->state == STATE_EXITED;
  /* A breakdown may be newer than the last reading of the mark. */
  int64_t measured = GREATER(rss_of(process->resident_near_peak), rss_of(process->resident_now));
  process->peak_rss_bytes = GREATER(record->bytes, measured);
}

static const struct field fields[] = {
    FIELD(report_process, peak_rss_bytes,
          "The kernel's high-water mark of the resident set. A reset does not lower it.",
          .label = "Peak RSS"),
    FIELD(report_process, peak_rss_is_final,
          "Whether that was read as the process ended. Otherwise it is a lower bound."),
};
static const struct field_table table = FIELD_TABLE(report_process, NULL, NULL, fields);

const struct report_section peak_rss_section = {.read = read_peak_rss, .process_fields = &table};
