/* The text report's table of call stacks. */
#pragma once

#include "report/page.h"

void stacks_write_text(struct page *page, const struct report_process *process,
                       const struct report_space *space);
