/* Hands the tag and the Python stack of the thread that starts an OpenMP region to its workers, for
 * code from GCC (GOMP_parallel*) and from Clang or Intel's compilers (__kmpc_fork_call). A region
 * with neither is forwarded as it came. */
#include <stdarg.h>

#include "common/hook.h"
#include "openmp/runtime.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/sites/sites.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"

struct handover {
  struct op *op;
  const struct local *starter;
  uint32_t python_stack;
};

/* Returns whether there is anything to hand over. */
static bool offer_tag(struct handover *handover) {
  static bool noted;
  *handover = (struct handover){NULL, &local};
  GUARDED(guard) {
    if (recorder_has(FEATURE_OPENMP)) {
      handover->op = callers_op(guard.thread);
      handover->python_stack = sites_script_stack();
    }
    if (handover->op && !LOAD(noted)) {
      STORE(noted, true);
      notes_attached("openmp");
    }
  }
  return handover->op || handover->python_stack;
}

/* What a worker must undo after the region. */
struct adoption {
  bool has_tag;
  uint32_t earlier_python_stack;
};

static struct adoption adopt_tag(const struct handover *handover) {
  struct adoption adoption = {false, local.lent_python_stack};
  local.lent_python_stack = handover->python_stack;
  if (handover->op && handover->starter != &local) GUARDED(guard) {
      tags_adopt(guard.thread, handover->op);
      adoption.has_tag = true;
    }
  return adoption;
}

static void give_tag_back(struct adoption adoption) {
  local.lent_python_stack = adoption.earlier_python_stack;
  if (adoption.has_tag) GUARDED(guard) tags_pop(guard.thread);
}

struct gomp_region {
  void *reductions; /* GOMP_parallel_reductions reads this from the start of its data */
  void (*body)(void *);
  void *data;
  struct handover handover;
};

static void run_gomp_body(void *context) {
  const struct gomp_region *region = context;
  struct adoption adoption = adopt_tag(&region->handover);
  region->body(region->data);
  give_tag_back(adoption);
}

