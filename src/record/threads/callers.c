#include "record/threads/callers.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "base/utf8.h"
#include "record/ledger/state.h"

const struct op_finder *callers_finder;

static struct page_cache *caches;
static struct page_cache libraries;
static int unloading;
static bool has_unloaded;

bool callers_have_unloaded(void) { return LOAD(has_unloaded); }

bool callers_are_unloading(void) { return LOAD(unloading) > 0; }

void page_cache_put(struct page_cache *cache, const void *address, uint32_t value) {
  if (!ACQUIRE(cache->listed)) {
    registry_lock();
    if (!cache->listed) {
      cache->next = caches;
      PUBLISH(caches, cache);
      PUBLISH(cache->listed, true);
    }
    registry_unlock();
  }
  if (!callers_are_unloading())
    PUBLISH(*page_cache_entry(cache, address),
            (uintptr_t)address >> THREAD_CODE_PAGE_BITS << PAGE_CACHE_VALUE_BITS | value);
}

static void forget_addresses(void) {
  for (struct page_cache *cache = ACQUIRE(caches); cache; cache = cache->next)
    for (size_t i = 0; i < COUNT_OF(cache->entries); i++)
      if (LOAD(cache->entries[i])) STORE(cache->entries[i], 0);
  thread_forget_shortcuts();
}

void callers_begin_unload(void) {
  STORE(has_unloaded, true);
  /* dlclose and dlopen both take the loader's lock after this, so a thread that loads a library at
   * the freed addresses sees the count. */
  __atomic_fetch_add(&unloading, 1, __ATOMIC_SEQ_CST);
  forget_addresses();
}

void callers_end_unload(void) {
  if (callers_are_unloading()) SHARED_ADD(unloading, -1);
}

void callers_restart(void) {
  unloading = 0;
  has_unloaded = false;
}

/* _dl_find_object takes no lock and allocates nothing, unlike dladdr. */
static const char *library_name(const void *address) {
  struct dl_find_object found;
  if (_dl_find_object((void *)address, &found) != 0) return "(generated code)";
  const char *path = found.dlfo_link_map->l_name;
  if (!*path) path = recorder.program;
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

struct op *callers_library(const void *address) {
  uint32_t id = page_cache_get(&libraries, address);
  if (LIKELY(id)) return ops_by_id(id);
  const char *name = library_name(address);
  struct op *op = ops_intern(NULL, OP_LIBRARY, name, utf8_cut(name, CAPTURE_MAX_NAME));
  page_cache_put(&libraries, address, op->id);
  return op;
}
