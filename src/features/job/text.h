/* Writes what a report opens with, and how each process began and ended. */
#pragma once

#include "features/job/model.h"
#include "report/render/page.h"

/* fields.c */

extern const struct field_table job_report_table, job_process_table;

/* text.c */

const char *job_ending_phrase(struct arena *arena, const struct report_process *process);
void job_write_title_lines(struct page *page, const struct report_process *process);
/* "207.0 MiB now", or "207.0 MiB, as read 12.4 s ago" */
const char *job_reading_label(struct arena *arena, const struct report_rss_reading *reading);
/* "PSS peaked at 1.1 GiB, 53% of the limit of 2.0 GiB", and so on: one line. */
const char *job_headline(struct arena *arena, const struct report_job *job);
/* The total, the cgroup and the job's advice. */
void job_write_total(struct page *page, const struct report_job *job, bool as_heading);

/* text_table.c */

/* `job` may be NULL. */
void job_write_rows(struct page *page, const struct job_rows *rows, const struct report_job *job);
