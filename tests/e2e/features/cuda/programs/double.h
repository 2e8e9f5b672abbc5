/* The interface of the driver's double. It is declared apart from preload/cuda/, so that a mistake
 * there cannot cancel out here. */
#ifndef TESTS_CUDA_DOUBLE_H
#define TESTS_CUDA_DOUBLE_H

#include <stddef.h>
#include <stdint.h>

#define MIB ((size_t)1 << 20)

/* Two devices. An active primary context uses some of its device. */
#define DEVICE_BYTES (1024 * MIB)
#define CONTEXT_BYTES (100 * MIB)

enum {
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  INVALID_CONTEXT = 201,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  ILLEGAL_ADDRESS = 700,
  NOT_SUPPORTED = 801,
  CAPTURE_UNSUPPORTED = 900,
  CAPTURE_INVALIDATED = 901,
};
enum { FORMAT_BYTE = 1, FORMAT_FLOAT = 0x20, ARRAY_LAYERED = 1, ARRAY_SPARSE = 0x40 };
enum { ON_DEVICE = 1, ON_HOST = 2 };

/* The handles of streams, pools and kernels point at these, which the tests make themselves. */
struct stream {
  int device, capturing;
};
struct pool {
  int device, on_host, managed;
};
struct kernel { /* the function of a library's kernel is the next in its array */
  const char *name;
  int registers, is_library_kernel;
};
/* A module or a library, with one kernel. */
struct code {
  struct kernel *kernel;
};

struct array_2d {
  size_t width, height;
  int format;
  unsigned channels;
};
struct array_3d {
  size_t width, height, depth;
  int format;
  unsigned channels, flags;
};
struct properties {
  int type, handle_types, location, id;
  uint64_t rest[2];
};
struct ipc_handle {
  uint64_t bytes, rest[7];
};
struct external_buffer {
  uint64_t offset, bytes;
};
struct allocation_node {
  char pool[88];
  void *access;
  size_t access_count, bytes;
  uint64_t address;
};
struct node {
  int type, reserved[3];
  struct allocation_node allocation;
};
struct launch {
  unsigned grid[3], block[3], shared_bytes;
  struct stream *stream;
};

#define LAUNCH_PARAMETERS                                                                 \
  struct kernel *kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, \
      unsigned bz, unsigned shared_bytes, struct stream *stream, void **values

