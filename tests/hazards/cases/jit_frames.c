// Calls malloc from generated x86-64 code that has no unwind data and keeps junk
// in the frame pointer, then unmaps that code. Every call must return a block.
// peak: 8388608
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"

typedef void *Thunk(size_t size, void *(*allocate)(size_t), uintptr_t frame_pointer);

int main(void) {
#ifndef __x86_64__
  return SKIP;
#endif
  static const unsigned char code[] = {
      0x55,              // push rbp
      0x48, 0x89, 0xd5,  // mov rbp, rdx
      0xff, 0xd6,        // call rsi
      0x5d,              // pop rbp
      0xc3,              // ret
  };
  char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char *fence = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED && fence != MAP_FAILED);
  memcpy(page, code, sizeof code);
  if (mprotect(page, 4096, PROT_READ | PROT_EXEC) != 0) return SKIP;

  uintptr_t loop[2] = {(uintptr_t)loop, (uintptr_t)page + 6};
  uintptr_t junk[] = {8, UINTPTR_MAX - 15, (uintptr_t)fence, (uintptr_t)loop};
  for (int i = 0; i < 4; i++) CHECK(((Thunk *)page)(2 << 20, malloc, junk[i]));
  munmap(page, 4096);
  puts("ok");
}
