#pragma once

#include "base/base.h"

/* Whether any native stack has been recorded. */
bool stacks_exist(void);
