/* A second lock, on kernels that have Landlock: should the tracer ever pass on a wrong path, the
 * kernel still writes only where the job may. */
#pragma once

#include "base/base.h"

/* Call after the scratch copy and the kept folders are settled. */
void landlock_prepare(void);
/* Sets errno on failure. */
bool landlock_enforce(void);
