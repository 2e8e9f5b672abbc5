/* Arrow's default pool is a private mimalloc, which libarrow calls through three exported functions
 * so that a profiler can stand in between. Their arguments are mimalloc's.
 *
 * libarrow usually comes by dlopen with local scope, and a process may hold several copies, each
 * with its own heap. So a call goes on to the copy that it came from. */
#include "common/hook.h"
#include "facts/facts.h"
#include "loader/symbols.h"
#include "record/blocks/blocks.h"
#include "record/blocks/failures.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"

HOOK void *arrow_mi_malloc_aligned(size_t bytes, size_t alignment);
HOOK void *arrow_mi_realloc_aligned(void *old, size_t bytes, size_t alignment);
HOOK void arrow_mi_free(void *block);

enum { MAX_COPIES = 8 };

/* What is known of one hooked function. */
struct entry {
  void *definitions[MAX_COPIES]; /* slots are never reused */
  struct page_cache slots;       /* 1 + the slot that a page of code uses */
};

/* NULL if no libarrow is loaded: the program then found our function by dlsym. */
static void *find_real(struct entry *entry, const char *name, const void *caller) {
  uint32_t known = page_cache_get(&entry->slots, caller);
  if (LIKELY(known)) return LOAD(entry->definitions[known - 1]);
  symbols_start();
  const struct link_map *object = symbols_object_at(caller);
  void *found = symbols_next(name);
  if (!found && object) found = symbols_in_object(object, name);
  if (!found) found = symbols_for_caller(caller, name);
  for (uint32_t slot = 0; found && slot < MAX_COPIES; slot++) {
    void *held = NULL;
    if (__atomic_compare_exchange_n(&entry->definitions[slot], &held, found, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
        held == found) {
      GUARDED(guard) page_cache_put(&entry->slots, caller, slot + 1);
      break;
    }
  }
  return found;
}

/* Declares `real` as the function that the caller of `hook` would have reached. */
#define FIND_REAL(hook)     \
  static struct entry seen; \
  __typeof__(&(hook)) real = find_real(&seen, #hook, CALLER)

/* Inside a guard. NULL if the pool is not watched. */
static struct space *pool(void) {
  static struct space *known;
  struct space *space = ACQUIRE(known);
  if (LIKELY(space) || !recorder_has(FEATURE_ARROW)) return space;
  const struct space *mappings = recorder_has(FEATURE_MMAP) ? space_of_host(SOURCE_MMAP) : NULL;
  if (!(space = facts_pool(SPACE_POOL, "pool:", "arrow", mappings))) return NULL;
  notes_attached("arrow");
  PUBLISH(known, space);
  return space;
}

/* The regions that the pool maps serve all later blocks, so they are no tag's and no line's. */
static void begin_request(void) { GUARDED(guard) local.fills_pool = pool() != NULL; }

static void *end_request(void *block, size_t bytes, const void *caller) {
  local.fills_pool = false;
  GUARDED(guard) {
    struct space *space = pool();
    struct row *row = space ? callers_row(space, guard.thread, caller) : NULL;
    if (row && block) blocks_add(row, (uintptr_t)block, bytes);
    if (row && !block) failures_add(row, bytes);
  }
  return block;
}

void *arrow_mi_malloc_aligned(size_t bytes, size_t alignment) {
  FIND_REAL(arrow_mi_malloc_aligned);
  if (!real) return NULL;
  begin_request();
  return end_request(real(bytes, alignment), bytes, CALLER);
}

/* The old block is taken out first, since another thread may get its address at once. */
void *arrow_mi_realloc_aligned(void *old, size_t bytes, size_t alignment) {
  FIND_REAL(arrow_mi_realloc_aligned);
  if (!real) return NULL;
  struct table_entry taken = {0};
  GUARDED(guard) if (pool()) taken = blocks_take(pool(), (uintptr_t)old);
  begin_request();
  void *block = end_request(real(old, bytes, alignment), bytes, CALLER);
  if (!block && taken.owner) GUARDED(guard) blocks_put_back(taken);
  return block;
}

void arrow_mi_free(void *block) {
  FIND_REAL(arrow_mi_free);
  GUARDED(guard) if (pool()) blocks_remove(pool(), (uintptr_t)block);
  if (real) real(block);
}
