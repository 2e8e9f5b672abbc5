/* memspy's API, for C and C++. There is nothing to link.
 *
 * Each function finds libmemspy.so in the process at its first call. Without the library every
 * call does nothing, and those that return a status return ENOSYS. That first lookup uses dlsym,
 * so it discards a pending dlerror() message. errno is never changed.
 *
 * Every function is thread-safe. Names are copied, never kept by pointer. A NULL `space` means
 * "heap". The layout of the structs below never changes. */
#ifndef MEMSPY_H
#define MEMSPY_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A tag path, valid on every thread until the process ends. 0 is "untagged". */
typedef uint32_t memspy_tag;

struct memspy_space_figures {
  uint64_t live_bytes, live_blocks;
  uint64_t peak_bytes, peak_error_bytes;
  uint64_t total_bytes, allocs, frees, failures;
  double internal, external, overall; /* fragmentation in the pool model, 0..1 */
};

struct memspy_op_figures {
  char path[1024]; /* "forward > conv1" or "(untagged) libc.so.6", cut to fit */
  uint64_t live_bytes, live_blocks;
  uint64_t peak_bytes;    /* its own highest level */
  uint64_t at_peak_bytes; /* what it held when the space peaked */
  uint64_t total_bytes, allocs, frees, failures;
  uint64_t calls, total_ns, min_ns, mean_ns, max_ns;
};

enum memspy_order { MEMSPY_BY_AT_PEAK, MEMSPY_BY_OWN_PEAK, MEMSPY_BY_ALLOCATED };

/* What a tag stands for. Reports group by layers and by operators. */
enum memspy_kind { MEMSPY_TAG, MEMSPY_LAYER, MEMSPY_OPERATOR };

enum memspy_role {
  MEMSPY_WEIGHTS = 1,
  MEMSPY_GRADIENTS,
  MEMSPY_OPTIMIZER_STATE,
  MEMSPY_ACTIVATIONS,
  MEMSPY_KV_CACHE,
  MEMSPY_TEMPORARIES
};

enum memspy_phase { MEMSPY_FORWARD = 2, MEMSPY_BACKWARD, MEMSPY_OPTIMIZER };

/* A negative value means "not measured". Ratios lie in 0..1. */
struct memspy_kernel_figures {
  double achieved_occupancy, efficiency, bandwidth_use, flops_per_byte;
};

/* Or GCC warns that a fresh block is read before it is written. */
#if __GNUC__ >= 11 && !defined(__clang__) && !defined(__CUDACC__)
#define MEMSPY_UNREAD_(argument) __attribute__((access(none, argument)))
#else
#define MEMSPY_UNREAD_(argument)
#endif

#ifdef MEMSPY_BUILDING_LIBRARY
#define MEMSPY_FUNCTION_(type, name, parameters, arguments, absent) \
  __attribute__((visibility("default"))) type name parameters;
