/* The report model's devices and kernels. A negative figure was not measured. */
#pragma once

#include "base/base.h"

struct report_kernel {
  const char *name;
  int64_t launches, block_size, grid_size;
  double theoretical_occupancy, achieved_occupancy, efficiency, bandwidth_use, flops_per_byte;
};
