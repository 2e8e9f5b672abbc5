/* The parts of the text report that are no feature's. features/screen puts them together. */
#pragma once

#include "report/render/page.h"

void report_write_title(struct page *page, const struct report_process *process);
/* What a reader must know to take the figures rightly, such as a fork or a reset. */
void report_write_conditions(struct page *page, const struct report_process *process);
/* What follows the first screen in the full report: every section that is not empty. */
void report_write_details(struct page *page, const struct report_process *process);

/* "Peak RSS 1.3 GiB.", or NULL if it was not measured. */
const char *report_peak_rss_sentence(struct arena *arena, const struct report_process *process);
/* " at 0.25 s" */
const char *report_peak_time(struct arena *arena, int64_t ns);
