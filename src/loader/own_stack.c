#include "loader/own_stack.h"

#include "base/base.h"

/* swapcontext would make system calls, and a sanitizer warns of it. */
#if defined(__x86_64__)
#define SWITCH                                                   \
  "push %rbp\n .cfi_def_cfa_offset 16\n .cfi_offset %rbp, -16\n" \
  "mov %rsp, %rbp\n .cfi_def_cfa_register %rbp\n"                \
  "mov %rsi, %rsp\n call *%rdi\n"                                \
  "leave\n .cfi_def_cfa %rsp, 8\n ret\n"
#elif defined(__aarch64__)
#define SWITCH                                                                                     \
  "stp x29, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n .cfi_offset 29, -16\n .cfi_offset 30, -8\n" \
  "mov x29, sp\n .cfi_def_cfa_register 29\n"                                                       \
  "mov sp, x1\n blr x0\n"                                                                          \
  "mov sp, x29\n ldp x29, x30, [sp], 16\n .cfi_def_cfa sp, 0\n ret\n"
#endif

__asm__(
    ".pushsection .text\n .p2align 4\n .type call_on_stack, %function\n"
    "call_on_stack:\n .cfi_startproc\n" SWITCH ".cfi_endproc\n .popsection\n");
INTERNAL void call_on_stack(void (*function)(void), void *top);

void own_stack_call(struct own_stack *stack, void (*function)(void)) {
  /* Acquire pairs with the release below. */
  if (__atomic_exchange_n(&stack->in_use, true, __ATOMIC_ACQUIRE)) return;
  call_on_stack(function, stack->bytes + sizeof stack->bytes);
  PUBLISH(stack->in_use, false);
}
