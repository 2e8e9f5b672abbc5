#include "features/teardown/section.h"

static const struct field fields[] = {
    FIELD(report_space, last_fall_bytes,
          "What was freed just before the work ended, with next to nothing allocated in between, "
          "as the locals of a main function are. Under 1 MiB it is 0."),
};
static const struct field_table table = FIELD_TABLE(report_space, NULL, NULL, fields);

const struct report_section teardown_section = {
    .read = teardown_read, .space_fields = &table, .space_text = teardown_write_text};
