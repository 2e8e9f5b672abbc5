/* Completes loaded processes with what only others know: the job files beside their captures, their
 * parents' records, and /proc. */
#pragma once

#include "report/model/model.h"

struct job_folders {
  struct job_folder {
    const char *path;
    bool is_whole; /* all of its captures were loaded, so a member without one had none */
  } * items;
  size_t count;
};

void jobs_note_capture(struct arena *arena, struct job_folders *folders, const char *path,
                       bool from_folder);

typedef struct report_process *jobs_whole(struct arena *arena, struct report_process *process);
/* A job file that cannot be read gets a line on stderr, and its figures stay unmeasured. */
void jobs_attach(struct arena *arena, const struct job_folders *folders, jobs_whole *whole,
                 struct report *report);

/* Says on stderr what the job file at `path` tells of a run that left no capture in `folder`. */
void jobs_tell_of_unrecorded(struct arena *arena, const char *folder, const char *path,
                             bool has_earlier);

/* Sets the latest reading of a running process: from /proc if it runs here, else its own last. */
void jobs_read_now(struct arena *arena, struct report_process *process, bool runs_here);
