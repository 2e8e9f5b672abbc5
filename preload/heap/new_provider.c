#include "heap/new_provider.h"

#include <errno.h>
#include <string.h>

#include "heap/allocator.h"
#include "loader/symbols.h"

enum { MAX_PROVIDERS = 256 };

#define FORM_NAME(name, ...) #name,
static const char *const names[FORM_COUNT] = {EACH_NEW(FORM_NAME) EACH_DELETE(FORM_NAME)};

HOT_DATA struct providers providers;
struct page_cache providers_by_caller;

static struct provider known[MAX_PROVIDERS];
static uint32_t known_count;
static const struct provider *of_program; /* if the program started with a whole set */
static bool examined;

static struct lock blocks_lock;
static struct table blocks; /* owner: the provider */

static bool is_runtime(const struct link_map *object) {
  const char *name = object ? symbols_object_name(object) : "";
  /* Wheels rename the libraries that they bundle, as in libstdc++-a1b2.so.6. */
  return strncmp(name, "libstdc++", strlen("libstdc++")) == 0 ||
         strncmp(name, "libc++", strlen("libc++")) == 0;
}

static void classify(struct provider *provider, bool shared) {
  bool runtime_only = true;
  for (void **at = provider->functions; at < provider->functions + FORM_COUNT; at++)
    runtime_only &= !*at || is_runtime(symbols_object_at(*at));
  if (runtime_only) {
    provider->kind = provider_can_be_direct() ? PROVIDER_DIRECT : PROVIDER_SHARED;
  } else if (symbols_object_at(provider->functions[FORM_Znwm]) == allocator_facts()->object) {
    provider->kind = PROVIDER_ALLOCATOR;
  } else {
    provider->kind = shared ? PROVIDER_SHARED : PROVIDER_PRIVATE;
  }
  if (provider->kind != PROVIDER_DIRECT)
    __atomic_fetch_or(&providers.may_use, MAY_USE_INDIRECT, __ATOMIC_RELAXED);
}

static bool is_same(const struct provider *a, const struct provider *b) {
  return a->kind == b->kind && memcmp(a->functions, b->functions, sizeof a->functions) == 0;
}

/* With the table full, the set whose functions are no longer loaded makes room. */
static uint32_t find_place(const struct provider *provider) {
  uint32_t at = 0;
  while (at < known_count && !is_same(&known[at], provider)) at++;
  if (at < MAX_PROVIDERS) return at;
  for (at = 0; at < MAX_PROVIDERS - 1 && symbols_object_at(known[at].functions[FORM_Znwm]);) at++;
  return at;
}

static const struct provider *intern(const struct provider *provider) {
  registry_lock();
  uint32_t at = find_place(provider);
  if (!is_same(&known[at], provider)) known[at] = *provider;
  known_count = GREATER(known_count, at + 1);
  registry_unlock();
  return &known[at];
}

/* Threads that race here reach the same answers. */
static void examine_program(void) {
  bool can_be_direct = !allocator_facts()->ahead, whole = true;
  struct provider provider = {0};
  for (int form = 0; form < FORM_COUNT; form++) {
    can_be_direct &= symbols_is_ours(symbols_first(names[form]));
    whole &= (provider.functions[form] = symbols_next(names[form])) != NULL;
  }
  __atomic_fetch_or(&providers.may_use, can_be_direct ? MAY_USE_DIRECT : MAY_USE_INDIRECT,
                    __ATOMIC_RELAXED);
  if (whole) {
    classify(&provider, true);
    PUBLISH(of_program, intern(&provider));
    STORE(providers.all_direct, provider.kind == PROVIDER_DIRECT);
  }
  PUBLISH(examined, true);
}

/* Each library is resolved once, and remembered under its dynamic section's address. */
static uint32_t resolve(const void *caller) {
  const struct link_map *object = symbols_object_at(caller);
  const void *key = object ? (const void *)object->l_ld : caller;
  uint32_t number = page_cache_get(&providers_by_caller, key);
  if (number) return number;
  struct provider provider = {0};
  symbols_all_for_caller(caller, names, FORM_COUNT, provider.functions);
  classify(&provider, false);
  number = (uint32_t)(intern(&provider) - known + 1);
  if (provider.kind == PROVIDER_DIRECT) number |= PAGE_CACHE_MARK;
  page_cache_put(&providers_by_caller, key, number);
  return number;
}

const struct provider *provider_for(const void *caller) {
  const struct provider *provider = ACQUIRE(of_program);
  if (LIKELY(provider)) return provider;
  uint32_t number = page_cache_get(&providers_by_caller, caller);
  if (number) return &known[number % PAGE_CACHE_MARK - 1];

  /* Entering once sets a forked child up, and so frees the registry lock. */
  int saved_errno = errno;
  struct guard guard;
  if (guard_enter(&guard)) guard_leave(&guard);
  if (!ACQUIRE(examined)) examine_program();
  if (!(provider = ACQUIRE(of_program))) {
    page_cache_put(&providers_by_caller, caller, number = resolve(caller));
    provider = &known[number % PAGE_CACHE_MARK - 1];
  }
  errno = saved_errno;
  return provider;
}

void provider_remember_block(const struct provider *provider, const void *block) {
  struct guard guard;
  if (!guard_enter(&guard)) return;
  lock_take(&blocks_lock);
  struct table_entry *entry = table_find(&blocks, (uintptr_t)block);
  if (entry) table_remove(&blocks, entry);
  table_add(&blocks, (struct table_entry){.key = (uintptr_t)block, .owner = (uintptr_t)provider});
  lock_release(&blocks_lock);
  guard_leave(&guard);
}

const struct provider *provider_take_block(const void *block) {
  struct guard guard;
  if (!ACQUIRE(blocks.slots) || !guard_enter(&guard)) return NULL;
  lock_take(&blocks_lock);
  struct table_entry *entry = table_find(&blocks, (uintptr_t)block);
  const struct provider *provider = entry ? (const struct provider *)entry->owner : NULL;
  if (entry) table_remove(&blocks, entry);
  lock_release(&blocks_lock);
  guard_leave(&guard);
  return provider;
}
