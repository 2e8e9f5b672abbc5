// Runs 5,000 short threads, each leaving one block for main to free. Every thread
// must start, and resident memory must grow by less than 16 MiB after warm-up.
// peak: 2097152
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"

enum { BATCH = 4 };

static long resident_bytes(void) {
  long pages;
  FILE *statm = fopen("/proc/self/statm", "r");
  CHECK(statm && fscanf(statm, "%*s %ld", &pages) == 1);
  fclose(statm);
  return pages * getpagesize();
}

static void *work(void *unused) {
  free(unused);
  return malloc(4000);
}

static void run_threads(int count) {
  for (; count > 0; count -= BATCH) {
    pthread_t threads[BATCH];
    for (int i = 0; i < BATCH; i++) CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
    for (int i = 0; i < BATCH; i++) {
      void *block;
      CHECK(pthread_join(threads[i], &block) == 0 && block);
      free(block);
    }
  }
}

int main(void) {
  run_threads(200);
  long before = resident_bytes();
  run_threads(4800);
  CHECK(resident_bytes() - before < 16 << 20);
  free(malloc(2 << 20));
  puts("ok");
}
