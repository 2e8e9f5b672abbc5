/* The API calls that record (include/memspy.h). */
#include "capture/writer.h"
#include "common/hook.h"
#include "features/resident/record_holes.h"
#include "memspy.h"
#include "record/blocks/blocks.h"
#include "record/blocks/failures.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"

void memspy_op_push(const char *name) { GUARDED(guard) tags_push(guard.thread, OP_TAG, name); }

void memspy_op_pop(void) { GUARDED(guard) tags_pop(guard.thread); }

memspy_tag memspy_op_current(void) {
  memspy_tag tag = 0;
  GUARDED(guard) tag = guard.thread->tags.current ? guard.thread->tags.current->id : 0;
  return tag;
}

void memspy_op_adopt(memspy_tag tag) {
  GUARDED(guard) {
    struct op *op = ops_by_id(tag);
    bool is_tag = op && op->depth > 0 && op->kind != OP_LIBRARY;
    if (tag && !is_tag) capture_lose(LOSS_UNKNOWN_TAG);
    tags_adopt(guard.thread, is_tag ? op : NULL);
  }
}

void memspy_op_time(const char *name, uint64_t ns) {
  GUARDED(guard) tags_add_time(guard.thread, name, ns);
}

void memspy_step(void) { GUARDED(guard) recorder_step(STEP_OF_PROGRAM); }

void memspy_startup(int active) { GUARDED(guard) recorder_set_startup(active); }

void memspy_reset(void) { GUARDED(guard) recorder_reset(); }

static struct space *pool_named(const char *name) { return space_named(SPACE_POOL, "pool:", name); }

void memspy_pool_alloc(const char *pool, const void *block, size_t bytes) {
  GUARDED(guard) {
    struct space *space = pool_named(pool);
    if (bytes > (size_t)1 << 52) {
      notes_warn(
          "bad_pool_block",
          "A pool reported a block of over 4 PiB, probably a negative size; it was ignored.");
    } else if (space) {
      blocks_add(callers_row(space, guard.thread, CALLER), (uintptr_t)block, bytes);
    }
  }
}

void memspy_pool_free(const char *pool, const void *block) {
  GUARDED(guard) {
    struct space *space = pool_named(pool);
    if (space && !blocks_remove(space, (uintptr_t)block) && block) capture_lose(LOSS_UNKNOWN_FREE);
  }
}

void memspy_pool_failure(const char *pool, size_t bytes) {
  GUARDED(guard) {
    struct space *space = pool_named(pool);
    if (space) failures_add(callers_row(space, guard.thread, CALLER), bytes);
  }
}

void memspy_pool_reserve(const char *pool, const void *start, size_t bytes) {
  GUARDED(guard) {
    struct space *space = pool_named(pool);
    if (space) holes_reserve(space, (uintptr_t)start, bytes);
  }
}

void memspy_pool_release(const char *pool, const void *start) {
  GUARDED(guard) {
    struct space *space = pool_named(pool);
    if (space && !holes_release(space, (uintptr_t)start) && start)
      notes_warn("bad_pool_release", "memspy_pool_release was ignored where no range of %s began.",
                 space->name);
  }
}
