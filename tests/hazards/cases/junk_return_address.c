// A fibre library starts a function on a new stack, with junk where a return address would be.
// That function allocates, and ends the process.
// peak: 3145728
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

__attribute__((used)) static void fibre(void) {
  CHECK(malloc(3 << 20));
  _exit(write(STDOUT_FILENO, "ok\n", 3) != 3);
}

int main(void) {
#ifdef __x86_64__
  static _Alignas(16) uintptr_t stack[8192];
  stack[8191] = 0x5858;
  __asm__ volatile("mov %0, %%rsp; jmp fibre" : : "r"(&stack[8191]) : "memory");
#endif
  return SKIP;
}
