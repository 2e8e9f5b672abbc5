/* How PyTorch's allocators report to its profiler. Like abi.h, it is checked against the headers
 * of the oldest and the newest version. A symbol spells out its parameters, so a version that
 * changes them does not reach these hooks at all. */
#pragma once

#include <stdint.h>

/* c10::Device, which is passed by value. */
struct torch_device {
  int8_t type, index;
};

enum { TORCH_DEVICE_CUDA = 1 };

/* void c10::reportMemoryUsageToProfiler(void *, int64_t, size_t, size_t, c10::Device) */
#define TORCH_REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
/* void c10::reportOutOfMemoryToProfiler(int64_t, size_t, size_t, c10::Device) */
#define TORCH_REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
