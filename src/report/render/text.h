/* The full text report, and the parts of it that the first screen shares (features/screen). */
#pragma once

#include "report/render/page.h"

/* Every section. It leaves out what is empty. */
void report_write_text(struct page *page, const struct report_process *process);

void report_write_title(struct page *page, const struct report_process *process);
/* What a reader must know to take the figures rightly, such as a fork or a reset. */
void report_write_conditions(struct page *page, const struct report_process *process);
/* What follows the screen in the library's own report: size classes, fragmentation and timings. */
void report_write_details(struct page *page, const struct report_process *process);

/* "Peak RSS 1.3 GiB.", or NULL if it was not measured. */
const char *report_peak_rss_sentence(struct arena *arena, const struct report_process *process);
/* " at 0.25 s" */
const char *report_peak_time(struct arena *arena, int64_t ns);
