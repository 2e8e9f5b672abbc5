/* The command line inherits its program's seccomp filter, and must not die of it. */
#pragma once

#include "base/base.h"

/* Whether the process would survive this system call. Under a filter a child tries it, so ask
 * before the program starts. */
bool filter_spares(long number, long first, long second);
