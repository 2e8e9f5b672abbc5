/* NVML, which sees every device of the machine. A handle is a device's index plus one. */
#include <stdlib.h>
#include <string.h>

#include "device/api.h"
#include "device/books.h"
#include "device/machine.h"

enum { NVML_INVALID_ARGUMENT = 2, NVML_NOT_SUPPORTED = 3 };

DOES_NOTHING(nvmlInit)
DOES_NOTHING(nvmlInit_v2)
DOES_NOTHING(nvmlInitWithFlags)
DOES_NOTHING(nvmlShutdown)
GIVES_NUMBER(nvmlSystemGetCudaDriverVersion, DRIVER_VERSION)
GIVES_NUMBER(nvmlSystemGetCudaDriverVersion_v2, DRIVER_VERSION)
GIVES_NUMBER(nvmlDeviceGetCount, machine_look().count)
GIVES_NUMBER(nvmlDeviceGetCount_v2, machine_look().count)

API_OF(const char *, nvmlErrorString, (int code)) {
  return code ? "not available on the GPU that memspy emulates" : "Success";
}

API(nvmlSystemGetDriverVersion, (char *out, unsigned room)) {
  (void)snprintf(out, room, "595.45.04"); /* the series of DRIVER_VERSION */
  return CUDA_OK;
}

API(nvmlDeviceGetHandleByIndex_v2, (unsigned index, uintptr_t *out)) {
  *out = index + 1;
  return index < (unsigned)machine_look().count ? CUDA_OK : NVML_INVALID_ARGUMENT;
}
SAME_AS(nvmlDeviceGetHandleByIndex_v2, nvmlDeviceGetHandleByIndex)

API(nvmlDeviceGetHandleByPciBusId_v2, (const char *id, uintptr_t *out)) {
  const char *bus = strchr(id, ':');
  if (!bus) return NVML_INVALID_ARGUMENT;
  return nvmlDeviceGetHandleByIndex_v2((unsigned)(strtol(bus + 1, NULL, 16) - machine_bus(0)), out);
}

API(nvmlDeviceGetName, (uintptr_t device, char *out, unsigned room)) {
  (void)snprintf(out, room, "%s", machine_look().product);
  return CUDA_OK;
}

API(nvmlDeviceGetUUID, (uintptr_t device, char *out, unsigned room)) {
  (void)snprintf(out, room, "GPU-00000000-0000-0000-0000-%012x", (unsigned)device - 1);
  return CUDA_OK;
}

API(nvmlDeviceGetCudaComputeCapability, (uintptr_t device, int *major, int *minor)) {
  *major = machine_look().gpu->major;
  *minor = machine_look().gpu->minor;
  return CUDA_OK;
}

struct memory {
  int64_t total_bytes, free_bytes, used_bytes;
};

/* It shows only this process's memory. */
API(nvmlDeviceGetMemoryInfo, (uintptr_t device, struct memory *out)) {
  struct machine machine = machine_look();
  int64_t used_bytes = 0;
  for (int ordinal = 0; ordinal < machine.visible_count; ordinal++)
    if (machine.indexes[ordinal] == (int)device - 1) used_bytes = books_used_bytes(ordinal);
  *out = (struct memory){machine.capacity_bytes, machine.capacity_bytes - used_bytes, used_bytes};
  return CUDA_OK;
}

API(nvmlDeviceGetComputeRunningProcesses, (uintptr_t device, unsigned *count)) {
  *count = 0;
  return CUDA_OK;
}
SAME_AS(nvmlDeviceGetComputeRunningProcesses, nvmlDeviceGetComputeRunningProcesses_v2)
SAME_AS(nvmlDeviceGetComputeRunningProcesses, nvmlDeviceGetComputeRunningProcesses_v3)

/* Many real devices lack these sensors and links too, and say so in the same way. */
#define IS_ABSENT(name) \
  API(name, (void)) { return NVML_NOT_SUPPORTED; }
IS_ABSENT(nvmlDeviceGetClockInfo)
IS_ABSENT(nvmlDeviceGetGpuFabricInfoV)
IS_ABSENT(nvmlDeviceGetMigMode)
IS_ABSENT(nvmlDeviceGetNumaNodeId)
IS_ABSENT(nvmlDeviceGetNvLinkRemoteDeviceType)
IS_ABSENT(nvmlDeviceGetNvLinkRemotePciInfo_v2)
IS_ABSENT(nvmlDeviceGetPowerUsage)
IS_ABSENT(nvmlDeviceGetTemperature)
IS_ABSENT(nvmlDeviceGetUtilizationRates)
IS_ABSENT(nvmlDeviceGetVirtualizationMode)
