/* churn THREADS PAIRS LIVE: each thread keeps LIVE blocks and replaces a random one PAIRS times. */
#include <stdlib.h>

#include "workload.h"

static long pairs, live;

static void *churn(void *index) {
  uint64_t state = (uintptr_t)index * 0x9E3779B97F4A7C15U + 1;
  char **blocks = calloc(live, sizeof *blocks);
  for (long i = 0; i < pairs; i++) {
    state = next_random(state);
    char **slot = &blocks[random_below(state, live)];
    free(*slot);
    *slot = malloc(random_size(state));
    **slot = 1;
  }
  for (long i = 0; i < live; i++) free(blocks[i]);
  free(blocks);
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 4) errx(2, "usage: churn THREADS PAIRS LIVE");
  pairs = atol(argv[2]);
  live = atol(argv[3]);
  run_threads(atol(argv[1]), churn);
}