#define FIND_REAL(name)             \
  static struct openmp_entry entry; \
  __typeof__(&(name)) real = openmp_find(&entry, #name, body)

#define LIST(...) __VA_ARGS__
#define GOMP_HOOK(name, parameters, arguments)                                    \
  HOOK void name(void (*body)(void *), void *data, LIST parameters);              \
  void name(void (*body)(void *), void *data, LIST parameters) {                  \
    FIND_REAL(name);                                                              \
    struct gomp_region region = {NULL, body, data};                               \
    bool tagged = offer_tag(&region.handover);                                    \
    real(tagged ? run_gomp_body : body, tagged ? &region : data, LIST arguments); \
  }
#define CHUNKED_LOOP_HOOK(name)                                                                    \
  GOMP_HOOK(name, (unsigned threads, long start, long end, long step, long chunk, unsigned flags), \
            (threads, start, end, step, chunk, flags))
#define RUNTIME_LOOP_HOOK(name)                                                        \
  GOMP_HOOK(name, (unsigned threads, long start, long end, long step, unsigned flags), \
            (threads, start, end, step, flags))

GOMP_HOOK(GOMP_parallel, (unsigned threads, unsigned flags), (threads, flags))
GOMP_HOOK(GOMP_parallel_sections, (unsigned threads, unsigned count, unsigned flags),
          (threads, count, flags))
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_static)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_dynamic)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_guided)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_nonmonotonic_dynamic)
CHUNKED_LOOP_HOOK(GOMP_parallel_loop_nonmonotonic_guided)
RUNTIME_LOOP_HOOK(GOMP_parallel_loop_runtime)
RUNTIME_LOOP_HOOK(GOMP_parallel_loop_nonmonotonic_runtime)
RUNTIME_LOOP_HOOK(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

HOOK unsigned GOMP_parallel_reductions(void (*body)(void *), void *data, unsigned threads,
                                       unsigned flags);

unsigned GOMP_parallel_reductions(void (*body)(void *), void *data, unsigned threads,
                                  unsigned flags) {
  FIND_REAL(GOMP_parallel_reductions);
  struct gomp_region region = {*(void **)data, body, data};
  bool tagged = offer_tag(&region.handover);
  return real(tagged ? run_gomp_body : body, tagged ? &region : data, threads, flags);
}

/* __kmpc_fork_call(location, count, body, ...) passes `count` words on to the body. C cannot
 * forward any number of them, so a stub asks where to go and jumps there with its arguments intact.
 * The body is always given KMP_MAX_WORDS, which is harmless, since the caller cleans the stack. */
enum { KMP_MAX_WORDS = 64 };
typedef void kmp_body(int32_t *global_id, int32_t *local_id, ...);
typedef void kmp_fork(void *location, int32_t count, kmp_body *body, ...);

struct kmp_region {
  kmp_body *body;
  void *words[KMP_MAX_WORDS];
  struct handover handover;
};

#define WORDS_4(at) (at)[0], (at)[1], (at)[2], (at)[3]
#define WORDS_16(at) WORDS_4(at), WORDS_4((at) + 4), WORDS_4((at) + 8), WORDS_4((at) + 12)
#define WORDS_64(at) WORDS_16(at), WORDS_16((at) + 16), WORDS_16((at) + 32), WORDS_16((at) + 48)

static void run_kmp_body(int32_t *global_id, int32_t *local_id, const struct kmp_region *region) {
  struct adoption adoption = adopt_tag(&region->handover);
  region->body(global_id, local_id, WORDS_64(region->words));
  give_tag_back(adoption);
}

static kmp_fork *real_kmp_fork(kmp_body *body) {
  static struct openmp_entry entry;
  return openmp_find(&entry, "__kmpc_fork_call", body);
}

static void fork_tagged(void *location, int32_t count, kmp_body *body, ...) {
  struct kmp_region region = {body};
  va_list words;
  va_start(words, body);
  for (int32_t i = 0; i < count; i++) region.words[i] = va_arg(words, void *);
  va_end(words);
  offer_tag(&region.handover);
  real_kmp_fork(body)(location, 1, (kmp_body *)(void (*)(void))run_kmp_body, &region);
}

INTERNAL kmp_fork *openmp_choose_fork(void *location, int32_t count, kmp_body *body);

kmp_fork *openmp_choose_fork(void *location, int32_t count, kmp_body *body) {
  (void)location;
  struct handover handover;
  return count <= KMP_MAX_WORDS && offer_tag(&handover) ? fork_tagged : real_kmp_fork(body);
}

__asm__(
    ".pushsection .text\n"
    ".balign 16\n"
    ".globl __kmpc_fork_call\n"
    ".type __kmpc_fork_call, %function\n"
    "__kmpc_fork_call:\n"
    ".cfi_startproc\n"
#if defined(__x86_64__)
    "  endbr64\n"
    "  .irp register, rdi, rsi, rdx, rcx, r8, r9, rax\n"
    "    push %\\register\n"
    "    .cfi_adjust_cfa_offset 8\n"
    "  .endr\n"
    "  call openmp_choose_fork\n"
    "  mov %rax, %r11\n"
    "  .irp register, rax, r9, r8, rcx, rdx, rsi, rdi\n"
    "    pop %\\register\n"
    "    .cfi_adjust_cfa_offset -8\n"
    "  .endr\n"
    "  jmp *%r11\n"
#elif defined(__aarch64__)
    "  hint 34\n" /* bti c */
    "  stp x29, x30, [sp, -80]!\n"
    "  .cfi_def_cfa_offset 80\n"
    "  .cfi_offset x29, -80\n"
    "  .cfi_offset x30, -72\n"
    "  stp x0, x1, [sp, 16]\n"
    "  stp x2, x3, [sp, 32]\n"
    "  stp x4, x5, [sp, 48]\n"
    "  stp x6, x7, [sp, 64]\n"
    "  bl openmp_choose_fork\n"
    "  mov x16, x0\n"
    "  ldp x0, x1, [sp, 16]\n"
    "  ldp x2, x3, [sp, 32]\n"
    "  ldp x4, x5, [sp, 48]\n"
    "  ldp x6, x7, [sp, 64]\n"
    "  ldp x29, x30, [sp], 80\n"
    "  .cfi_def_cfa_offset 0\n"
    "  .cfi_restore x29\n"
    "  .cfi_restore x30\n"
    "  br x16\n"
#endif
    ".cfi_endproc\n"
    ".size __kmpc_fork_call, . - __kmpc_fork_call\n"
    ".popsection");
