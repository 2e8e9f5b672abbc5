/* Wraps Python's allocators, each domain with its own saved functions and its own context.
 *
 * pymalloc passes any request above 512 bytes to the raw domain. A sample asks for 513, so its end
 * shows there, and the frequent frees of other small objects need no wrapper. With any other
 * allocator, or the debug hooks, every free is looked at.
 *
 * The wrappers end in tail calls, so that the heap still sees Python as its caller. */
#include "engines/cpython/interpreter/objects.h"

#include "engines/cpython/api/api.h"
#include "engines/cpython/api/layouts.h"
#include "engines/cpython/interpreter/type_cache.h"
#include "loader/environment.h"
#include "record/blocks/blocks.h"
#include "record/blocks/heap.h"
#include "record/ledger/notes.h"
#include "record/ledger/state.h"
#include "record/sites/sites.h"
#include "record/threads/callers.h"

enum {
  PYMALLOC_MAX_BYTES = 512,
  GRANULE_BYTES = 16,
  DEBUG_HEADER_BYTES = 16,
  WINDOW_BYTES = 128 << 10,
  EXACT_BYTES = 64 << 10,  /* objects of this size are not sampled but counted */
  SWEEP_BYTES = 512 << 10, /* the rise after which samples are sought in the cache of lookups */
  MARK_BITS = 19,
  NOT_TRACING = -2,
};

static struct python_allocator saved[PYTHON_DOMAINS];
static struct python_arena_allocator saved_arenas;
static python_call *print_stats;
static size_t max_bytes; /* larger objects are in the heap */
static struct space *space;

/* How many counted objects may be at an address. Most frees end at a 0 here. A count that reaches
 * UINT8_MAX stays there. */
static uint8_t marks[1 << MARK_BITS];

/* Neighbours share a cache line, as they would not under a hash. */
ALWAYS_INLINE uint8_t *mark_at(const void *object) {
  return &marks[(uintptr_t)object / GRANULE_BYTES % COUNT_OF(marks)];
}

