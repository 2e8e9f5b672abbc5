// Keeps 400,000 small blocks alive, frees them in a scattered order, and does it
// all again. Every block must keep its value.
// peak: 19200000
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

enum { COUNT = 400000, SIZE = 48, STRIDE = 7919 };
static size_t *blocks[COUNT];

int main(void) {
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < COUNT; i++) {
      CHECK((blocks[i] = malloc(SIZE)));
      *blocks[i] = i;
    }
    for (size_t i = 0; i < COUNT; i++) {
      size_t scattered = i * STRIDE % COUNT;
      CHECK(*blocks[scattered] == scattered);
      free(blocks[scattered]);
    }
  }
  puts("ok");
}
