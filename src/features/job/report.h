/* Reads a job file, ties processes to it and to each other, and writes what a report opens with. */
#pragma once

#include "features/job/model.h"
#include "report/render/page.h"

/* report.c */

/* Returns NULL and sets `job`, or says what is wrong with the file. */
const char *job_read(struct arena *arena, const void *file, size_t bytes, struct report_job **job);
/* Gives a process that was read from JSON the ties that it lacks. */
void job_complete_ties(struct arena *arena, struct report_process *process);
/* Copies the ties and the ending of `whole` into `arena`, for its outline. */
void job_outline(struct arena *arena, const struct report_process *whole,
                 struct report_process *outline);
/* The reverse: gives `whole`, which was read anew, what has been found out about its outline. */
void job_restore(struct arena *arena, const struct report_process *outline,
                 struct report_process *whole);
/* "exit 0", "SIGTERM" or "out of memory". NULL if it is not known. */
const char *job_ending_label(struct arena *arena, const struct report_ending *ending);
/* A reading that is younger than this is called present. */
#define JOB_FRESH_NS 2000000000
int64_t job_age_ns(int64_t unix_ns);
/* "207.0 MiB now", or "207.0 MiB, as read 12.4 s ago" */
const char *job_reading_label(struct arena *arena, const struct report_reading *reading);

/* report_ties.c */

/* Ties to `job` those processes that it saw, and gives them its endings. */
void job_tie(struct arena *arena, struct report_job *job, struct report *report);
/* The same for a JSON report, in which all belong to its job and have their endings. */
void job_tie_saved(struct report_job *job, struct report *report);
/* Gives a process that died the signal that its parent saw. */
void job_tie_signals(struct arena *arena, struct report *report);
/* The job of all these processes. NULL if they have none, or several. */
struct report_job *job_of(const struct report *report);

/* report_main.c */

/* Sets `main`, for each run and rank. */
void job_mark_mains(struct arena *arena, struct report *report);
/* A compiler, a debugger or the like, by its command. */
bool job_is_tool(const char *command);
/* A small image that an exec replaced, such as a wrapper script. */
bool job_is_wrapper(const struct report_process *process);
/* Whether two commands differ only in numbers, as those of like workers do. */
bool job_same_command(const char *a, const char *b);

/* report_advice.c */

/* The fork that copied the most, if that calls for advice. */
const struct report_member *job_find_copier(const struct report_job *job);
/* Fills in the job's advice. `copier` is that fork's whole report, or NULL. */
void job_advise(struct arena *arena, struct report_job *job, const struct report_process *copier);
/* Adds the job's advice to the main process's. */
void job_share_advice(struct arena *arena, const struct report_job *job,
                      struct report_process *process);

/* report_text.c */

/* "PSS peaked at 1.1 GiB, 53% of the limit of 2.0 GiB", and so on: one line. */
const char *job_headline(struct arena *arena, const struct report_job *job);
/* The total, the cgroup and the job's advice. */
void job_write_total(struct page *page, const struct report_job *job, bool as_heading);
/* Whether there is enough to say of a job with a single process. */
bool job_is_notable(const struct report_job *job);
/* `process` without the advice that job_write_total gives. */
void job_drop_advice(struct arena *arena, struct report_process *process);

/* report_table.c */

/* A line of the table. At least one of the two is there. */
struct job_row {
  struct report_process *process;
  const struct report_member *member;
};
struct job_rows {
  struct job_row *items; /* main processes first, then the largest */
  size_t count, minor_count;
};
/* For both, `job` may be NULL. */
struct job_rows job_find_rows(struct arena *arena, const struct report *report,
                              const struct report_job *job, bool with_minor);
void job_write_rows(struct page *page, const struct job_rows *rows, const struct report_job *job);
/* Of each kind of worker that has something of its own to show, the one to look at. */
struct job_rows job_notable_workers(struct arena *arena, const struct job_rows *rows);