static void change_mark(const void *object, int change) {
  uint8_t *mark = mark_at(object), count = LOAD(*mark);
  while (count != UINT8_MAX &&
         !__atomic_compare_exchange_n(mark, &count, (uint8_t)(count + change), true,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
}

/* The debug hooks put a header before an object, and the raw domain's put another before that. */
static bool is_in_heap(const void *object) {
  for (uintptr_t headers = 0; object && headers <= 2; headers++)
    if (block_map_get((uintptr_t)object - headers * DEBUG_HEADER_BYTES).row) return true;
  return false;
}

__attribute__((noinline)) static void forget(const void *object) {
  GUARDED(guard) if (blocks_remove(space, (uintptr_t)object)) change_mark(object, -1);
}

static bool is_marked(const void *object) { return LOAD(*mark_at(object)); }

/* `weight` is 0 for an object that is counted exactly. Returns whether a sweep is due. */
static bool count(const void *object, size_t bytes, int64_t weight) {
  static int64_t lowest_bytes;
  bool has_risen = false;
  GUARDED(guard) {
    struct row *row = callers_plain_row(space, guard.thread, python_api.Py_IsInitialized);
    change_mark(object, 1);
    if (weight) {
      sites_note_window(WINDOW_BYTES);
      blocks_add_sample(row, (uintptr_t)object, (size_t)weight);
    } else {
      blocks_add(row, (uintptr_t)object, bytes);
    }
    int64_t level = LOAD(space->record->live_bytes);
    has_risen = level - LOAD(lowest_bytes) >= SWEEP_BYTES;
    if (has_risen || level < LOAD(lowest_bytes)) STORE(lowest_bytes, level);
  }
  return has_risen;
}

ALWAYS_INLINE bool is_due(size_t bytes) {
  return sampler_is_due(&local.python_sampler, ROUND_UP(bytes, GRANULE_BYTES));
}

static int64_t weigh(void) {
  int64_t weight = sampler_weigh(&local.python_sampler, WINDOW_BYTES);
  return local.own_calls ? 0 : weight;
}

enum call { MALLOC, CALLOC, REALLOC };

ALWAYS_INLINE void *forward(enum python_domain domain, enum call call, void *context, void *old,
                            size_t bytes) {
  const struct python_allocator *real = &saved[domain];
  return call == MALLOC   ? real->malloc(context, bytes)
         : call == CALLOC ? real->calloc(context, bytes, 1)
                          : real->realloc(context, old, bytes);
}

__attribute__((noinline)) static void *divert(enum python_domain domain, enum call call,
                                              void *context, void *old, size_t bytes) {
  int64_t weight = weigh();
  /* A block of the heap stays there when it shrinks, and is counted there. */
  if (!weight || is_in_heap(old)) return forward(domain, call, context, old, bytes);
  bool before = guard_begin_own_calls();
  void *object = forward(domain, call, context, old, PYMALLOC_MAX_BYTES + 1);
  guard_end_own_calls(before);
  if (!object) return forward(domain, call, context, old, bytes);
  if (count(object, bytes, weight)) type_cache_sweep(is_marked, forget);
  return object;
}

ALWAYS_INLINE void *from_pymalloc(enum python_domain domain, enum call call, void *context,
                                  void *old, size_t bytes) {
  if (LIKELY(bytes <= PYMALLOC_MAX_BYTES) && UNLIKELY(is_due(bytes)))
    return divert(domain, call, context, old, bytes);
  return forward(domain, call, context, old, bytes);
}

__attribute__((noinline)) static void consider(const void *object, size_t bytes) {
  int64_t weight = bytes < EXACT_BYTES ? weigh() : 0;
  bool wanted = weight || (bytes >= EXACT_BYTES && !local.own_calls);
  if (object && wanted && !is_in_heap(object)) count(object, bytes, weight);
}

/* What the allocator maps meanwhile is for many lines to come, so it gets none. */
ALWAYS_INLINE void *from_another(enum python_domain domain, enum call call, void *context,
                                 void *old, size_t bytes) {
  if (call == REALLOC && UNLIKELY(LOAD(*mark_at(old)))) forget(old);
  if (UNLIKELY(bytes > max_bytes)) return forward(domain, call, context, old, bytes);
  local.hides_python_stack = true;
  void *object = forward(domain, call, context, old, bytes);
  local.hides_python_stack = false;
  if (UNLIKELY(bytes >= EXACT_BYTES || is_due(bytes))) consider(object, bytes);
  return object;
}

__attribute__((noinline)) static void release_marked(void *context, void *object,
                                                     enum python_domain domain) {
  forget(object);
  saved[domain].free(context, object);
}

ALWAYS_INLINE void release(enum python_domain domain, void *context, void *object) {
  if (UNLIKELY(LOAD(*mark_at(object)))) {
    release_marked(context, object, domain);
  } else {
    saved[domain].free(context, object);
  }
}

#define WRAPPERS(name, domain, from)                                                       \
  static void *name##_malloc(void *context, size_t bytes) {                                \
    return from(domain, MALLOC, context, NULL, bytes);                                     \
  }                                                                                        \
  static void *name##_calloc(void *context, size_t items, size_t bytes) {                  \
    return from(domain, CALLOC, context, NULL, items * bytes); /* Python has checked it */ \
  }                                                                                        \
  static void *name##_realloc(void *context, void *old, size_t bytes) {                    \
    return from(domain, REALLOC, context, old, bytes);                                     \
  }

WRAPPERS(pymalloc_mem, PYTHON_MEM, from_pymalloc)
WRAPPERS(pymalloc_obj, PYTHON_OBJ, from_pymalloc)
WRAPPERS(other_mem, PYTHON_MEM, from_another)
WRAPPERS(other_obj, PYTHON_OBJ, from_another)

static void other_mem_free(void *context, void *object) { release(PYTHON_MEM, context, object); }
static void other_obj_free(void *context, void *object) { release(PYTHON_OBJ, context, object); }
static void raw_free(void *context, void *object) { release(PYTHON_RAW, context, object); }

static void *raw_realloc(void *context, void *old, size_t bytes) {
  if (UNLIKELY(LOAD(*mark_at(old)))) forget(old);
  return forward(PYTHON_RAW, REALLOC, context, old, bytes);
}

/* An arena is for many lines to come, so it gets none. */
static void *map_arena(void *context, size_t bytes) {
  bool before = local.hides_python_stack;
  local.hides_python_stack = true;
  void *arena = saved_arenas.alloc(context, bytes);
  local.hides_python_stack = before;
  return arena;
}

/* A member of `ours` that is NULL stays as it is. Other threads may be allocating meanwhile, and
 * any mixture of old and new members works. */
