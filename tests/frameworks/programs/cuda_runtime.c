/* Enough of the CUDA runtime, over the driver's double, for PyTorch's real caching allocator to
 * run. Preload it: it takes the place of the wheel's own runtime. No kernel can be launched. */
#include <dlfcn.h>
#include <string.h>

#include "../../cuda/double.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int start(void) {
  static void *context;
  if (!context) cuDevicePrimaryCtxRetain(&context, 0);
  return cuCtxSetCurrent(context);
}

static int succeed(void) { return 0; }
static int give_zero(int *out) { return *out = 0; }
static int give_page_bytes(size_t *out) { return *out = 2 * MIB, 0; }

static int reserve_addresses(uint64_t *out) {
  static uint64_t count;
  return *out = ++count << 44, 0;
}

int cudaGetDriverEntryPointByVersion(const char *name, void **out, int version, uint64_t flags,
                                     int *status) {
  cuGetProcAddress_v2(name, out, version, flags, NULL);
  if (strcmp(name, "cuMemAddressReserve") == 0) *out = (void *)reserve_addresses;
  if (strcmp(name, "cuMemGetAllocationGranularity") == 0) *out = (void *)give_page_bytes;
  if (strcmp(name, "cuDeviceGet") == 0) *out = (void *)give_zero;
  if (!*out) *out = (void *)succeed;
  return *status = 0;
}

/* The start of cudaDeviceProp. */
struct device_properties {
  char name[256], uuid[16], luid[8];
  unsigned node_mask;
  size_t total_bytes;
};

/* clang-format off */
int cudaGetDeviceProperties(struct device_properties *out, int device) { return *out = (struct device_properties){"double", .total_bytes = DEVICE_BYTES}, 0; }
int cudaDriverGetVersion(int *out) { return cuDriverGetVersion(out); }
int cudaGetDeviceCount(int *out) { return *out = 1, 0; }
int cudaGetDevice(int *out) { return *out = 0, start(); }
int cudaSetDevice(int device) { return start(); }
int cudaGetLastError(void) { return 0; }
int cudaDeviceSynchronize(void) { return 0; }
int cudaStreamSynchronize(void *stream) { return 0; }
int cudaDeviceGetStreamPriorityRange(int *least, int *greatest) { return *least = *greatest = 0; }
int cudaStreamIsCapturing(void *stream, int *status) { return *status = 0; }
int cudaStreamGetCaptureInfo(void *stream, int *status) { return *status = 0; }
int cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) { return start(), cuMemGetInfo_v2(free_bytes, total_bytes); }
int cudaMalloc(uint64_t *out, size_t bytes) { return start(), cuMemAlloc_v2(out, bytes); }
int cudaFree(uint64_t address) { return cuMemFree_v2(address); }
/* clang-format on */
