/* Reads captures from disk into the report model. */
#pragma once

#include "report/model.h"

/* Loads a capture, or every capture in a folder, in the order in which the processes started.
 * Each file that cannot be read gets one line on stderr. Returns how many those were. */
size_t load_captures(struct arena *arena, const char *path, struct report *report);

/* Loads the run that a user means by `path`, and ends the program with one line if no process of
 * it can be read. Returns how many files could not be read. */
size_t load_run(struct arena *arena, const char *path, struct report *report);
