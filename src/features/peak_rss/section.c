#include "features/peak_rss/section.h"

static const struct field fields[] = {
    FIELD(report_process, peak_rss_bytes,
          "The kernel's high-water mark of the resident set. A reset does not lower it.",
          .label = "Peak RSS"),
    FIELD(report_process, peak_rss_is_final,
          "Whether that was read as the process ended. Otherwise it is a lower bound."),
};
static const struct field_table table = FIELD_TABLE(report_process, NULL, NULL, fields);

const struct report_section peak_rss_section = {.read = peak_rss_read, .process_fields = &table};
