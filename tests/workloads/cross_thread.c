/* cross_thread BLOCKS: one thread allocates a batch while another frees the batch before. */
#include <stdlib.h>

#include "workload.h"

enum { BATCH = 10000 };
static void *batches[2][BATCH];
static pthread_barrier_t swap;
static long rounds;

static void *work(void *is_consumer) {
  uint64_t state = 1;
  for (long round = 0; round < rounds; round++) {
    void **batch = batches[round % 2];
    if (is_consumer) {
      pthread_barrier_wait(&swap);
      for (int i = 0; i < BATCH; i++) free(batch[i]);
    } else {
      for (int i = 0; i < BATCH; i++) batch[i] = malloc(random_size(state = next_random(state)));
      pthread_barrier_wait(&swap);
    }
  }
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 2) errx(2, "usage: cross_thread BLOCKS");
  rounds = atol(argv[1]) / BATCH;
  pthread_barrier_init(&swap, NULL, 2);
  run_threads(2, work);
}
