/* The emulated machine: which GPUs it has, and which of them this process sees. A device has an
 * index in the machine, and an ordinal among those that CUDA_VISIBLE_DEVICES leaves. */
#pragma once

#include "device/spec/gpus.h"
#include "device/spec/link.h"

struct machine {
  const struct gpu *gpu;
  const char *product;
  int64_t capacity_bytes;
  int count; /* 0 outside a dry run */
  int visible_count;
  int indexes[DEVICE_MAX_COUNT]; /* by ordinal */
};

/* What is visible is decided at the first call, as the driver does. */
const struct machine *machine_get(void);
/* The same as things stand, without deciding anything. */
struct machine machine_look(void);

static inline bool machine_has(int ordinal) {
  return ordinal >= 0 && ordinal < machine_get()->visible_count;
}

/* The number of a device's PCI bus. */
static inline int machine_bus(int index) { return index + 1; }
