/* The allocator beneath the hooks. */
#pragma once

#include <link.h>

#include "common/hook.h"
#include "record/blocks/heap.h"

/* All come from RTLD_NEXT, so that no block passes from one allocator to another. Until they are
 * resolved, each is a function that resolves them. */
extern INTERNAL struct allocator {
  void *(*malloc)(size_t bytes);
  void (*free)(void *block);
  void *(*calloc)(size_t count, size_t bytes);
  void *(*realloc)(void *block, size_t bytes);
  int (*posix_memalign)(void **block, size_t alignment, size_t bytes);
  void *(*aligned_alloc)(size_t alignment, size_t bytes);
  void *(*memalign)(size_t alignment, size_t bytes);
  void *(*valloc)(size_t bytes);
  void *(*pvalloc)(size_t bytes);
} allocator;

struct allocator_facts {
  const struct link_map *object; /* defines the next malloc */
  const struct link_map *ahead;  /* defines a malloc that comes before ours, or NULL */
  bool is_glibc;
  bool calls_reach_us; /* the program's malloc is ours, or leads to it */
};

/* Resolves the allocator if that has not been done. */
const struct allocator_facts *allocator_facts(void);

/* Makes one allocation if there has been none, to see whether it reaches us. Not from a hook. */
void allocator_probe(void);

/* Counts the outcome of `call`, an allocation of `bytes` for `caller`. The last two are
 * worked out after the call, so that no register holds them meanwhile. */
#define COUNTED(call, bytes, caller)  \
  ({                                  \
    local.last_block = NULL;          \
    void *outcome = (call);           \
    heap_add(outcome, bytes, caller); \
  })

/* What free does. */
void allocator_free_slowly(void *block);
void allocator_free_taken(void *block, uint32_t entry);

ALWAYS_INLINE bool allocator_try_free(void *block) {
  __builtin_prefetch((char *)block - sizeof(size_t), 1); /* the allocator's own header */
  uint32_t entry = heap_try_take(block);
  if (UNLIKELY(!entry)) return false;
  allocator_free_taken(block, entry);
  return true;
}

ALWAYS_INLINE void allocator_free(void *block) {
  if (UNLIKELY(!allocator_try_free(block))) allocator_free_slowly(block);
}
