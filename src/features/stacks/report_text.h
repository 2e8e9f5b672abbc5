/* The text report's table of call stacks. */
#pragma once

#include "report/render/page.h"

/* Whether the space gets the table. It needs no names to tell. */
bool stacks_are_notable(const struct report_space *space);

void stacks_write_text(struct page *page, const struct report_process *process,
                       const struct report_space *space);
