/* Scratch memory that is freed all at once and never comes from malloc, so that the report code
 * can run inside the watched program. */
#pragma once

#include "base/base.h"

struct arena {
  /* Called when memory runs out. It must not return, so no caller checks for NULL. */
  void (*exhausted)(struct arena *arena);
  char *next; /* unused zeroed bytes, which the owner may supply at first */
  size_t left;
  struct arena_chunk *chunks;
};

/* Zeroed memory for `count` items. */
void *arena_alloc(struct arena *arena, size_t count, size_t item_bytes);
#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

/* Returns `items` with room for one more. The array must have been built by this function alone,
 * starting from NULL. */
void *arena_extend(struct arena *arena, void *items, size_t count, size_t item_bytes);
/* Appends a zeroed item to such an array, and gives its address. */
#define ARENA_APPEND(arena, items, count) \
  ((items) = arena_extend(arena, items, count, sizeof *(items)), &(items)[(count)++])

/* A stable sort. qsort would call malloc. */
void arena_sort(struct arena *arena, void *items, size_t count, size_t item_bytes,
                int (*compare)(const void *, const void *));

void arena_free(struct arena *arena);
