/* Finds the user's functions that only allocate for their callers. The line to change is then the
 * caller's. */
#pragma once

#include "features/stacks/model.h"
#include "report/model/analysis.h"

/* From the native stacks of all sites that have no interpreter's. It has their frames named. */
struct line_wrappers *lines_find_wrappers(const struct analysis *analysis);

/* The user's own frame in `stack`, past any wrappers. `wrappers` may be NULL. */
size_t lines_frame_past_wrappers(const struct line_wrappers *wrappers,
                                 const struct report_stack *stack, const char *own);
