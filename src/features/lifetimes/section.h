/* The stages of lifetimes_section. */
#pragma once

#include "report/model/section.h"

void lifetimes_read_log(struct reader *reader);
void lifetimes_analyse(const struct analysis *analysis);
void lifetimes_sum_up_space(struct page *page, const struct report_process *process,
                            const struct report_space *space, bool leads);
extern const struct field_table lifetimes_space_table;
