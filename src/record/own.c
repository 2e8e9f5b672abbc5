#include "record/own.h"

#include <string.h>

#include "base/sys.h"
#include "record/lock.h"

enum { CACHE_LINE = 64, CHUNK_BYTES = 256 << 10 };

static uintptr_t next, end;

void *own_map(size_t bytes) { return sys_map(bytes); }

void own_unmap(void *start, size_t bytes) { sys_unmap(start, bytes); }

void *own_alloc(size_t bytes) {
  if (bytes > CHUNK_BYTES / 4) return own_map(bytes);
  size_t alignment = bytes % CACHE_LINE ? 16 : CACHE_LINE;
  registry_lock();
  uintptr_t start = ROUND_UP(next, alignment);
  if (start + bytes > end && (start = (uintptr_t)own_map(CHUNK_BYTES))) end = start + CHUNK_BYTES;
  if (start) next = start + bytes;
  registry_unlock();
  return (void *)start;
}

bool own_array_reserve(struct own_array *array, size_t index) {
  if (index < array->capacity) return true;
  size_t capacity = GREATER(array->capacity, 16);
  while (capacity <= index) capacity *= 2;
  void **items = own_alloc(capacity * sizeof *items);
  if (!items) return false;
  if (array->items) memcpy(items, array->items, array->capacity * sizeof *items);
  PUBLISH(array->items, items);
  PUBLISH(array->capacity, capacity);
  return true;
}
