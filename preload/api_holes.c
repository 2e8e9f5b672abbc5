/* The API calls that tell of a pool's reserved ranges (include/memspy.h). */
#include "memspy.h"
#include "record/blocks.h"
#include "record/guard.h"
#include "record/holes.h"
#include "record/notes.h"

void memspy_pool_reserve(const char *pool, const void *start, size_t bytes) {
  GUARDED(guard) {
    struct space *space = space_named(BLOCKS_POOL_PREFIX, pool);
    if (space) holes_reserve(space, (uintptr_t)start, bytes);
  }
}

void memspy_pool_release(const char *pool, const void *start) {
  GUARDED(guard) {
    struct space *space = space_named(BLOCKS_POOL_PREFIX, pool);
    if (space && !holes_release(space, (uintptr_t)start) && start)
      notes_warn("memspy_pool_release was ignored where no range of %s began.", space->name);
  }
}
