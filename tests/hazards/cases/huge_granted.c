// Twice takes and frees one almost untouched block whose size needs more than 32
// bits. Both requests must succeed; the second shows the first was released.
// peak: 4299161600
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "check.h"

int main(void) {
  size_t size = (size_t)4100 << 20;
  void *probe = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (probe == MAP_FAILED) return SKIP;
  munmap(probe, size);
  for (int i = 0; i < 2; i++) {
    char *block = malloc(size);
    if (!block) return 1;
    block[0] = block[size - 1] = 1;
    free(block);
  }
  puts("ok");
}
