/* The driver's plain memory, and what it tells of an address. */
#include "device/memory.h"

#include <string.h>

#include "device/books.h"
#include "device/contexts.h"
#include "device/machine.h"
#include "device/ranges.h"
#include "device/unknown.h"

/* Small blocks share a page, and so do those of a pool. */
enum { SMALL_ALIGNMENT = 512 };

static int allocate_aligned(uint64_t *out, size_t bytes, enum range_kind kind, size_t alignment) {
  struct range range = {.kind = kind, .ordinal = contexts_current()};
  if (range.ordinal < 0) return CUDA_NO_CONTEXT;
  if (!bytes) return CUDA_INVALID_VALUE;
  if (bytes > MEMORY_MAX_BYTES) return CUDA_OUT_OF_MEMORY;
  range.bytes = ROUND_UP(bytes, alignment);
  if (kind == RANGE_DEVICE && !books_take(range.ordinal, range.bytes)) return CUDA_OUT_OF_MEMORY;
  /* It was needed, even if the host has no addresses for it. */
  books_note_peak(range.ordinal);
  if (!ranges_add(&range)) {
    if (kind == RANGE_DEVICE) books_give_back(range.ordinal, range.bytes);
    return CUDA_OUT_OF_MEMORY;
  }
  *out = range.start;
  return CUDA_OK;
}

static int allocate(uint64_t *out, size_t bytes, enum range_kind kind) {
  bool is_small = bytes <= MEMORY_PAGE_BYTES / 2;
  return allocate_aligned(out, bytes, kind, is_small ? SMALL_ALIGNMENT : MEMORY_PAGE_BYTES);
}

static int release(uint64_t address, unsigned kinds) {
  struct range range;
  if (!address) return CUDA_OK;
  if (!ranges_remove(address, kinds, &range)) return CUDA_INVALID_VALUE;
  if (range.kind == RANGE_DEVICE) books_give_back(range.ordinal, range.bytes);
  return CUDA_OK;
}

int cuMemAlloc_v2(uint64_t *out, size_t bytes) { return allocate(out, bytes, RANGE_DEVICE); }

int cuMemAllocPitch_v2(uint64_t *out, size_t *pitch, size_t width, size_t height,
                       unsigned element_bytes) {
  *pitch = ROUND_UP(width, SMALL_ALIGNMENT);
  return allocate(out, saturated_product(*pitch, height), RANGE_DEVICE);
}

int cuMemAllocManaged(uint64_t *out, size_t bytes, unsigned flags) {
  TELL(gap, GAP_MANAGED);
  return allocate(out, bytes, RANGE_MANAGED);
}

int cuMemAllocAsync(uint64_t *out, size_t bytes, void *stream) {
  TELL(gap, GAP_POOLS);
  return allocate_aligned(out, bytes, RANGE_DEVICE, SMALL_ALIGNMENT);
}

int cuMemHostAlloc(uint64_t *out, size_t bytes, unsigned flags) {
  return allocate(out, bytes, RANGE_PINNED);
}

API(cuMemAllocHost_v2, (uint64_t * out, size_t bytes)) {
  return allocate(out, bytes, RANGE_PINNED);
}

int cuMemFree_v2(uint64_t address) {
  return release(address, 1 << RANGE_DEVICE | 1 << RANGE_MANAGED);
}
SAME_AS(cuMemFree_v2, cuMemFreeAsync)

int cuMemFreeHost(uint64_t address) { return release(address, 1 << RANGE_PINNED); }

int cuMemHostRegister_v2(uint64_t address, size_t bytes, unsigned flags) {
  enum { ALREADY_REGISTERED = 712 };
  if (!address || !bytes || bytes > MEMORY_MAX_BYTES) return CUDA_INVALID_VALUE;
  struct range range = {address, bytes, RANGE_REGISTERED, contexts_current()};
  return ranges_add(&range) ? CUDA_OK : ALREADY_REGISTERED;
}

int cuMemHostUnregister(uint64_t address) { return release(address, 1 << RANGE_REGISTERED); }

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
  if (contexts_current() < 0) return CUDA_NO_CONTEXT;
  *total_bytes = (size_t)machine_get()->capacity_bytes;
  *free_bytes = *total_bytes - (size_t)books_used_bytes(contexts_current());
  return CUDA_OK;
}

