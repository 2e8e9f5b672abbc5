/* A pluggable allocator for PyTorch that can give its memory back and keep its addresses, as
 * vLLM's does while it sleeps. */
#include "../../e2e/features/cuda/programs/double.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

int cuMemAddressReserve(uint64_t *out, size_t bytes, size_t alignment, uint64_t at, uint64_t flags);

static struct segment {
  uint64_t address, handle;
  size_t bytes;
} segments[64];
static uint64_t count;

static int map(struct segment *segment) {
  struct properties properties = {.type = 1, .location = ON_DEVICE};
  return cuMemCreate(&segment->handle, segment->bytes, &properties, 0) ||
         cuMemMap(segment->address, segment->bytes, 0, segment->handle, 0);
}

static void unmap(const struct segment *segment) {
  cuMemUnmap(segment->address, segment->bytes);
  cuMemRelease(segment->handle);
}

uint64_t pool_malloc(size_t bytes, int device, void *stream) {
  segments[count] = (struct segment){.bytes = bytes};
  if (cuMemAddressReserve(&segments[count].address, bytes, 0, 0, 0)) return 0;
  return map(&segments[count]) ? 0 : segments[count++].address;
}

void pool_free(uint64_t address, size_t bytes, int device, void *stream) {
  struct segment *segment = segments;
  while (segment->address != address) segment++;
  unmap(segment);
  segment->bytes = 0;
}

void pool_sleep(void) {
  for (uint64_t i = 0; i < count; i++)
    if (segments[i].bytes) unmap(&segments[i]);
}

void pool_wake(void) {
  for (uint64_t i = 0; i < count; i++)
    if (segments[i].bytes) map(&segments[i]);
}
