/* The stages of untouched_section, which lines build on, and of resident_section. */
#pragma once

#include "report/model/section.h"

void untouched_read(struct reader *reader);
void untouched_analyse(const struct analysis *analysis);
extern const struct field_table untouched_op_table, untouched_space_table;

void resident_read(struct reader *reader);
void resident_analyse(const struct analysis *analysis);
extern const struct field_table resident_process_table, holes_space_table;
void resident_sum_up_space(struct page *page, const struct report_process *process,
                           const struct report_space *space, bool leads);
void resident_write_space(struct page *page, const struct report_process *process,
                          const struct report_space *space);
void resident_write_process(struct page *page, const struct report_process *process);
