/* The stages of lines_section. It reads nothing: its sites are the core's. */
#pragma once

#include "report/model/section.h"

void lines_analyse(const struct analysis *analysis);
extern const struct field_table lines_process_table, lines_space_table, lines_op_table;
void lines_write_text(struct page *page, const struct report_process *process,
                      const struct report_space *space);
