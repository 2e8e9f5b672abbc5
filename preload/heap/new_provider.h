/* Finds the operator new and delete that a caller would have reached without memspy.
 *
 * In a C++ program that is one set. A C host such as Python has none of its own, and each plugin
 * that it loads brings one: usually the C++ runtime's, sometimes a replacement. */
#pragma once

#include "record/threads/callers.h"

/* X(mangled name, parameters, arguments, alignment) */
#define EACH_NEW(X)                                                                  \
  X(_Znwm, (size_t bytes), (bytes, 0, 0), 0)                                         \
  X(_Znam, (size_t bytes), (bytes, 0, 0), 0)                                         \
  X(_ZnwmRKSt9nothrow_t, (size_t bytes, uintptr_t tag), (bytes, tag, 0), 0)          \
  X(_ZnamRKSt9nothrow_t, (size_t bytes, uintptr_t tag), (bytes, tag, 0), 0)          \
  X(_ZnwmSt11align_val_t, (size_t bytes, size_t align), (bytes, align, 0), align)    \
  X(_ZnamSt11align_val_t, (size_t bytes, size_t align), (bytes, align, 0), align)    \
  X(_ZnwmSt11align_val_tRKSt9nothrow_t, (size_t bytes, size_t align, uintptr_t tag), \
    (bytes, align, tag), align)                                                      \
  X(_ZnamSt11align_val_tRKSt9nothrow_t, (size_t bytes, size_t align, uintptr_t tag), \
    (bytes, align, tag), align)

/* X(mangled name, parameters, arguments) */
#define EACH_DELETE_OF(X, base)                                                               \
  X(base, (void *block), (block, 0, 0))                                                       \
  X(base##m, (void *block, size_t bytes), (block, bytes, 0))                                  \
  X(base##RKSt9nothrow_t, (void *block, uintptr_t tag), (block, tag, 0))                      \
  X(base##St11align_val_t, (void *block, size_t align), (block, align, 0))                    \
  X(base##mSt11align_val_t, (void *block, size_t bytes, size_t align), (block, bytes, align)) \
  X(base##St11align_val_tRKSt9nothrow_t, (void *block, size_t align, uintptr_t tag),          \
    (block, align, tag))
#define EACH_DELETE(X) EACH_DELETE_OF(X, _ZdlPv) EACH_DELETE_OF(X, _ZdaPv)

#define FORM_ID(name, ...) FORM##name,
enum new_form { EACH_NEW(FORM_ID) EACH_DELETE(FORM_ID) FORM_COUNT };

enum provider_kind {
  /* The runtime's own, over our malloc. Calling malloc for it names the real caller. */
  PROVIDER_DIRECT,
  /* Part of the allocator beneath us, which does not go through malloc. The hook counts. */
  PROVIDER_ALLOCATOR,
  /* Anything else that the whole program shares. What it takes from malloc is counted there. */
  PROVIDER_SHARED,
  /* The same, but a plugin's own. A delete is often a tail call that hides its caller, so each of
   * its blocks is remembered. */
  PROVIDER_PRIVATE,
};

struct provider {
  void *functions[FORM_COUNT];
  enum provider_kind kind;
};

/* Whether a direct set, and any other, may be in use. Delete tests both at once, in one byte. */
enum { MAY_USE_DIRECT = 1, MAY_USE_INDIRECT = 2 };

extern INTERNAL struct providers {
  bool all_direct; /* the program has one set, and it is direct */
  uint8_t may_use; /* its bits are never cleared */
} providers;
/* A provider's number, marked if it is direct. */
extern INTERNAL struct page_cache providers_by_caller;

/* Nothing ahead of us defines malloc, new or delete. */
static inline bool provider_can_be_direct(void) { return LOAD(providers.may_use) & MAY_USE_DIRECT; }

ALWAYS_INLINE bool provider_is_known_direct(const void *caller) {
  return page_cache_is_marked(&providers_by_caller, caller);
}

/* Never NULL. Call these outside a guard. */
const struct provider *provider_for(const void *caller);

void provider_remember_block(const struct provider *provider, const void *block);
/* Forgets `block`, and gives the provider that made it, or NULL. */
const struct provider *provider_take_block(const void *block);
