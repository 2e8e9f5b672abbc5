/* Reads captures and JSON reports from disk into the report model. */
#pragma once

#include "report/model/model.h"

/* Loads a capture or a JSON report, or every capture in a folder and its subfolders, in the order
 * in which the processes started. Each file that cannot be read gets one line on stderr. Returns
 * how many those were. */
size_t load_captures(struct arena *arena, const char *path, struct report *report);

struct load_request {
  char *const *paths;
  size_t path_count;
  int64_t run;   /* see runs.h */
  bool outlines; /* of a crowd of captures, keep only the totals */
};

/* Loads the run that a user means by the paths, by default the latest, and says on stderr if there
 * are others. Ends the program if no process can be read, or that run left no capture. Returns how
 * many files could not be read. */
size_t load_chosen(struct arena *arena, const struct load_request *request, struct report *report);

/* If the folder `path` has a run that is later than all of `report` and left no capture, says so on
 * stderr and returns true. */
bool load_tell_of_unrecorded(struct arena *arena, const char *path, const struct report *report);

/* `process` itself or, if it is an outline, all of it, read anew into `arena`. */
struct report_process *load_whole(struct arena *arena, struct report_process *process);
