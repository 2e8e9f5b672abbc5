/* Virtual memory management, on which expandable segments are built. Addresses are reserved apart
 * from the memory, which lives until its handle is released and its last mapping is gone. */
#include <stdlib.h>
#include <uthash.h>

#include "device/books.h"
#include "device/contexts.h"
#include "device/machine.h"
#include "device/memory.h"
#include "device/ranges.h"
#include "device/unknown.h"

struct block {
  size_t bytes;
  int ordinal, references;
};

static struct mapping {
  uint64_t start;
  size_t bytes;
  struct block *block;
  UT_hash_handle hh;
} * mappings;

struct block_properties {
  int type, handle_types, location_type, location_id;
};
enum { LOCATION_DEVICE = 1 };

API(cuMemGetAllocationGranularity, (size_t * out)) {
  *out = MEMORY_PAGE_BYTES;
  return CUDA_OK;
}

API(cuMemAddressReserve, (uint64_t * out, size_t bytes)) {
  struct range range = {0, bytes, RANGE_RESERVED, GREATER(contexts_current(), 0)};
  if (!bytes || bytes % MEMORY_PAGE_BYTES) return CUDA_INVALID_VALUE;
  if (bytes > MEMORY_MAX_BYTES || !ranges_add(&range)) return CUDA_OUT_OF_MEMORY;
  *out = range.start;
  return CUDA_OK;
}

API(cuMemAddressFree, (uint64_t start)) {
  return ranges_remove(start, 1 << RANGE_RESERVED, &(struct range){0}) ? CUDA_OK
                                                                       : CUDA_INVALID_VALUE;
}

API(cuMemCreate, (struct block * *out, size_t bytes, const struct block_properties *properties)) {
  if (properties->location_type != LOCATION_DEVICE)
    return unknown_variant("cuMemCreate", properties->location_type);
  if (!machine_has(properties->location_id)) return CUDA_INVALID_DEVICE;
  if (!bytes || bytes % MEMORY_PAGE_BYTES) return CUDA_INVALID_VALUE;
  struct block *block = malloc(sizeof *block);
  if (!block || bytes > MEMORY_MAX_BYTES || !books_take(properties->location_id, bytes)) {
    free(block);
    return CUDA_OUT_OF_MEMORY;
  }
  *block = (struct block){bytes, properties->location_id, 1};
  *out = block;
  return CUDA_OK;
}

static int release(struct block *block) {
  /* Orders this thread's use of the block before another's freeing of it. */
  if (__atomic_sub_fetch(&block->references, 1, __ATOMIC_ACQ_REL)) return CUDA_OK;
  books_give_back(block->ordinal, block->bytes);
  free(block);
  return CUDA_OK;
}

API(cuMemRelease, (struct block * block)) { return release(block); }

/* A cache creates blocks until it is refused, and then releases them unused. So a block raises the
 * peak only once it is mapped. */
API(cuMemMap, (uint64_t start, size_t bytes, size_t offset, struct block *block)) {
  struct range range;
  if (offset || !bytes || bytes > block->bytes || !ranges_find(start, &range) ||
      range.kind != RANGE_RESERVED || start + bytes > range.start + range.bytes)
    return CUDA_INVALID_VALUE;
  struct mapping *mapping = malloc(sizeof *mapping), *earlier;
  if (!mapping) return CUDA_OUT_OF_MEMORY;
  *mapping = (struct mapping){start, bytes, block};
  books_lock();
  HASH_FIND(hh, mappings, &start, sizeof start, earlier);
  if (!earlier) {
    HASH_ADD(hh, mappings, start, sizeof start, mapping);
    SHARED_ADD(block->references, 1);
  }
  books_unlock();
  if (earlier) free(mapping);
  books_note_peak(block->ordinal);
  return earlier ? CUDA_INVALID_VALUE : CUDA_OK;
}

/* One call may cover several mappings that follow each other. */
API(cuMemUnmap, (uint64_t start, size_t bytes)) {
  for (uint64_t at = start; at < start + bytes;) {
    struct mapping *mapping;
    books_lock();
    HASH_FIND(hh, mappings, &at, sizeof at, mapping);
    if (mapping) HASH_DEL(mappings, mapping);
    books_unlock();
    if (!mapping) return CUDA_INVALID_VALUE;
    ranges_discard(at, mapping->bytes);
    at += mapping->bytes;
    release(mapping->block);
    free(mapping);
  }
  return CUDA_OK;
}

DOES_NOTHING(cuMemSetAccess)