/* An address that is not CUDA's has zeros for all of these. */
static int describe(void *out, int attribute, uint64_t address, const struct range *range) {
  enum { TYPE = 2, ON_DEVICE, ON_HOST, IS_MANAGED = 8, ORDINAL, START = 11, BYTES };
  enum { TYPE_HOST = 1, TYPE_DEVICE };
  bool is_pinned = range->kind == RANGE_PINNED || range->kind == RANGE_REGISTERED;
  bool is_managed = range->kind == RANGE_MANAGED;
  if (attribute == TYPE) {
    *(int *)out = !range->bytes ? 0 : is_pinned ? TYPE_HOST : TYPE_DEVICE;
  } else if (attribute == ON_DEVICE || attribute == ON_HOST) {
    *(uint64_t *)out =
        (attribute == ON_HOST ? is_pinned || is_managed : range->bytes) ? address : 0;
  } else if (attribute == IS_MANAGED || attribute == ORDINAL) {
    *(int *)out = attribute == ORDINAL ? range->ordinal : is_managed;
  } else if (attribute == START || attribute == BYTES) {
    *(uint64_t *)out = attribute == START ? range->start : range->bytes;
  } else {
    return unknown_variant("cuPointerGetAttribute", attribute);
  }
  return CUDA_OK;
}

API(cuPointerGetAttribute, (void *out, int attribute, uint64_t address)) {
  struct range range;
  return ranges_find(address, &range) ? describe(out, attribute, address, &range)
                                      : CUDA_INVALID_VALUE;
}

API(cuPointerGetAttributes, (unsigned count, const int *attributes, void **out, uint64_t address)) {
  struct range range = {0};
  ranges_find(address, &range);
  int result = CUDA_OK;
  for (unsigned i = 0; i < count && !result; i++)
    result = describe(out[i], attributes[i], address, &range);
  return result;
}

API(cuMemGetAddressRange_v2, (uint64_t * start, size_t *bytes, uint64_t address)) {
  struct range range;
  if (!ranges_find(address, &range)) return CUDA_INVALID_VALUE;
  if (start) *start = range.start;
  if (bytes) *bytes = range.bytes;
  return CUDA_OK;
}

void memory_copy(void *to, const void *from, size_t bytes) {
  if (bytes && bytes <= MEMORY_MAX_COPIED_BYTES) memmove(to, from, bytes);
}

API(cudaMemcpy, (void *to, const void *from, size_t bytes)) {
  memory_copy(to, from, bytes);
  return CUDA_OK;
}
SAME_AS(cudaMemcpy, cudaMemcpyAsync)
SAME_AS(cudaMemcpy, cuMemcpy)
SAME_AS(cudaMemcpy, cuMemcpyAsync)
SAME_AS(cudaMemcpy, cuMemcpyHtoD_v2)
SAME_AS(cudaMemcpy, cuMemcpyDtoH_v2)
SAME_AS(cudaMemcpy, cuMemcpyDtoD_v2)
SAME_AS(cudaMemcpy, cuMemcpyHtoDAsync_v2)
SAME_AS(cudaMemcpy, cuMemcpyDtoHAsync_v2)
SAME_AS(cudaMemcpy, cuMemcpyDtoDAsync_v2)

API(cudaMemcpyPeer, (void *to, int to_device, const void *from, int from_device, size_t bytes)) {
  memory_copy(to, from, bytes);
  return CUDA_OK;
}
SAME_AS(cudaMemcpyPeer, cudaMemcpyPeerAsync)

API(cudaMemcpy2D,
    (char *to, size_t to_pitch, const char *from, size_t from_pitch, size_t width, size_t height)) {
  if (saturated_product(width, height) > MEMORY_MAX_COPIED_BYTES) return CUDA_OK;
  for (size_t row = 0; width && row < height; row++)
    memory_copy(to + row * to_pitch, from + row * from_pitch, width);
  return CUDA_OK;
}
SAME_AS(cudaMemcpy2D, cudaMemcpy2DAsync)

API(cudaMemset, (void *to, int value, size_t bytes)) {
  if (bytes && bytes <= MEMORY_MAX_COPIED_BYTES) memset(to, value, bytes);
  return CUDA_OK;
}
SAME_AS(cudaMemset, cudaMemsetAsync)
SAME_AS(cudaMemset, cuMemsetD8_v2)
SAME_AS(cudaMemset, cuMemsetD8Async)

API(cuMemsetD32_v2, (uint32_t * to, uint32_t value, size_t count)) {
  for (size_t i = 0; i < count && count <= MEMORY_MAX_COPIED_BYTES / sizeof *to; i++) to[i] = value;
  return CUDA_OK;
}
SAME_AS(cuMemsetD32_v2, cuMemsetD32Async)
