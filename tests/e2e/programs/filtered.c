/* Threads that Python does not know, for filtered.py. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void *allocate(void *bytes) { return malloc((size_t)bytes); }

void allocate_on_a_thread(int bytes) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, allocate, (void *)(size_t)bytes) == 0);
  pthread_join(thread, NULL);
}

static void *churn(void *unused) {
  for (;;) free(malloc(1 << 17));
  return unused;
}

void keep_allocating(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, churn, NULL) == 0);
}

static int holds_memory(void) {
  for (int fd = 3; fd < 8; fd++) {
    char link[32], target[64] = "";
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (readlink(link, target, sizeof target - 1) > 0 && strcmp(basename(target), "mem") == 0)
      return 1;
  }
  return 0;
}

int fork_and_look(int times) {
  int found = 0;
  for (int status; times-- > 0; found += status != 0) {
    if (fork() == 0) _exit(holds_memory());
    CHECK(wait(&status) > 0);
  }
  return found;
}
