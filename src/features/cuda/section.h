/* The stages of cuda_section. */
#pragma once

#include "report/model/section.h"

void cuda_read(struct reader *reader);
void cuda_analyse(const struct analysis *analysis);
extern const struct field_table cuda_space_table, cuda_process_table;
void cuda_sum_up_space(struct page *page, const struct report_process *process,
                       const struct report_space *space, bool leads);
void cuda_sum_up_process(struct page *page, const struct report_process *process);
void cuda_write_space(struct page *page, const struct report_process *process,
                      const struct report_space *space);
void cuda_write_failure(struct page *page, const struct report_space *space);
void cuda_write_process(struct page *page, const struct report_process *process);
