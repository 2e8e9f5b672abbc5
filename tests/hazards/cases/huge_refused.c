// Asks for sizes near SIZE_MAX and for products that overflow. Every request
// must fail with ENOMEM and take up no memory.
// peak: 3145728
#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

#define REFUSED(call) (errno = 0, (call) == NULL && errno == ENOMEM)

static volatile size_t largest = SIZE_MAX;

int main(void) {
  for (size_t below = 0; below <= 4096; below += 8) {
    void *block;
    CHECK(REFUSED(malloc(largest - below)));
    CHECK(REFUSED(calloc(1, largest - below)));
    CHECK(posix_memalign(&block, 64, largest - below) == ENOMEM);
  }
  CHECK(REFUSED(calloc(largest / 2 + 2, 2)));
  CHECK(REFUSED(reallocarray(NULL, largest / 2 + 2, 2)));
  free(malloc(3 << 20));
  puts("ok");
}
