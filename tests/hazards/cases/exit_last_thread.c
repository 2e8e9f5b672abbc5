// The main thread calls pthread_exit and a worker carries on alone. The process
// must end, with stdout flushed, as soon as that worker returns.
// peak: 19922944
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

static pthread_t main_thread;

static void *work(void *unused) {
  CHECK(pthread_join(main_thread, NULL) == 0);
  free(malloc(19 << 20));
  puts("worker done");
  return unused;
}

int main(void) {
  pthread_t worker;
  main_thread = pthread_self();
  CHECK(pthread_create(&worker, NULL, work, NULL) == 0);
  pthread_exit(NULL);
}
