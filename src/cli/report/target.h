#pragma once

#include "cli/show/views.h"

/* Writes a process's cheapest way to the view's target. `page` is that of a view_page. */
void target_write(struct page *page, const struct report_process *process);
