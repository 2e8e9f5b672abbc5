/* The check at start-up: memspy's reading of a few frames must agree with Python's own. */
#pragma once

#include "base/base.h"

/* With the GIL, once python_layout is set. A wrong layout cannot crash it. If it returns false, an
 * exception may be set. */
bool python_check_layout(void);
