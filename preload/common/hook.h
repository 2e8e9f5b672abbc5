/* What every hook uses. */
#pragma once

#include "base/base.h"

#define HOOK __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)