#define MEMSPY_PROCEDURE_(name, parameters, arguments) MEMSPY_FUNCTION_(void, name, parameters, , )
#else
/* Returns the library's function, or NULL. `cache` points at itself once the lookup has failed. */
static inline void *memspy_find_(void **cache, const char *name) {
  static int absent;
  void *found = __atomic_load_n(cache, __ATOMIC_RELAXED);
  if (!found) {
    int saved_errno = errno;
    if (!__atomic_load_n(&absent, __ATOMIC_RELAXED) && !(found = dlsym(NULL, name))) {
      __atomic_store_n(&absent, !dlsym(NULL, "memspy_op_push"), __ATOMIC_RELAXED);
      (void)dlerror();
    }
    if (!found) found = (void *)cache;
    __atomic_store_n(cache, found, __ATOMIC_RELAXED);
    errno = saved_errno;
  }
  return found == (void *)cache ? NULL : found;
}
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter and argument lists */
#define MEMSPY_LOOK_UP_(type, name, parameters) \
  static void *cache;                           \
  void *found = memspy_find_(&cache, #name);    \
  type(*call) parameters;                       \
  __builtin_memcpy(&call, &found, sizeof call)
#define MEMSPY_FUNCTION_(type, name, parameters, arguments, absent) \
  static inline type name parameters {                              \
    MEMSPY_LOOK_UP_(type, name, parameters);                        \
    return call ? call arguments : (absent);                        \
  }
#define MEMSPY_PROCEDURE_(name, parameters, arguments) \
  static inline void name parameters {                 \
    MEMSPY_LOOK_UP_(void, name, parameters);           \
    if (call) call arguments;                          \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
#endif

/* clang-format off */

/* Tags nest, per thread. The time from a push to its pop is one call of the op. */
MEMSPY_PROCEDURE_(memspy_op_push, (const char *name), (name))
MEMSPY_PROCEDURE_(memspy_op_pop, (void), ())

/* A push of a layer or an operator. The first push of a path decides its kind. */
MEMSPY_PROCEDURE_(memspy_op_push_as, (const char *name, enum memspy_kind kind), (name, kind))

/* Says what a block is for, from its allocation to its free. Call it right after the allocation,
 * with the block's start: from malloc, mmap, cudaMalloc or one of your pools. */
MEMSPY_UNREAD_(1)
MEMSPY_PROCEDURE_(memspy_block_role, (const void *block, enum memspy_role role), (block, role))

/* The process is in a phase while any thread has it open. A heap block of 64 KiB or more that gets
 * no role counts as activations in a layer or the forward pass, and as temporaries in the backward
 * pass. */
MEMSPY_PROCEDURE_(memspy_phase_begin, (enum memspy_phase phase), (phase))
MEMSPY_PROCEDURE_(memspy_phase_end, (enum memspy_phase phase), (phase))

/* Hands a tag to a worker: take it on one thread, adopt it on another, and end the adoption with
 * memspy_op_pop. Adopted time is not a call of the op. */
MEMSPY_FUNCTION_(memspy_tag, memspy_op_current, (void), (), 0)
MEMSPY_PROCEDURE_(memspy_op_adopt, (memspy_tag tag), (tag))

/* Records one call of `name`, under the current tag, that the caller timed itself. */
MEMSPY_PROCEDURE_(memspy_op_time, (const char *name, uint64_t ns), (name, ns))

/* One iteration ended. */
MEMSPY_PROCEDURE_(memspy_step, (void), ())

/* While `active`, what any thread allocates goes to rows that are flagged as start-up. */
MEMSPY_PROCEDURE_(memspy_startup, (int active), (active))

/* Sets counts and timings to zero, and peaks to what is live. */
MEMSPY_PROCEDURE_(memspy_reset, (void), ())

/* Writes the report now: to stderr if `path` is NULL, as JSON if it ends in ".json".
 * Returns 0 or an errno value. */
MEMSPY_FUNCTION_(int, memspy_report, (const char *path), (path), ENOSYS)

/* The queries return 0, ENOENT for an unknown space or op, EINVAL or ENOMEM. They leave their
 * output alone on failure. `path` joins names with " > ". memspy_top fills at most `capacity`
 * entries, largest first, and sets `*count`. */
MEMSPY_FUNCTION_(int, memspy_snapshot,
                 (const char *space, struct memspy_space_figures *out), (space, out), ENOSYS)
MEMSPY_FUNCTION_(int, memspy_op_query,
                 (const char *space, const char *path, struct memspy_op_figures *out),
                 (space, path, out), ENOSYS)
MEMSPY_FUNCTION_(int, memspy_top,
                 (const char *space, enum memspy_order order, struct memspy_op_figures *out,
                  size_t capacity, size_t *count),
                 (space, order, out, capacity, count), ENOSYS)

/* A program's own allocator reports to the space "pool:NAME". `block` is only a key: it is never
 * read. Report a free before the block can be handed out again. */
MEMSPY_UNREAD_(2)
MEMSPY_PROCEDURE_(memspy_pool_alloc, (const char *pool, const void *block, size_t bytes),
                  (pool, block, bytes))
MEMSPY_UNREAD_(2)
MEMSPY_PROCEDURE_(memspy_pool_free, (const char *pool, const void *block), (pool, block))
MEMSPY_PROCEDURE_(memspy_pool_failure, (const char *pool, size_t bytes), (pool, bytes))

/* The ranges that a pool carves its blocks from. With them memspy measures the pool's holes. */
MEMSPY_UNREAD_(2)
MEMSPY_PROCEDURE_(memspy_pool_reserve, (const char *pool, const void *start, size_t bytes),
                  (pool, start, bytes))
MEMSPY_UNREAD_(2)
MEMSPY_PROCEDURE_(memspy_pool_release, (const char *pool, const void *start), (pool, start))

/* Records a kernel's figures that the caller measured, and gives their averages. The query
 * returns what the other queries do. */
MEMSPY_PROCEDURE_(memspy_kernel_record,
                  (const char *name, const struct memspy_kernel_figures *figures), (name, figures))
MEMSPY_FUNCTION_(int, memspy_kernel_query,
                 (const char *name, struct memspy_kernel_figures *out), (name, out), ENOSYS)

/* clang-format on */

#ifndef MEMSPY_BUILDING_LIBRARY
static inline void memspy_scope_end_(const int *scope) {
  (void)scope;
  memspy_op_pop();
}
#define MEMSPY_JOIN_(a, b) a##b
#define MEMSPY_SCOPE_NAME_(number) MEMSPY_JOIN_(memspy_scope_, number)

#define MEMSPY_UNTIL_END_(push)                                                                   \
  __attribute__((cleanup(memspy_scope_end_), unused)) const int MEMSPY_SCOPE_NAME_(__COUNTER__) = \
      (push, 0)

/* These push `name`, and pop it when the enclosing block is left by any way but longjmp. */
#define MEMSPY_SCOPE(name) MEMSPY_UNTIL_END_(memspy_op_push(name))
#define MEMSPY_SCOPE_AS(name, kind) MEMSPY_UNTIL_END_(memspy_op_push_as(name, kind))
#endif

#ifdef __cplusplus
}
#endif
#endif
