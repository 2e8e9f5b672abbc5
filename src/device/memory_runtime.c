/* The runtime's calls for memory. */
#include "device/books.h"
#include "device/contexts.h"
#include "device/machine.h"
#include "device/memory.h"
#include "device/ranges.h"
#include "device/unknown.h"

#define IN_CONTEXT(call) api_runtime_result(contexts_enter() < 0 ? CUDA_NO_DEVICE : (call))
/* Unlike the driver, the runtime answers a request for nothing with a null pointer. */
#define ALLOCATING(out, bytes, call) IN_CONTEXT((bytes) ? (call) : (int)(*(out) = 0))

API(cudaMalloc, (uint64_t * out, size_t bytes)) {
  return ALLOCATING(out, bytes, cuMemAlloc_v2(out, bytes));
}

API(cudaMallocPitch, (uint64_t * out, size_t *pitch, size_t width, size_t height)) {
  return ALLOCATING(out, width && height, cuMemAllocPitch_v2(out, pitch, width, height, 4));
}

API(cudaMallocManaged, (uint64_t * out, size_t bytes, unsigned flags)) {
  return ALLOCATING(out, bytes, cuMemAllocManaged(out, bytes, flags));
}

API(cudaMallocAsync, (uint64_t * out, size_t bytes, void *stream)) {
  return ALLOCATING(out, bytes, cuMemAllocAsync(out, bytes, stream));
}

API(cudaHostAlloc, (uint64_t * out, size_t bytes, unsigned flags)) {
  return ALLOCATING(out, bytes, cuMemHostAlloc(out, bytes, flags));
}

API(cudaMallocHost, (uint64_t * out, size_t bytes)) {
  return ALLOCATING(out, bytes, cuMemHostAlloc(out, bytes, 0));
}

API(cudaFree, (uint64_t address)) { return IN_CONTEXT(cuMemFree_v2(address)); }
SAME_AS(cudaFree, cudaFreeAsync)

API(cudaFreeHost, (uint64_t address)) { return IN_CONTEXT(cuMemFreeHost(address)); }

API(cudaHostRegister, (uint64_t address, size_t bytes, unsigned flags)) {
  return IN_CONTEXT(cuMemHostRegister_v2(address, bytes, flags));
}

API(cudaHostUnregister, (uint64_t address)) { return IN_CONTEXT(cuMemHostUnregister(address)); }

API(cudaMemGetInfo, (size_t * free_bytes, size_t *total_bytes)) {
  return IN_CONTEXT(cuMemGetInfo_v2(free_bytes, total_bytes));
}

struct pointer_attributes {
  enum { UNREGISTERED, HOST, DEVICE, MANAGED } type;
  int ordinal;
  uint64_t on_device, on_host;
};

API(cudaPointerGetAttributes, (struct pointer_attributes * out, uint64_t address)) {
  enum { NO_ORDINAL = -2 };
  struct range range;
  if (!ranges_find(address, &range)) {
    *out = (struct pointer_attributes){UNREGISTERED, NO_ORDINAL, 0, address};
  } else if (range.kind == RANGE_DEVICE || range.kind == RANGE_RESERVED) {
    *out = (struct pointer_attributes){DEVICE, range.ordinal, address};
  } else {
    *out = (struct pointer_attributes){range.kind == RANGE_MANAGED ? MANAGED : HOST, range.ordinal,
                                       address, address};
  }
  return CUDA_OK;
}

/* Host and device share their addresses, and a variable of the device lies in its host shadow. */
API(cudaHostGetDevicePointer, (void **out, void *address)) {
  *out = address;
  return CUDA_OK;
}
SAME_AS(cudaHostGetDevicePointer, cudaGetSymbolAddress)

DOES_NOTHING(cudaMemcpyToSymbol)
DOES_NOTHING(cudaMemcpyToSymbolAsync)
DOES_NOTHING(cudaMemAdvise)
DOES_NOTHING(cudaMemPrefetchAsync)

/* A pool gives its memory back at once, so it has nothing to trim or to tune. Its handle is its
 * device's ordinal plus 1, and its figures are those of that device. */
enum { RESERVED_NOW = 5, RESERVED_AT_MOST, USED_NOW, USED_AT_MOST };

API(cudaDeviceGetDefaultMemPool, (intptr_t * out, int ordinal)) {
  *out = ordinal + 1;
  return machine_has(ordinal) ? CUDA_OK : api_runtime_result(CUDA_INVALID_DEVICE);
}

API(cudaMemPoolGetAttribute, (intptr_t pool, int attribute, int64_t *out)) {
  if (attribute < RESERVED_NOW || attribute > USED_AT_MOST || !machine_has((int)pool - 1))
    return api_runtime_result(unknown_variant("cudaMemPoolGetAttribute", attribute));
  bool at_most = attribute == RESERVED_AT_MOST || attribute == USED_AT_MOST;
  *out = books_given_bytes((int)pool - 1, at_most);
  return CUDA_OK;
}

API(cudaMemPoolSetAttribute, (intptr_t pool, int attribute)) {
  if (attribute == USED_AT_MOST && machine_has((int)pool - 1))
    books_restart_most_given((int)pool - 1);
  return CUDA_OK;
}

DOES_NOTHING(cudaMemPoolSetAccess)
DOES_NOTHING(cudaMemPoolTrimTo)
