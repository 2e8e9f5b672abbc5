/* The stages of PyTorch's section. */
#pragma once

#include "report/model/engine.h"
#include "report/model/section.h"

extern const struct report_engine torch_engine;

void torch_read(struct reader *reader);
void torch_analyse(const struct analysis *analysis);
extern const struct field_table torch_space_table;
void torch_sum_up_space(struct page *page, const struct report_process *process,
                        const struct report_space *space, bool leads);
void torch_write_space(struct page *page, const struct report_process *process,
                       const struct report_space *space);

/* analyse_leaks.c */
void torch_set_flight_records_aside(const struct analysis *analysis);
void torch_explain_leaks(const struct analysis *analysis);
