#include "heap/allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "loader/symbols.h"

static struct allocator_facts facts;
static bool resolved;
static THREAD_LOCAL bool resolving;

#ifdef __x86_64__
#define OLDEST_VERSION "GLIBC_2.2.5"
#define C11_VERSION "GLIBC_2.16"
#else
#define OLDEST_VERSION "GLIBC_2.17"
#define C11_VERSION OLDEST_VERSION
#endif

/* dlsym passes over libc_malloc_debug.so, whose functions have no default version. Every version
 * named here exists in libc. */
static void *find_next(const char *name, const char *version) {
  void *plain = dlsym(RTLD_NEXT, name);
  void *versioned = dlvsym(RTLD_NEXT, name, version);
  const struct link_map *stop = symbols_object_at(plain);
  for (const struct link_map *at = symbols_object_at(versioned); at && stop; at = at->l_next)
    if (at == stop) return versioned;
  return plain;
}

/* The first call comes before a second thread can exist, since starting one allocates. A dlsym
 * that succeeds allocates nothing, and glibc defines every name here. */
static bool resolve(void) {
  if (resolving) return false;
  resolving = true;
  int saved_errno = errno;
  struct allocator next;
#define RESOLVE(name) (*(void **)&next.name = find_next(#name, OLDEST_VERSION))
  RESOLVE(malloc);
  RESOLVE(free);
  RESOLVE(calloc);
  RESOLVE(realloc);
  RESOLVE(posix_memalign);
  *(void **)&next.aligned_alloc = find_next("aligned_alloc", C11_VERSION);
  RESOLVE(memalign);
  RESOLVE(valloc);
  RESOLVE(pvalloc);
  allocator = next;
  resolved = true;
  errno = saved_errno;
  resolving = false;
  return true;
}

void allocator_probe(void) {
  symbols_start();
  if (resolved || symbols_is_ours(symbols_first("malloc"))) return;
  bool before = guard_begin_own_calls();
  void *volatile block = malloc(1);
  free(block);
  guard_end_own_calls(before);
}

/* Not part of resolve, which may run while a sanitizer's dl_iterate_phdr does not work yet. */
const struct allocator_facts *allocator_facts(void) {
  if (!resolved) resolve();
  if (facts.object) return &facts;
  const void *functions[] = {allocator.malloc,   allocator.free,           allocator.calloc,
                             allocator.realloc,  allocator.posix_memalign, allocator.aligned_alloc,
                             allocator.memalign, allocator.valloc,         allocator.pvalloc};
  symbols_start();
  facts.object = symbols_object_at(functions[0]);
  facts.is_glibc = true;
  for (size_t i = 0; i < COUNT_OF(functions); i++) {
    const struct link_map *object = symbols_object_at(functions[i]);
    facts.is_glibc &= object && strcmp(symbols_object_name(object), "libc.so.6") == 0;
  }
  const void *first = symbols_first("malloc");
  if (!symbols_is_ours(first)) facts.ahead = symbols_object_at(first);
  facts.calls_reach_us |= !facts.ahead;
  return &facts;
}

/* Defines a function's first call. Only malloc, calloc and realloc show that calls reach us: an
 * allocator ahead of us may simply lack the rarer functions. */
#define FIRST_CALL(type, name, parameters, arguments, refusal)              \
  static type first_##name parameters {                                     \
    facts.calls_reach_us |= strstr("malloc calloc realloc", #name) != NULL; \
    return resolve() ? allocator.name arguments : (refusal);                \
  }

FIRST_CALL(void *, malloc, (size_t bytes), (bytes), NULL)
FIRST_CALL(void *, calloc, (size_t count, size_t bytes), (count, bytes), NULL)
FIRST_CALL(void *, realloc, (void *block, size_t bytes), (block, bytes), NULL)
FIRST_CALL(int, posix_memalign, (void **block, size_t align, size_t bytes), (block, align, bytes),
           ENOMEM)
FIRST_CALL(void *, aligned_alloc, (size_t align, size_t bytes), (align, bytes), NULL)
FIRST_CALL(void *, memalign, (size_t align, size_t bytes), (align, bytes), NULL)
FIRST_CALL(void *, valloc, (size_t bytes), (bytes), NULL)
FIRST_CALL(void *, pvalloc, (size_t bytes), (bytes), NULL)

static void first_free(void *block) {
  if (resolve()) allocator.free(block);
}

HOT_DATA struct allocator allocator = {first_malloc,   first_free,           first_calloc,
                                       first_realloc,  first_posix_memalign, first_aligned_alloc,
                                       first_memalign, first_valloc,         first_pvalloc};

HOT __attribute__((aligned(64))) void allocator_free_taken(void *block, uint32_t entry) {
  allocator.free(block);
  heap_count_taken(entry);
}

void allocator_free_slowly(void *block) {
  if (block) heap_remove_slowly(block);
  allocator.free(block);
}
