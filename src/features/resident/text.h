#pragma once

#include "report/render/page.h"

/* The table of what the resident set was made of. It writes nothing if that was not measured. */
void resident_write_parts_near_peak(struct page *page, const struct report_process *process);
