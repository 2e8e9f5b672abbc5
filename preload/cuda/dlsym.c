/* The dlsym hook. glibc answers RTLD_NEXT and RTLD_DEFAULT for whoever its return address lies in,
 * so the hook must leave no frame behind: a stub asks dlsym_choose where to go, and jumps there. */
#include <dlfcn.h>

#include "common/hook.h"
#include "cuda/lookup.h"
#include "cuda/targets.h"
#include "loader/symbols.h"
#include "record/recorder.h"

#if defined(__x86_64__)
#define STUB                                                    \
  "endbr64\n"                                                   \
  "sub $24, %rsp\n .cfi_adjust_cfa_offset 24\n"                 \
  "mov %rdi, (%rsp)\n mov %rsi, 8(%rsp)\n mov 24(%rsp), %rdx\n" \
  "call dlsym_choose\n"                                         \
  "mov (%rsp), %rdi\n mov 8(%rsp), %rsi\n"                      \
  "add $24, %rsp\n .cfi_adjust_cfa_offset -24\n"                \
  "jmp *%rax\n"
#elif defined(__aarch64__)
#define STUB                                                                             \
  "hint 34\n" /* bti c */                                                                \
  "stp x29, x30, [sp, -32]!\n .cfi_def_cfa_offset 32\n"                                  \
  ".cfi_offset 29, -32\n .cfi_offset 30, -24\n"                                          \
  "mov x29, sp\n stp x0, x1, [sp, 16]\n mov x2, x30\n"                                   \
  "bl dlsym_choose\n"                                                                    \
  "mov x16, x0\n ldp x0, x1, [sp, 16]\n"                                                 \
  "ldp x29, x30, [sp], 32\n .cfi_restore 29\n .cfi_restore 30\n .cfi_def_cfa_offset 0\n" \
  "br x16\n"
#else
#error "the dlsym hook needs a stub for this architecture"
#endif

__asm__(
    ".pushsection .text\n .p2align 4\n .globl dlsym\n .type dlsym, %function\n"
    "dlsym:\n .cfi_startproc\n" STUB ".cfi_endproc\n .size dlsym, . - dlsym\n .popsection\n");

typedef void *dlsym_type(void *handle, const char *symbol);

/* Another interposer may come between us and libc. The first lookups go straight to libc all the
 * same: they come from memspy's or a sanitizer's start-up, when not even strcmp is safe to call.
 * dlvsym clears dlerror, as the dlsym that follows it would. */
static dlsym_type *next_dlsym(void) {
  static void *next, *in_libc;
  void *found = LOAD(next);
  if (LIKELY(found)) return (dlsym_type *)found;
  if (recorder_is_ready()) STORE(next, found = symbols_next("dlsym"));
  if (!found && !(found = LOAD(in_libc)))
    STORE(in_libc, found = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  return (dlsym_type *)found;
}

/* The empty statement keeps this from being a tail call: RTLD_NEXT must start from memspy. */
static void *ask(void *handle, const char *symbol) {
  void *found = next_dlsym()(handle, symbol);
  __asm__ volatile("");
  return found;
}

/* Whether RTLD_NEXT, asked at `caller`, comes to one of our exports first. */
static bool next_is_ours(const void *caller, const char *symbol) {
  const struct link_map *object = symbols_object_at(caller);
  while (object && (object = object->l_next)) {
    const void *found = symbols_in_object(object, symbol);
    if (found) return symbols_is_ours(found);
  }
  return false;
}

/* Looks past our own exports, which must not make it seem that CUDA is there. The last call of the
 * real dlsym leaves dlerror as the result requires. */
static void *find_cuda(void *handle, const char *symbol) {
  void *found = ask(handle, symbol);
  if (found && symbols_is_ours(found)) found = ask(RTLD_NEXT, symbol);
  if (!found && handle == RTLD_DEFAULT &&
      (found = symbols_in_scope(symbols_object_at(CALLER), symbol)))
    ask(RTLD_NEXT, "dlsym");
  return found ? lookup_answer(symbol, found) : NULL;
}

INTERNAL dlsym_type *dlsym_choose(const void *handle, const char *symbol, const void *caller);

__attribute__((used)) dlsym_type *dlsym_choose(const void *handle, const char *symbol,
                                               const void *caller) {
  if (LIKELY(symbol[0] != 'c' || symbol[1] != 'u')) return next_dlsym();
  bool is_ours = handle == RTLD_NEXT ? lookup_hook(symbol) && next_is_ours(caller, symbol)
                                     : lookup_hook(symbol) || lookup_is_variant(symbol);
  /* On WSL the driver is two libraries, and one looks the other up. */
  return is_ours && !targets_is_in_driver(caller) ? find_cuda : next_dlsym();
}
