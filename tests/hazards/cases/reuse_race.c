// Threads share one arena, so an address that one releases by free or realloc is
// at once handed to another, which keeps it. All kept blocks are live at the peak.
// peak: 202899456
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

enum { THREADS = 4, KEPT = 3072, SIZE = 16 << 10, BALLAST = 3 << 19 };
static void **kept[THREADS][KEPT];
static pthread_barrier_t start;

static void *work(void *argument) {
  void ***mine = argument;
  pthread_barrier_wait(&start);
  for (int i = 0; i < KEPT; i++) {
    for (int j = 0; j < 4; j++) free(realloc(malloc(SIZE), 2 * SIZE));
    CHECK((mine[i] = malloc(SIZE)));
    *mine[i] = &mine[i];
  }
  return NULL;
}

int main(void) {
  mallopt(M_ARENA_MAX, 1);
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (int t = 0; t < THREADS; t++) CHECK(pthread_create(&threads[t], NULL, work, kept[t]) == 0);
  for (int t = 0; t < THREADS; t++) pthread_join(threads[t], NULL);
  free(malloc(BALLAST));
  for (int t = 0; t < THREADS; t++) {
    for (int i = 0; i < KEPT; i++) {
      CHECK(*kept[t][i] == &kept[t][i]);
      free(kept[t][i]);
    }
  }
  puts("ok");
}
