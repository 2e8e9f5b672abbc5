/* Hooks for every form of C++ new and delete. No guard is held across the real operator, which
 * may throw. All forms take up to three integer arguments, so one function forwards them all. */
#include <unwind.h>

#include "heap/allocator.h"
#include "heap/new_provider.h"
#include "loader/symbols.h"

/* The request that the allocator's own operator new is working on; 0 for none. */
static THREAD_LOCAL size_t requested_bytes;

static void end_forwarding(void) {
  local.serving = NULL;
  requested_bytes = 0;
  local.on_behalf_of = NULL;
}

/* forward_new's personality routine: the unwinder calls it as an exception passes. That is the
 * only sign of a failure in an allocator's operator new, and needs no C++ runtime of our own. */
__attribute__((used)) static _Unwind_Reason_Code on_exception(void) {
  if (requested_bytes) heap_add(NULL, requested_bytes, local.on_behalf_of);
  end_forwarding();
  return _URC_CONTINUE_UNWIND;
}

/* Array, nothrow and sized forms call the basic ones, which lands here again with another caller.
 * This carries the plugin's provider across. */
static void serve(const struct provider *provider) {
  local.serving = provider->kind == PROVIDER_PRIVATE ? provider : NULL;
}

__attribute__((noinline)) static void *forward_new(const struct provider *provider,
                                                   enum new_form form, const void *caller,
                                                   size_t bytes, uintptr_t second,
                                                   uintptr_t third) {
  __asm__(".cfi_personality 0x1b, on_exception"); /* 0x1b: a 32-bit relative address */
  void *(*real)(size_t, uintptr_t, uintptr_t) = provider->functions[form];
  bool counts = provider->kind == PROVIDER_ALLOCATOR;
  serve(provider);
  requested_bytes = counts ? bytes : 0;
  if (!local.on_behalf_of) local.on_behalf_of = caller;
  local.last_block = NULL;
  void *block = real(bytes, second, third);
  end_forwarding();
  if (block && provider->kind == PROVIDER_PRIVATE) provider_remember_block(provider, block);
  return counts ? heap_add(block, bytes, caller) : block;
}

ALWAYS_INLINE void *new_directly(size_t bytes, size_t alignment) {
  void *block;
  local.last_block = NULL;
  if (!alignment) return allocator.malloc(bytes);
  return allocator.posix_memalign(&block, GREATER(alignment, sizeof block), bytes) ? NULL : block;
}

/* A failure is left to the runtime, which tries again, runs the new-handler and throws. */
__attribute__((noinline)) static void *new_slowly(size_t bytes, uintptr_t second, uintptr_t third,
                                                  enum new_form form, const void *caller,
                                                  size_t alignment) {
  const struct provider *provider = local.serving ?: provider_for(caller);
  void *block = provider->kind == PROVIDER_DIRECT ? new_directly(bytes, alignment) : NULL;
  return block ? heap_add(block, bytes, caller)
               : forward_new(provider, form, caller, bytes, second, third);
}

ALWAYS_INLINE void *new_block(enum new_form form, const void *caller, size_t alignment,
                              size_t bytes, uintptr_t second, uintptr_t third) {
  if (!LOAD(providers.all_direct) && UNLIKELY(local.serving || !provider_is_known_direct(caller)))
    return new_slowly(bytes, second, third, form, caller, alignment);
  void *block = new_directly(bytes, alignment);
  return LIKELY(block) ? heap_add(block, bytes, caller)
                       : forward_new(provider_for(caller), form, caller, bytes, second, third);
}

__attribute__((noinline)) static void delete_slowly(void *block, uintptr_t second, uintptr_t third,
                                                    enum new_form form, const void *caller) {
  const struct provider *provider = provider_take_block(block);
  if (!provider) provider = local.serving;
  if (!provider) {
    provider = provider_for(caller);
    /* A plugin with its own operators may delete a block that came from the C++ runtime's new. */
    if (provider->kind == PROVIDER_DIRECT ||
        (provider->kind == PROVIDER_PRIVATE && provider_can_be_direct() &&
         block_map_get((uintptr_t)block).row)) {
      allocator_free(block);
      return;
    }
  }
  /* Without memspy, the runtime's use of a plugin's operators would have kept that loaded. */
  if (provider->kind == PROVIDER_PRIVATE && !symbols_object_at(provider->functions[FORM_ZdlPv]))
    return;
  void (*real)(void *, uintptr_t, uintptr_t) = provider->functions[form];
  if (provider->kind == PROVIDER_ALLOCATOR && block) {
    heap_remove(block);
    local.leaving = block;
  }
  serve(provider);
  real(block, second, third);
  local.serving = NULL;
  local.leaving = NULL;
}

ALWAYS_INLINE void delete_block(enum new_form form, const void *caller, void *block,
                                uintptr_t second, uintptr_t third) {
  bool plain = LOAD(providers.may_use) == MAY_USE_DIRECT;
  if (UNLIKELY(!plain || !allocator_try_free(block)))
    delete_slowly(block, second, third, form, caller);
}

#define UNPACK(...) __VA_ARGS__
#define DEFINE_NEW(name, parameters, arguments, alignment) \
  HOOK void *name parameters;                              \
  void *name parameters { return new_block(FORM##name, CALLER, alignment, UNPACK arguments); }
#define DEFINE_DELETE(name, parameters, arguments) \
  HOOK void name parameters;                       \
  void name parameters { delete_block(FORM##name, CALLER, UNPACK arguments); }

EACH_NEW(DEFINE_NEW)
EACH_DELETE(DEFINE_DELETE)
