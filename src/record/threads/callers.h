/* Decides whom a call is charged to. Call these inside a guard. */
#pragma once

#include "guest/local.h"
#include "record/ledger/space.h"
#include "record/threads/thread.h"

/* The op of the library that holds the code at `address`. */
struct op *callers_library(const void *address);

/* An engine sets this for as long as it does not tag its operators. */
struct op_finder {
  /* The thread's tag, with the operators that it is in. Too slow for each small block. */
  struct op *(*find)(struct thread *thread);
  /* Outside the guard, once a block of the heap that `find` was asked about has been counted. */
  void (*after_block)(void);
};
extern INTERNAL const struct op_finder *callers_finder;

/* The calling thread's tag, or NULL. */
static inline struct op *callers_op(const struct thread *thread) {
  const struct op_finder *finder = ACQUIRE(callers_finder);
  return UNLIKELY(finder) && thread == local.thread ? finder->find(local.thread)
                                                    : thread->tags.current;
}

/* The row of the thread's tag or, if it has none, of the library that `caller` lies in. */
static inline struct row *callers_row(struct space *space, const struct thread *thread,
                                      const void *caller) {
  struct op *op = callers_op(thread);
  return space_row(space, op ? op : callers_library(caller));
}

/* The same for a small block, which must agree with the fast path. */
static inline struct row *callers_plain_row(struct space *space, const struct thread *thread,
                                            const void *caller) {
  return space_row(space, thread->tags.current ? thread->tags.current : callers_library(caller));
}

/* Put around a dlclose, after which another library may take the same addresses. These two need
 * no guard. */
void callers_begin_unload(void);
void callers_end_unload(void);

/* Maps a page of code to a small number, without a lock. Entries are void after any dlclose. */
struct page_cache {
  uint64_t entries[2048];
  struct page_cache *next;
  bool listed;
};
enum { PAGE_CACHE_VALUE_BITS = 18, PAGE_CACHE_MARK = 1 << (PAGE_CACHE_VALUE_BITS - 1) };

ALWAYS_INLINE uint64_t *page_cache_entry(struct page_cache *cache, const void *address) {
  return &cache->entries[((uintptr_t)address >> THREAD_CODE_PAGE_BITS) % COUNT_OF(cache->entries)];
}

/* 0 for none. */
ALWAYS_INLINE uint32_t page_cache_get(struct page_cache *cache, const void *address) {
  uint64_t entry = ACQUIRE(*page_cache_entry(cache, address));
  return LIKELY(entry >> PAGE_CACHE_VALUE_BITS == (uintptr_t)address >> THREAD_CODE_PAGE_BITS)
             ? entry & ((1 << PAGE_CACHE_VALUE_BITS) - 1)
             : 0;
}

/* Whether the number has its top bit, PAGE_CACHE_MARK. That takes only one comparison. */
ALWAYS_INLINE bool page_cache_is_marked(struct page_cache *cache, const void *address) {
  return ACQUIRE(*page_cache_entry(cache, address)) / PAGE_CACHE_MARK ==
         ((uintptr_t)address >> (THREAD_CODE_PAGE_BITS - 1) | 1);
}

void page_cache_put(struct page_cache *cache, const void *address, uint32_t value);

/* While this is true nothing may be remembered by address. */
bool callers_are_unloading(void);
/* Whether a dlclose has begun in this process. */
bool callers_have_unloaded(void);

/* In a forked child, where the threads that were unloading do not exist. */
void callers_restart(void);
