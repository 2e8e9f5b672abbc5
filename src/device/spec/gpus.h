/* The GPUs that can be emulated. */
#pragma once

#include "base/base.h"

struct gpu {
  const char *name;    /* as --gpu takes it */
  const char *product; /* as the driver gives it */
  int capacity_mib;    /* what CUDA reports as the total, which is less than nvidia-smi's */
  int major, minor;    /* its compute capability */
  int processors;
  const char *source; /* of the capacity */
};

extern const struct gpu gpus[];
extern const size_t gpu_count;

/* NULL if there is none of that name. */
const struct gpu *gpus_find(const char *name);

/* The one whose compute capability goes with a bare size. */
#define GPU_FOR_A_SIZE "a100-80"