static void wrap(enum python_domain domain, struct python_allocator ours) {
  struct python_allocator *real = &saved[domain], now;
  python_api.PyMem_GetAllocator(domain, &now);
  if (now.realloc == ours.realloc) return;
  *real = now;
  python_api.PyMem_SetAllocator(
      domain, &(struct python_allocator){real->context, ours.malloc ? ours.malloc : real->malloc,
                                         ours.calloc ? ours.calloc : real->calloc, ours.realloc,
                                         ours.free ? ours.free : real->free});
}

static void wrap_arenas(void) {
  struct python_arena_allocator now;
  python_api.PyObject_GetArenaAllocator(&now);
  if (saved_arenas.alloc && now.alloc != saved_arenas.alloc) return;
  saved_arenas = now;
  now.alloc = map_arena;
  python_api.PyObject_SetArenaAllocator(&now);
}

/* sys._debugmallocstats prints pymalloc's figures only while it finds pymalloc itself in place. */
static void *print_stats_unwrapped(void *self, void *arguments) {
  struct python_allocator now;
  python_api.PyMem_GetAllocator(PYTHON_OBJ, &now);
  if (now.malloc != pymalloc_obj_malloc && now.malloc != other_obj_malloc)
    return print_stats(self, arguments);
  python_api.PyMem_SetAllocator(PYTHON_OBJ, &saved[PYTHON_OBJ]);
  void *result = print_stats(self, arguments);
  python_api.PyMem_SetAllocator(PYTHON_OBJ, &now);
  return result;
}

static bool goes_to_heap(size_t bytes) {
  void *object = python_api.PyObject_Malloc(bytes);
  bool in_heap = is_in_heap(object);
  python_api.PyObject_Free(object);
  return in_heap;
}

static void open_space(void) {
  space = space_named(SPACE_SAMPLED, "", "python");
  const struct space *outer = recorder_has(FEATURE_MMAP) ? space_of_host(SOURCE_MMAP) : NULL;
  if (space && outer) space_set_inside(space, outer);
}

void python_objects_start(void) {
  struct sampler before = local.python_sampler;
  bool small_in_heap = goes_to_heap(GRANULE_BYTES);
  /* An interpreter that starts again may have kept the wrappers, perhaps under someone else's. */
  bool is_wrapped = local.python_sampler.until_pick != before.until_pick;
  wrap_arenas();
  type_cache_find();
  if (is_wrapped || small_in_heap) return;
  /* When tracemalloc stops, it puts back what it found, and the samples would never end. Python
   * prints the statistics only if it finds its own allocator in place. */
  const char *stats = options_find(environment_now(), "PYTHONMALLOCSTATS");
  bool tracing = python_api.PyTraceMalloc_Untrack(0, 0) != NOT_TRACING;
  if (tracing || (stats && *stats)) {
    GUARDED(guard)
    notes_warn("python_objects_unseen", "Python's small objects have no lines: %s.",
               tracing ? "tracemalloc was running from the start" : "PYTHONMALLOCSTATS is set");
    return;
  }
  GUARDED(guard) open_space();
  if (!space) return;

  if (!python_layout.free_threaded)
    python_wrap_builtin("sys", "_debugmallocstats", print_stats_unwrapped, &print_stats);
  struct python_allocator objects;
  python_api.PyMem_GetAllocator(PYTHON_OBJ, &objects);
  max_bytes = goes_to_heap(2 * PYMALLOC_MAX_BYTES) ? PYMALLOC_MAX_BYTES : SIZE_MAX;
  if (max_bytes == PYMALLOC_MAX_BYTES && !objects.context) {
    wrap(PYTHON_RAW, (struct python_allocator){.realloc = raw_realloc, .free = raw_free});
    wrap(PYTHON_MEM, (struct python_allocator){NULL, pymalloc_mem_malloc, pymalloc_mem_calloc,
                                               pymalloc_mem_realloc});
    wrap(PYTHON_OBJ, (struct python_allocator){NULL, pymalloc_obj_malloc, pymalloc_obj_calloc,
                                               pymalloc_obj_realloc});
  } else {
    wrap(PYTHON_MEM, (struct python_allocator){NULL, other_mem_malloc, other_mem_calloc,
                                               other_mem_realloc, other_mem_free});
    wrap(PYTHON_OBJ, (struct python_allocator){NULL, other_obj_malloc, other_obj_calloc,
                                               other_obj_realloc, other_obj_free});
  }
}
