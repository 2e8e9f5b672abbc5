/* A native call stack, as addresses. */
#pragma once

#include "base/base.h"

enum { UNWIND_MAX_FRAMES = 48 };

struct trace {
  uint16_t count;
  bool truncated;
  uint64_t frames[UNWIND_MAX_FRAMES]; /* innermost first */
};
