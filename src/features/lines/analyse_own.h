/* Which frame of a stack is the user's own. `own` lists the packages and libraries that count as
 * the user's, with commas between them; it may be NULL. */
#pragma once

#include "features/stacks/model.h"

/* Whether `list` names this package or library. Either may be NULL. */
bool lines_is_listed(const char *list, const char *name);

size_t lines_own_native_frame(const struct report_stack *stack, const char *own);
