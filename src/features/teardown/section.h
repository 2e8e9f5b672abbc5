/* The stages of teardown_section. */
#pragma once

#include "report/model/section.h"

void teardown_read(struct reader *reader);
void teardown_write_text(struct page *page, const struct report_process *process,
                         const struct report_space *space);
