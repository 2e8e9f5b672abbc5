/* grow THREADS BLOCKS: each thread allocates and never frees, so every call sets a new peak. */
#include <stdlib.h>

#include "workload.h"

static long blocks;

static void *grow(void *list) {
  for (long i = 0; i < blocks; i++) {
    void **node = malloc(48);
    *node = list;
    list = node;
  }
  return list;
}

int main(int argc, char **argv) {
  if (argc != 3) errx(2, "usage: grow THREADS BLOCKS");
  blocks = atol(argv[2]);
  run_threads(atol(argv[1]), grow);
}
