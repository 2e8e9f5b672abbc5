/* Every CUDA function that memspy hooks or calls, declared once.
 *
 *   X(symbol, name, since, suffix, handler, parameters, arguments)
 *
 * cuGetProcAddress gives `symbol` for `name` from version `since` on. `suffix` is _ptsz for a
 * variant whose stream 0 is the per-thread stream. cuda_on_HANDLER serves the hook. Add each new
 * symbol to tests/exports/cuda.txt. */
#pragma once

#include "abi.h"

/* clang-format off */
#define WITH_PER_THREAD(X, name, since, per_thread_since, handler, parameters, arguments) \
  X(name, name, since, , handler, parameters, arguments) \
  X(name##_ptsz, name, per_thread_since, _ptsz, handler, parameters, arguments)

#define CUDA_DRIVER_HOOKS(X) \
  X(cuGetProcAddress, cuGetProcAddress, 11030, , lookup, \
    (const char *name, void **out, int version, uint64_t flags), (name, out, version, flags)) \
  X(cuGetProcAddress_v2, cuGetProcAddress, 12000, , lookup_with_status, \
    (const char *name, void **out, int version, uint64_t flags, int *status), \
    (name, out, version, flags, status)) \
  X(cuMemAlloc_v2, cuMemAlloc, 3020, , alloc, (uint64_t *out, size_t bytes), (out, bytes)) \
  X(cuMemAllocPitch_v2, cuMemAllocPitch, 3020, , alloc_pitched, \
    (uint64_t *out, size_t *pitch, size_t width, size_t height, unsigned element), \
    (out, pitch, width, height, element)) \
  X(cuMemAllocManaged, cuMemAllocManaged, 6000, , alloc_managed, \
    (uint64_t *out, size_t bytes, unsigned flags), (out, bytes, flags)) \
  X(cuMemFree_v2, cuMemFree, 3020, , free, (uint64_t address), (address)) \
  X(cuMemAllocHost_v2, cuMemAllocHost, 3020, , alloc_host, \
    (void **out, size_t bytes), (out, bytes)) \
  X(cuMemHostAlloc, cuMemHostAlloc, 2020, , alloc_host_with_flags, \
    (void **out, size_t bytes, unsigned flags), (out, bytes, flags)) \
  X(cuMemFreeHost, cuMemFreeHost, 2000, , free_host, (void *address), (address)) \
  WITH_PER_THREAD(X, cuMemAllocAsync, 11020, 11020, alloc_async, \
    (uint64_t *out, size_t bytes, void *stream), (out, bytes, stream)) \
  WITH_PER_THREAD(X, cuMemAllocFromPoolAsync, 11020, 11020, alloc_from_pool, \
    (uint64_t *out, size_t bytes, void *pool, void *stream), (out, bytes, pool, stream)) \
  WITH_PER_THREAD(X, cuMemFreeAsync, 11020, 11020, free_async, \
    (uint64_t address, void *stream), (address, stream)) \
  X(cuArrayCreate_v2, cuArrayCreate, 3020, , array_2d, \
    (void **out, const struct abi_array_2d *shape), (out, shape)) \
  X(cuArray3DCreate_v2, cuArray3DCreate, 3020, , array_3d, \
    (void **out, const struct abi_array_3d *shape), (out, shape)) \
  X(cuMipmappedArrayCreate, cuMipmappedArrayCreate, 5000, , mipmap, \
    (void **out, const struct abi_array_3d *shape, unsigned levels), (out, shape, levels)) \
  X(cuArrayDestroy, cuArrayDestroy, 2000, , array_destroy, (void *array), (array)) \
  X(cuMipmappedArrayDestroy, cuMipmappedArrayDestroy, 5000, , array_destroy, \
    (void *array), (array)) \
  X(cuMemCreate, cuMemCreate, 10020, , create, \
    (uint64_t *out, size_t bytes, const struct abi_vmm_properties *properties, uint64_t flags), \
    (out, bytes, properties, flags)) \
  X(cuMemRelease, cuMemRelease, 10020, , release, (uint64_t handle), (handle)) \
  X(cuMemMap, cuMemMap, 10020, , map, \
    (uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags), \
    (address, bytes, offset, handle, flags)) \
  X(cuMemUnmap, cuMemUnmap, 10020, , unmap, (uint64_t address, size_t bytes), (address, bytes)) \
  X(cuMemRetainAllocationHandle, cuMemRetainAllocationHandle, 11000, , retain, \
    (uint64_t *out, void *address), (out, address)) \
  X(cuMemHostRegister_v2, cuMemHostRegister, 6050, , register_host, \
    (void *address, size_t bytes, unsigned flags), (address, bytes, flags)) \
  X(cuIpcOpenMemHandle, cuIpcOpenMemHandle, 4010, , open_ipc, \
    (uint64_t *out, struct abi_ipc_handle handle, unsigned flags), (out, handle, flags)) \
  X(cuIpcOpenMemHandle_v2, cuIpcOpenMemHandle, 11000, , open_ipc, \
    (uint64_t *out, struct abi_ipc_handle handle, unsigned flags), (out, handle, flags)) \
  X(cuMemPoolImportPointer, cuMemPoolImportPointer, 11020, , import_pointer, \
    (uint64_t *out, void *pool, void *shared), (out, pool, shared)) \
  X(cuMemImportFromShareableHandle, cuMemImportFromShareableHandle, 10020, , import_handle, \
    (uint64_t *out, void *shared, int type), (out, shared, type)) \
  X(cuExternalMemoryGetMappedBuffer, cuExternalMemoryGetMappedBuffer, 10000, , import_buffer, \
    (uint64_t *out, void *memory, const struct abi_external_buffer *buffer), \
    (out, memory, buffer)) \
  X(cuGraphAddMemAllocNode, cuGraphAddMemAllocNode, 11040, , allocation_node, \
    (void **out, void *graph, const void *after, size_t count, struct abi_allocation_node *node), \
    (out, graph, after, count, node)) \
  X(cuGraphAddNode, cuGraphAddNode, 12020, , node, \
    (void **out, void *graph, const void *after, size_t count, struct abi_node *node), \
    (out, graph, after, count, node)) \
  X(cuGraphAddNode_v2, cuGraphAddNode, 12030, , node_with_edges, \
    (void **out, void *graph, const void *after, const void *edges, size_t count, \
     struct abi_node *node), (out, graph, after, edges, count, node)) \
  X(cuCtxCreate_v2, cuCtxCreate, 3020, , context_v2, \
    (void **out, unsigned flags, int device), (out, flags, device)) \
  X(cuCtxCreate_v3, cuCtxCreate, 11040, , context_v3, \
    (void **out, void *affinities, int count, unsigned flags, int device), \
    (out, affinities, count, flags, device)) \
  X(cuCtxCreate_v4, cuCtxCreate, 12050, , context_v4, \
    (void **out, void *settings, unsigned flags, int device), (out, settings, flags, device)) \
  X(cuCtxDestroy_v2, cuCtxDestroy, 4000, , context_destroy, (void *context), (context)) \
  X(cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset, 7000, , primary_reset, \
    (int device), (device)) \
  X(cuDevicePrimaryCtxReset_v2, cuDevicePrimaryCtxReset, 11000, , primary_reset, \
    (int device), (device)) \
  X(cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease, 7000, , primary_release, \
    (int device), (device)) \
  X(cuDevicePrimaryCtxRelease_v2, cuDevicePrimaryCtxRelease, 11000, , primary_release, \
    (int device), (device)) \
  WITH_PER_THREAD(X, cuLaunchKernel, 4000, 7000, launch, \
    (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **values, \
     void **extra), \
    (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, values, \
     extra)) \
  WITH_PER_THREAD(X, cuLaunchCooperativeKernel, 9000, 9000, launch_cooperative, \
    (void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, \
     unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream, void **values), \
    (function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, values)) \
  WITH_PER_THREAD(X, cuLaunchKernelEx, 11060, 11060, launch_configured, \
    (const struct abi_launch *launch, void *function, void **values, void **extra), \
    (launch, function, values, extra)) \
  WITH_PER_THREAD(X, cuGraphLaunch, 10000, 10000, launch_graph, \
    (void *graph, void *stream), (graph, stream)) \
  X(cuModuleGetFunction, cuModuleGetFunction, 2000, , module_function, \
    (void **out, void *module, const char *name), (out, module, name)) \
  X(cuKernelGetFunction, cuKernelGetFunction, 12000, , kernel_function, \
    (void **out, void *kernel), (out, kernel)) \
  X(cuLibraryGetKernel, cuLibraryGetKernel, 12000, , library_kernel, \
    (void **out, void *library, const char *name), (out, library, name)) \
  X(cuModuleEnumerateFunctions, cuModuleEnumerateFunctions, 12040, , module_functions, \
    (void **out, unsigned room, void *module), (out, room, module)) \
  X(cuLibraryEnumerateKernels, cuLibraryEnumerateKernels, 12040, , library_kernels, \
    (void **out, unsigned room, void *library), (out, room, library)) \
  X(cuModuleUnload, cuModuleUnload, 2000, , unload, (void *code), (code)) \
  X(cuLibraryUnload, cuLibraryUnload, 12000, , unload, (void *code), (code))

/* The shared runtime's functions that count memory if the driver's hooks did not. */
#define CUDA_RUNTIME_HOOKS(X) \
  X(cudaMalloc, cudaMalloc, 0, , runtime_alloc, (void **out, size_t bytes), (out, bytes)) \
  X(cudaFree, cudaFree, 0, , runtime_free, (void *address), (address)) \
  X(cudaDeviceReset, cudaDeviceReset, 0, , runtime_reset, (void), ())

/* Those that are hooked only to learn who is asking. They have no handler. */
#define CUDA_RUNTIME_RELAYS(X) \
  X(cudaMallocManaged, cudaMallocManaged, 0, , , \
    (void **out, size_t bytes, unsigned flags), (out, bytes, flags)) \
  X(cudaMallocPitch, cudaMallocPitch, 0, , , \
    (void **out, size_t *pitch, size_t width, size_t height), (out, pitch, width, height)) \
  X(cudaMalloc3D, cudaMalloc3D, 0, , , (void *out, struct abi_extent extent), (out, extent)) \
  X(cudaMallocHost, cudaMallocHost, 0, , , (void **out, size_t bytes), (out, bytes)) \
  X(cudaHostAlloc, cudaHostAlloc, 0, , , \
    (void **out, size_t bytes, unsigned flags), (out, bytes, flags)) \
  X(cudaMallocArray, cudaMallocArray, 0, , , \
    (void **out, const void *format, size_t width, size_t height, unsigned flags), \
    (out, format, width, height, flags)) \
  X(cudaMalloc3DArray, cudaMalloc3DArray, 0, , , \
    (void **out, const void *format, struct abi_extent extent, unsigned flags), \
    (out, format, extent, flags)) \
  X(cudaMallocMipmappedArray, cudaMallocMipmappedArray, 0, , , \
    (void **out, const void *format, struct abi_extent extent, unsigned levels, unsigned flags), \
    (out, format, extent, levels, flags)) \
  WITH_PER_THREAD(X, cudaMallocAsync, 0, 0, , \
    (void **out, size_t bytes, void *stream), (out, bytes, stream)) \
  WITH_PER_THREAD(X, cudaMallocFromPoolAsync, 0, 0, , \
    (void **out, size_t bytes, void *pool, void *stream), (out, bytes, pool, stream))

/* The calls that give cuBLAS a workspace. */
#define CUDA_CUBLAS_HOOKS(X) \
  X(cublasSetWorkspace_v2, cublasSetWorkspace_v2, 0, , set_workspace, \
    (void *handle, void *workspace, size_t bytes), (handle, workspace, bytes)) \
  X(cublasLtMatmul, cublasLtMatmul, 0, , multiply, \
    (void *handle, void *operation, void *alpha, void *a, void *a_layout, void *b, \
     void *b_layout, void *beta, void *c, void *c_layout, void *d, void *d_layout, \
     void *algorithm, void *workspace, size_t bytes, void *stream), \
    (handle, operation, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout, \
     algorithm, workspace, bytes, stream))

/* What memspy itself asks. None of these waits for a device or creates a context. */
#define CUDA_DRIVER_QUERIES(X) \
  X(cuCtxGetCurrent, cuCtxGetCurrent, 4000, , , (void **context), ) \
  X(cuCtxGetDevice, cuCtxGetDevice, 2000, , , (int *device), ) \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, 2000, , , (int *out, int attribute, int device), ) \
  X(cuDevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState, 7000, , , \
    (int device, unsigned *flags, int *active), ) \
  X(cuMemGetInfo_v2, cuMemGetInfo, 3020, , , (size_t *free_bytes, size_t *total_bytes), ) \
  X(cuPointerGetAttributes, cuPointerGetAttributes, 7000, , , \
    (unsigned count, int *attributes, void **out, uint64_t address), ) \
  X(cuStreamGetDevice, cuStreamGetDevice, 12080, , , (void *stream, int *device), ) \
  X(cuStreamIsCapturing, cuStreamIsCapturing, 10000, , , (void *stream, int *status), ) \
  X(cuThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode, 10010, , , \
    (int *mode), ) \
  X(cuModuleGetFunctionCount, cuModuleGetFunctionCount, 12040, , , \
    (unsigned *count, void *module), ) \
  X(cuLibraryGetKernelCount, cuLibraryGetKernelCount, 12040, , , \
    (unsigned *count, void *library), ) \
  X(cuFuncGetName, cuFuncGetName, 12030, , , (const char **name, void *function), ) \
  X(cuKernelGetName, cuKernelGetName, 12030, , , (const char **name, void *kernel), ) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor, \
    6050, , , (int *blocks, void *function, int threads, size_t shared_bytes), )

#define CUDA_RUNTIME_QUERIES(X) X(cudaGetDevice, cudaGetDevice, 0, , , (int *device), )
/* clang-format on */

#define CUDA_HOOKS(X) \
  CUDA_DRIVER_HOOKS(X) CUDA_RUNTIME_HOOKS(X) CUDA_RUNTIME_RELAYS(X) CUDA_CUBLAS_HOOKS(X)
#define CUDA_FUNCTIONS(X) CUDA_HOOKS(X) CUDA_DRIVER_QUERIES(X) CUDA_RUNTIME_QUERIES(X)

#define CUDA_ID(symbol, ...) ID_##symbol,
enum cuda_id { CUDA_FUNCTIONS(CUDA_ID) CUDA_ID_COUNT };
