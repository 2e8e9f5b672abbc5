// Keeps 4,096 threads alive at once, each holding a block. All of the blocks are in the peak.
// peak: 135266304
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

// glibc adds about 300 bytes of heap for each thread, which makes up the peak's last MiB.
enum { THREADS = 4096, SIZE = 32 << 10 };
static pthread_barrier_t all_holding;

static void *hold(void *unused) {
  void *block = malloc(SIZE);
  pthread_barrier_wait(&all_holding);
  free(block);
  return unused;
}

int main(void) {
  static pthread_t threads[THREADS];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, 256 << 10) == 0);
  pthread_barrier_init(&all_holding, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) {
    if (pthread_create(&threads[i], &attributes, hold, NULL) != 0) return SKIP;
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  puts("ok");
}
