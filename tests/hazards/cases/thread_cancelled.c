// A thread with a cancellation pending makes its first allocations and tags. None of them is a
// cancellation point, so it must get as far as pthread_testcancel, and free its block on the way
// out.
//
// peak: 7340032
#include <memspy.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

static int finished;

static void *work(void *unused) {
  pthread_cancel(pthread_self());
  for (int i = 0; i < 5000; i++) {
    char name[16];
    snprintf(name, sizeof name, "op%d", i);
    MEMSPY_SCOPE(name);
    free(malloc(100 * i));
  }
  void *block = malloc(7 << 20);
  pthread_cleanup_push(free, block);
  finished = 1;
  pthread_testcancel();
  pthread_cleanup_pop(0);
  return unused;
}

int main(void) {
  pthread_t thread;
  void *result;
  CHECK(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, &result) == 0);
  CHECK(result == PTHREAD_CANCELED && finished);
  free(malloc(6 << 20));
  puts("ok");
}
