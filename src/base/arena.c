#include "base/arena.h"

#include <string.h>

#include "base/sys.h"

enum { ALIGNMENT = 16, CHUNK_BYTES = 256 << 10 };

struct arena_chunk {
  struct arena_chunk *next;
  size_t bytes;
};

static char *add_chunk(struct arena *arena, size_t bytes) {
  struct arena_chunk *chunk = sys_map(sizeof *chunk + bytes);
  if (!chunk) {
    arena->exhausted(arena);
    __builtin_unreachable();
  }
  *chunk = (struct arena_chunk){arena->chunks, sizeof *chunk + bytes};
  arena->chunks = chunk;
  return (char *)(chunk + 1);
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_bytes) {
  size_t bytes;
  if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX)
    arena->exhausted(arena);
  bytes = ROUND_UP(GREATER(bytes, 1), ALIGNMENT);
  if (bytes > arena->left) {
    if (bytes > CHUNK_BYTES / 4) return add_chunk(arena, bytes);
    arena->left = CHUNK_BYTES - sizeof(struct arena_chunk);
    arena->next = add_chunk(arena, arena->left);
  }
  arena->next += bytes;
  arena->left -= bytes;
  return arena->next - bytes;
}

void *arena_extend(struct arena *arena, void *items, size_t count, size_t item_bytes) {
  if (count & (count - 1)) return items; /* the capacity is the next power of two */
  void *larger = arena_alloc(arena, GREATER(2 * count, 1), item_bytes);
  return count ? memcpy(larger, items, count * item_bytes) : larger;
}

static void merge_sort(char **items, char **spare, size_t count,
                       int (*compare)(const void *, const void *)) {
  if (count < 2) return;
  size_t half = count / 2;
  merge_sort(items, spare, half, compare);
  merge_sort(items + half, spare, count - half, compare);
  memcpy(spare, items, half * sizeof *items);
  for (size_t left = 0, right = half, out = 0; left < half; out++) {
    bool from_right = right < count && compare(items[right], spare[left]) < 0;
    items[out] = from_right ? items[right++] : spare[left++];
  }
}

void arena_sort(struct arena *arena, void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *)) {
  if (count < 2) return;
  char *copy = memcpy(arena_alloc(arena, count, item_bytes), items, count * item_bytes);
  char **order = ARENA_NEW(arena, char *, count + count / 2);
  for (size_t i = 0; i < count; i++) order[i] = copy + i * item_bytes;
  merge_sort(order, order + count, count, compare);
  for (size_t i = 0; i < count; i++) memcpy((char *)items + i * item_bytes, order[i], item_bytes);
}

void arena_free(struct arena *arena) {
  while (arena->chunks) {
    struct arena_chunk *chunk = arena->chunks;
    arena->chunks = chunk->next;
    sys_unmap(chunk, chunk->bytes);
  }
  arena->left = 0;
}