/* X(symbol, name for cuGetProcAddress, version, its flags, parameters), oldest variant first. */
/* clang-format off */
#define DOUBLE_FUNCTIONS(X) \
  X(cuInit, cuInit, 2000, 0, (unsigned flags)) \
  X(cuDriverGetVersion, cuDriverGetVersion, 2020, 0, (int *version)) \
  X(cuGetExportTable, cuGetExportTable, 3000, 0, (const void **table, const void *id)) \
  X(cuGetProcAddress, cuGetProcAddress, 11030, 0, (const char *name, void **out, int version, uint64_t flags)) \
  X(cuGetProcAddress_v2, cuGetProcAddress, 12000, 0, (const char *name, void **out, int version, uint64_t flags, int *status)) \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, 2000, 0, (int *out, int attribute, int device)) \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, 7000, 0, (void **out, int device)) \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease, 7000, 0, (int device)) \
  X(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, 11000, 0, (int device)) \
  X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset, 7000, 0, (int device)) \
  X(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, 11000, 0, (int device)) \
  X(cuDevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState, 7000, 0, (int device, unsigned *flags, int *active)) \
  X(cuCtxCreate_v2, cuCtxCreate, 3020, 0, (void **out, unsigned flags, int device)) \
  X(cuCtxCreate_v3, cuCtxCreate, 11040, 0, (void **out, void *affinities, int count, unsigned flags, int device)) \
  X(cuCtxCreate_v4, cuCtxCreate, 12050, 0, (void **out, void *settings, unsigned flags, int device)) \
  X(cuCtxDestroy_v2, cuCtxDestroy, 4000, 0, (void *context)) \
  X(cuCtxSetCurrent, cuCtxSetCurrent, 4000, 0, (void *context)) \
  X(cuCtxGetCurrent, cuCtxGetCurrent, 4000, 0, (void **out)) \
  X(cuCtxGetDevice, cuCtxGetDevice, 2000, 0, (int *out)) \
  X(cuMemGetInfo_v2, cuMemGetInfo, 3020, 0, (size_t *free_bytes, size_t *total_bytes)) \
  X(cuMemAlloc, cuMemAlloc, 2000, 0, (unsigned *out, unsigned bytes)) \
  X(cuMemAlloc_v2, cuMemAlloc, 3020, 0, (uint64_t *out, size_t bytes)) \
  X(cuMemAllocPitch_v2, cuMemAllocPitch, 3020, 0, (uint64_t *out, size_t *pitch, size_t width, size_t height, unsigned element)) \
  X(cuMemAllocManaged, cuMemAllocManaged, 6000, 0, (uint64_t *out, size_t bytes, unsigned flags)) \
  X(cuMemFree_v2, cuMemFree, 3020, 0, (uint64_t address)) \
  X(cuMemAllocHost_v2, cuMemAllocHost, 3020, 0, (void **out, size_t bytes)) \
  X(cuMemHostAlloc, cuMemHostAlloc, 2020, 0, (void **out, size_t bytes, unsigned flags)) \
  X(cuMemFreeHost, cuMemFreeHost, 2000, 0, (void *address)) \
  X(cuMemAllocAsync, cuMemAllocAsync, 11020, 0, (uint64_t *out, size_t bytes, struct stream *stream)) \
  X(cuMemAllocAsync_ptsz, cuMemAllocAsync, 11020, 2, (uint64_t *out, size_t bytes, struct stream *stream)) \
  X(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync, 11020, 0, (uint64_t *out, size_t bytes, struct pool *pool, struct stream *stream)) \
  X(cuMemFreeAsync, cuMemFreeAsync, 11020, 0, (uint64_t address, struct stream *stream)) \
  X(cuMemFreeAsync_ptsz, cuMemFreeAsync, 11020, 2, (uint64_t address, struct stream *stream)) \
  X(cuPointerGetAttributes, cuPointerGetAttributes, 7000, 0, (unsigned count, const int *attributes, void **out, uint64_t address)) \
  X(cuArrayCreate_v2, cuArrayCreate, 3020, 0, (void **out, const struct array_2d *shape)) \
  X(cuArray3DCreate_v2, cuArray3DCreate, 3020, 0, (void **out, const struct array_3d *shape)) \
  X(cuMipmappedArrayCreate, cuMipmappedArrayCreate, 5000, 0, (void **out, const struct array_3d *shape, unsigned levels)) \
  X(cuArrayDestroy, cuArrayDestroy, 2000, 0, (void *array)) \
  X(cuMipmappedArrayDestroy, cuMipmappedArrayDestroy, 5000, 0, (void *array)) \
  X(cuMemCreate, cuMemCreate, 10020, 0, (uint64_t *out, size_t bytes, const struct properties *properties, uint64_t flags)) \
  X(cuMemRelease, cuMemRelease, 10020, 0, (uint64_t handle)) \
  X(cuMemMap, cuMemMap, 10020, 0, (uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags)) \
  X(cuMemUnmap, cuMemUnmap, 10020, 0, (uint64_t address, size_t bytes)) \
  X(cuMemRetainAllocationHandle, cuMemRetainAllocationHandle, 11000, 0, (uint64_t *out, void *address)) \
  X(cuMemImportFromShareableHandle, cuMemImportFromShareableHandle, 10020, 0, (uint64_t *out, void *shared, int type)) \
  X(cuMemHostRegister_v2, cuMemHostRegister, 6050, 0, (void *address, size_t bytes, unsigned flags)) \
  X(cuIpcOpenMemHandle_v2, cuIpcOpenMemHandle, 11000, 0, (uint64_t *out, struct ipc_handle handle, unsigned flags)) \
  X(cuMemPoolImportPointer, cuMemPoolImportPointer, 11020, 0, (uint64_t *out, struct pool *pool, struct ipc_handle *shared)) \
  X(cuExternalMemoryGetMappedBuffer, cuExternalMemoryGetMappedBuffer, 10000, 0, (uint64_t *out, void *memory, const struct external_buffer *buffer)) \
  X(cuGraphAddMemAllocNode, cuGraphAddMemAllocNode, 11040, 0, (void **out, void *graph, const void *after, size_t count, struct allocation_node *node)) \
  X(cuGraphAddNode, cuGraphAddNode, 12020, 0, (void **out, void *graph, const void *after, size_t count, struct node *node)) \
  X(cuGraphAddNode_v2, cuGraphAddNode, 12030, 0, (void **out, void *graph, const void *after, const void *edges, size_t count, struct node *node)) \
  X(cuGraphLaunch, cuGraphLaunch, 10000, 0, (void *graph, struct stream *stream)) \
  X(cuStreamBeginCapture_v2, cuStreamBeginCapture, 10010, 0, (struct stream *stream, int mode)) \
  X(cuStreamEndCapture, cuStreamEndCapture, 10000, 0, (struct stream *stream, void **graph)) \
  X(cuStreamIsCapturing, cuStreamIsCapturing, 10000, 0, (struct stream *stream, int *status)) \
  X(cuStreamGetDevice, cuStreamGetDevice, 12080, 0, (struct stream *stream, int *out)) \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, 10010, 0, (int *mode)) \
  X(cuLaunchKernel, cuLaunchKernel, 4000, 0, (LAUNCH_PARAMETERS, void **extra)) \
  X(cuLaunchKernel_ptsz, cuLaunchKernel, 7000, 2, (LAUNCH_PARAMETERS, void **extra)) \
  X(cuLaunchCooperativeKernel, cuLaunchCooperativeKernel, 9000, 0, (LAUNCH_PARAMETERS)) \
  X(cuLaunchKernelEx, cuLaunchKernelEx, 11060, 0, (const struct launch *launch, struct kernel *kernel, void **values, void **extra)) \
  X(cuFuncGetName, cuFuncGetName, 12030, 0, (const char **out, struct kernel *kernel)) \
  X(cuKernelGetName, cuKernelGetName, 12030, 0, (const char **out, struct kernel *kernel)) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, 6050, 0, (int *out, struct kernel *kernel, int threads, size_t shared_bytes)) \
  X(cuModuleGetFunction, cuModuleGetFunction, 2000, 0, (void **out, struct code *module, const char *name)) \
  X(cuModuleGetFunctionCount, cuModuleGetFunctionCount, 12040, 0, (unsigned *out, struct code *module)) \
  X(cuModuleEnumerateFunctions, cuModuleEnumerateFunctions, 12040, 0, (void **out, unsigned room, struct code *module)) \
  X(cuLibraryGetKernel, cuLibraryGetKernel, 12000, 0, (void **out, struct code *library, const char *name)) \
  X(cuLibraryGetKernelCount, cuLibraryGetKernelCount, 12040, 0, (unsigned *out, struct code *library)) \
  X(cuLibraryEnumerateKernels, cuLibraryEnumerateKernels, 12040, 0, (void **out, unsigned room, struct code *library)) \
  X(cuKernelGetFunction, cuKernelGetFunction, 12000, 0, (void **out, struct kernel *kernel)) \
  X(cuModuleUnload, cuModuleUnload, 2000, 0, (void *module))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a parameter list */
#define DECLARE(symbol, name, version, flags, parameters) int symbol parameters;
DOUBLE_FUNCTIONS(DECLARE)

/* What only the double has. */
struct double_controls {
  int fault; /* once set, every free returns it */
  int occupancy_queries;
  int logged_errors;        /* names asked for with the wrong kind of handle */
  int forbid_queries;       /* a query aborts the program */
  int maps_pinned;          /* pinned memory comes from mmap, as the real driver's does */
  void (*after_free)(void); /* runs once, inside the next release, as another thread might */
};
extern struct double_controls *double_controls(void);
/* The memory in use on a device, without contexts. */
size_t double_used_bytes(int device);
/* Allocation by a route that no hook can see. */
int double_private_alloc(uint64_t *out, size_t bytes);
int double_private_free(uint64_t address);
int double_private_reset(int device);

#endif
