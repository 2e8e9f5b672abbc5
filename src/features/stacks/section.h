/* The stages of stacks_section. */
#pragma once

#include "report/model/section.h"

void stacks_read(struct reader *reader);
void stacks_analyse(const struct analysis *analysis);
extern const struct field_table stacks_op_table, stacks_process_table;
void stacks_write_text(struct page *page, const struct report_process *process,
                       const struct report_space *space);
