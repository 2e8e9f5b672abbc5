/* Tells a text that is written in the program's source from one that is its data. A dict's key or
 * an attribute's name may be a user's name or a token, and reports get shared. */
#pragma once

#include "base/base.h"

/* Starts a new look: objects may have been freed, and code loaded, since the last. */
void literals_forget(void);

/* Whether the str `text` was found in the source. In doubt, it was not. This may read all of the
 * program's code, so ask only about what is going to be shown. */
bool literals_include(uintptr_t text, bool names_a_global);
