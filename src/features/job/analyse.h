/* Ties processes to their job and to each other, and concludes how they ended, which did the work,
 * and what to do. Only job_analyse_process looks at one process alone; the command line calls the
 * rest once it has loaded them all. */
#pragma once

#include "features/job/model.h"

/* analyse_ties.c */

/* Ties to `job` those processes that it saw, and gives them its endings. */
void job_tie(struct arena *arena, struct report_job *job, struct report *report);
/* The same for a JSON report, in which all belong to its job and have their endings. */
void job_tie_saved(struct report_job *job, struct report *report);
/* Gives a process that died the signal that its parent saw. */
void job_tie_signals(struct arena *arena, struct report *report);
/* Warns if nothing tells whether the process still runs. */
void job_warn_of_unknown_end(struct arena *arena, struct report_process *process);
/* Copies the ties and the ending of `whole` into `arena`, for its outline. */
void job_outline(struct arena *arena, const struct report_process *whole,
                 struct report_process *outline);
/* The reverse: gives `whole`, which was read anew, what has been found out about its outline. */
void job_restore(struct arena *arena, const struct report_process *outline,
                 struct report_process *whole);

/* analyse_cgroup.c */

/* Concludes whether the cgroup is shared, and whether and why the job was cut off. Call it once
 * the processes of `report` are tied and have their endings. */
void job_judge(struct arena *arena, struct report_job *job, struct report *report);
/* Advice on a kill, on a job that was cut off, and on throttling. */
void job_advise_on_cgroup(struct arena *arena, struct report_job *job);
/* Whether there is enough to say of a job with a single process. */
bool job_is_notable(const struct report_job *job);

/* analyse_main.c */

struct analysis;
void job_analyse_process(const struct analysis *analysis);
/* Gives a process that was read from JSON the ties that it lacks. */
void job_complete_ties(struct arena *arena, struct report_process *process);
/* Sets `main`, for each run and rank. */
void job_mark_mains(struct arena *arena, struct report *report);
/* A compiler, a debugger or the like, by its command. */
bool job_is_tool(const char *command);
/* A small image that an exec replaced, such as a wrapper script. */
bool job_is_wrapper(const struct report_process *process);

/* analyse_advice.c */

/* The fork that copied the most, if that calls for advice. */
const struct report_member *job_find_copier(const struct report_job *job);
/* Fills in the job's advice. `copier` is the whole report of that fork or, where it has none, of
 * its parent; or NULL. */
void job_advise(struct arena *arena, struct report_job *job, const struct report_process *copier);
/* Adds the job's advice to the main process's, and takes it out again. */
void job_share_advice(struct arena *arena, const struct report_job *job,
                      struct report_process *process);
void job_drop_advice(struct arena *arena, struct report_process *process);

/* analyse_rows.c */

/* `job` may be NULL. */
struct job_rows job_find_rows(struct arena *arena, const struct report *report,
                              const struct report_job *job, bool with_minor);
/* Of each kind of worker that has something of its own to show, the one to look at. */
struct job_rows job_notable_workers(struct arena *arena, const struct job_rows *rows);
