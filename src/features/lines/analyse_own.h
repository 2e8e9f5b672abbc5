/* Which frame of a stack is the user's own. `own` lists the packages and libraries that count as
 * the user's, with commas between them; it may be NULL. */
#pragma once

#include "features/stacks/model.h"

/* Whether `list` names this package or library. Either may be NULL. */
bool lines_is_listed(const char *list, const char *name);

/* The innermost of those that are most surely the user's. It may be in a wrapper. */
size_t lines_own_native_frame(const struct report_stack *stack, const char *own);

/* The next frame outside that at `index` that is as surely the user's. 0 if there is none, or if
 * the frame at `index` is not theirs. */
size_t lines_own_caller(const struct report_stack *stack, size_t index, const char *own);
