/* The stages of budget_section. */
#pragma once

#include "report/model/section.h"

extern const char *const budget_chore_names[];

void budget_read(struct reader *reader);
void budget_analyse(const struct analysis *analysis);
void budget_write_text(struct page *page, const struct report_process *process);
