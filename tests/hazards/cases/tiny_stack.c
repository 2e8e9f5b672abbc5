// A thread with the smallest stack allowed fills 4 KiB of it, allocates, and
// then ends the process with exit. Nothing may overflow that stack.
// peak: 9437184
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

__attribute__((noinline)) static void allocate(void) {
  char ballast[4096];
  memset(ballast, 1, sizeof ballast);
  for (int i = 0; i < 1000; i++) free(realloc(calloc(1, 1 + i), 3000));
  free(malloc(9 << 20));
}

static void *work(void *unused) {
  allocate();
  puts("ok");
  exit(0);
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
  CHECK(pthread_create(&thread, &attributes, work, NULL) == 0);
  pthread_join(thread, NULL);
  return 1;
}
