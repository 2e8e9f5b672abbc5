/* What passes between `memspy dry-run`, the device library and libmemspy.so. The command describes
 * the GPU in a variable, and the device library tells the recorder what the job does with it. */
#pragma once

#include <inttypes.h>
#include <stdio.h>

#include "base/base.h"

#define DEVICE_VARIABLE "MEMSPY_DRY_RUN"
#define DEVICE_SETTINGS_FORMAT "%s %" PRId64 " %d %d %d"

enum { DEVICE_MAX_COUNT = 64 };

struct device_settings {
  char gpu[32]; /* a name in gpus.c, or a size */
  int64_t capacity_bytes;
  int devices;
  int ranks; /* that the one process stands for; 0 if every rank is a process */
  int steps; /* 0 for as many as it takes */
};

/* False if `text`, which may be NULL, describes no GPU. */
static inline bool device_settings_read(const char *text, struct device_settings *settings) {
  // NOLINTNEXTLINE(cert-err34-c): the command wrote these numbers
  return text && sscanf(text, "%31s %" SCNd64 " %d %d %d", settings->gpu, &settings->capacity_bytes,
                        &settings->devices, &settings->ranks, &settings->steps) == 5;
}

/* Memory that a real device spends and the emulated one is never asked for. Captures hold these
 * numbers. */
enum device_allowance { ALLOWANCE_CONTEXT, ALLOWANCE_NCCL, ALLOWANCE_CUDNN, ALLOWANCE_KINDS };

/* What works, but takes memory on a real device in ways that are not followed. The same holds. */
enum device_gap { GAP_MANAGED, GAP_POOLS, GAP_GRAPHS, GAP_KINDS };

struct device_level {
  int64_t used_bytes;
  int64_t allowance_bytes[ALLOWANCE_KINDS];
  int64_t doubt_bytes; /* by how much the allowances may be off, either way */
};

/* The device library calls these with none of its locks held, except `peak`. */
struct device_listener {
  /* Whether the caller of this allocation would answer a refusal by freeing its idle memory and
   * asking again, and has not been refused already. */
  bool (*would_retry)(int ordinal);
  /* `index` is the device's number in the machine, whatever CUDA_VISIBLE_DEVICES says. */
  void (*peak)(int index, int ordinal, const struct device_level *level);
  void (*unknown_call)(const char *name);
  void (*gap)(enum device_gap gap);
  void (*communicator)(int ranks);
  /* A kernel is about to be launched. It does not return if the job has run for long enough. */
  void (*launch)(void);
};

/* libmemspy.so defines it. */
extern const struct device_listener memspy_device_listener;
