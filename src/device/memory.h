/* The driver's calls for memory. The runtime's are made of these, and reach them by their exported
 * names, so that memspy's hooks see them as they would with a real driver. */
#pragma once

#include "device/api.h"

EXPORTED int cuMemAlloc_v2(uint64_t *out, size_t bytes);
EXPORTED int cuMemAllocPitch_v2(uint64_t *out, size_t *pitch, size_t width, size_t height,
                                unsigned element_bytes);
EXPORTED int cuMemAllocManaged(uint64_t *out, size_t bytes, unsigned flags);
EXPORTED int cuMemAllocAsync(uint64_t *out, size_t bytes, void *stream);
EXPORTED int cuMemHostAlloc(uint64_t *out, size_t bytes, unsigned flags);
EXPORTED int cuMemHostRegister_v2(uint64_t address, size_t bytes, unsigned flags);
EXPORTED int cuMemHostUnregister(uint64_t address);
EXPORTED int cuMemFree_v2(uint64_t address);
EXPORTED int cuMemFreeHost(uint64_t address);
EXPORTED int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes);

/* The driver maps memory in pages of this size. */
#define MEMORY_PAGE_BYTES ((size_t)2 * MIB)
/* No request above this finds addresses, and sums of those below it cannot overflow. */
#define MEMORY_MAX_BYTES ((size_t)1 << 47)

/* Small copies really happen, so that lengths, indexes and masks keep their values. Larger ones are
 * weights and activations, which would take the host's RAM. */
#define MEMORY_MAX_COPIED_BYTES ((size_t)MIB)
void memory_copy(void *to, const void *from, size_t bytes);
