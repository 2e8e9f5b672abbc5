// Misuses the API. Every scenario must run to its end.
#include <memspy.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "scenario.h"

void *__libc_malloc(size_t bytes);

static void *tagged(const char *name, size_t bytes) {
  MEMSPY_SCOPE(name);
  return malloc(bytes);
}

SCENARIO(null_tag) { tagged(NULL, 100); }

SCENARIO(named) { tagged(scenario_argv[2], 100); }

SCENARIO(extra_pop) {
  memspy_op_pop();
  tagged("after", 100);
}

SCENARIO(missing_pop) {
  memspy_op_push("open");
  CHECK(malloc(100));
}

static void *end_inside_tag(void *unused) {
  memspy_op_push("abandoned");
  CHECK(malloc(100));
  return unused;
}

static void *start_afresh(void *unused) {
  tagged("fresh", 200);
  return unused;
}

SCENARIO(thread_in_tag) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, end_inside_tag, NULL) == 0 && !pthread_join(thread, NULL));
  CHECK(pthread_create(&thread, NULL, start_afresh, NULL) == 0 && !pthread_join(thread, NULL));
}

SCENARIO(deep) {
  int depth = atoi(scenario_argv[2]);
  for (int i = 0; i < depth; i++) memspy_op_push("d");
  CHECK(malloc(100));
  for (int i = 0; i < depth; i++) memspy_op_pop();
  tagged("after", 200);
}

SCENARIO(distinct) {
  int count = atoi(scenario_argv[2]);
  for (int i = 0; i < count; i++) {
    char name[16];
    snprintf(name, sizeof name, "op%d", i);
    tagged(name, 10);
  }
}

SCENARIO(unknown_block) {
  tagged("known", 100);
  free(__libc_malloc(5000));
  memspy_pool_alloc("arena", (void *)16, 100);
  memspy_pool_free("arena", (void *)32);
}

SCENARIO(bad_arguments) {
  memspy_op_adopt(UINT32_MAX);
  CHECK(malloc(100));
  memspy_op_pop();
  memspy_op_time(NULL, 5);
  memspy_pool_alloc(NULL, (void *)16, 10);
  memspy_pool_free(NULL, NULL);
  tagged("after", 200);
}
