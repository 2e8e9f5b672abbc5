/* Turns the stacks of a process's sites into frames, and finds the user's own frame in each. */
#pragma once

#include "features/lines/model.h"
#include "report/model/analysis.h"

/* Sets the process's frames and line_stacks. */
void lines_find_frames(const struct analysis *analysis);

/* The own frame and source of any site, even of one that no space counts; or NULL. It does not need
 * lines to have been analysed. */
const struct line_stack *lines_find_stack(const struct analysis *analysis, uint64_t site);
const struct report_place *lines_find_place(const struct analysis *analysis, uint64_t site);
