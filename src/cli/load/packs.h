/* Reads packs (capture/pack.h). A capture in a pack goes by the path of the file that it replaced,
 * so a reader can follow a helper that ends, and is packed, while it reads the folder. */
#pragma once

#include "base/arena.h"

struct packed_paths {
  const char **items;
  size_t count;
};

bool packs_is_one(const char *path);

/* Adds the path of each capture in the pack at `path`. Returns NULL, or what is wrong with it. */
const char *packs_list(struct arena *arena, const char *path, struct packed_paths *paths);

/* The capture that was the file `path`, which the caller frees. NULL, with errno set, if no pack
 * beside it holds it whole. */
void *packs_take(const char *path, size_t *bytes);
