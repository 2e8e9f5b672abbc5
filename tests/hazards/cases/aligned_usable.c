// Holds one block from each aligned allocator, and fills small blocks up to their
// malloc_usable_size. Alignment must hold and realloc must keep every byte.
// peak: 10485760
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { BLOCK = 2 << 20, ALIGNMENT = 4096 };

int main(void) {
  CHECK(malloc_usable_size(NULL) == 0);
  for (size_t size = 1; size < 3000; size += 7) {
    char *block = malloc(size);
    size_t usable = malloc_usable_size(block);
    CHECK(usable >= size && (size < 16 || (uintptr_t)block % 16 == 0));
    CHECK((block = realloc(memset(block, 'x', usable), usable + 5000)));
    CHECK(block[0] == 'x' && block[usable - 1] == 'x');
    free(block);
  }

  void *untouched = &untouched;
  CHECK(posix_memalign(&untouched, 24, 100) == EINVAL && untouched == &untouched);
  void *blocks[] = {NULL, aligned_alloc(ALIGNMENT, BLOCK), memalign(ALIGNMENT, BLOCK),
                    valloc(BLOCK), pvalloc(BLOCK)};
  CHECK(posix_memalign(&blocks[0], ALIGNMENT, BLOCK) == 0);
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
    CHECK(blocks[i] && (uintptr_t)blocks[i] % ALIGNMENT == 0);
    CHECK(malloc_usable_size(blocks[i]) >= BLOCK);
    free(blocks[i]);
  }
  puts("ok");
}
