#include "features/dry_run/section.h"

const struct report_section dry_run_section = {
    .read = dry_run_read,
    .analyse = dry_run_analyse,
    .report_fields = &dry_run_report_table,
    .ending_phrase = dry_run_ending_phrase,
    .title_text = dry_run_write_caveat,
};
