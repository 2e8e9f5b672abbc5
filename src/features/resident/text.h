#pragma once

#include "report/render/page.h"

/* The table of what the resident set was made of. It writes nothing if that was not measured. */
void resident_write_parts_near_peak(struct page *page, const struct report_process *process);

/* A line for under the table of RSS, if that was taken well below the peak. */
void resident_write_shortfall(struct page *page, const struct report_process *process);
