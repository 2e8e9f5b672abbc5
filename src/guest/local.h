/* All of memspy's thread-local data. */
#pragma once

#include "guest/sampler.h"

enum { LOCAL_MAX_LOCKS = 6 };

/* Valid when zeroed: threads allocate before any set-up, and after their teardown. What the fast
 * paths use fills the first cache line. */
struct local {
  struct thread *thread;          /* NULL before the first call and after the thread's end */
  const void *last_block;         /* lets a hook see that a nested hook has counted its block */
  const void *leaving;            /* counted as freed by a hook that is still running */
  const struct provider *serving; /* the plugin's own operator new or delete that is running */
  int *errno_at;                  /* set with `thread`, to spare each guard two calls */
  uint32_t slow_calls;            /* this many more calls take the slow path, and tick */
  bool open; /* the fast path may run. Not folded into `thread`, so reading that never stalls. */
  bool inside;
  bool own_calls; /* what is allocated now is memspy's, and is not counted */
  bool ended;
  struct sampler python_sampler;       /* of Python's small objects */
  const void *on_behalf_of;            /* the caller to charge with a failure inside operator new */
  uint32_t lent_python_stack;          /* of the thread that this one works for, or 0 */
  uint32_t starter_python_stack;       /* that started it, marked as inferred; or 0 */
  struct lock *locks[LOCAL_MAX_LOCKS]; /* that it holds or is waiting for */
  uint32_t lock_count, registry_depth;
  bool hides_python_stack; /* what is allocated now is for no line in particular */
  bool fills_pool;         /* what is obtained now will serve every user of a pool */
  bool pins_memory;        /* what is mapped now is counted as a device's pinned memory */
};

extern INTERNAL THREAD_LOCAL struct local local;
