/* The stages of dry_run_section. */
#pragma once

#include "report/model/section.h"

void dry_run_read(struct reader *reader);
void dry_run_analyse(const struct analysis *analysis);
extern const struct field_table dry_run_report_table;
void dry_run_write_caveat(struct page *page, const struct report_process *process);
const char *dry_run_ending_phrase(struct arena *arena, const struct report_process *process);
