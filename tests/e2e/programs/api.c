// Uses the API as a program would. Queries are checked here, and the rest in the report.
#include <memspy.h>
#include <pthread.h>
#include <stdlib.h>

#include "scenario.h"

static void *tagged(const char *name, size_t bytes) {
  MEMSPY_SCOPE(name);
  return malloc(bytes);
}

// Each order has another winner: "held" at the peak, "tall" by its own peak, "busy" by bytes.
static void make_three_ops(void) {
  for (int i = 0; i < 100; i++) free(tagged("busy", 1000));
  free(tagged("tall", 8000));
  tagged("held", 7000);
  free(tagged("busy", 2000));
}

SCENARIO(snapshot) {
  make_three_ops();
  struct memspy_space_figures heap;
  CHECK(memspy_snapshot(NULL, &heap) == 0);
  CHECK(heap.live_bytes == 7000 && heap.live_blocks == 1);
  CHECK(heap.peak_bytes == 9000 && heap.peak_error_bytes == 0);
  CHECK(heap.total_bytes == 117000 && heap.allocs == 103 && heap.frees == 102);
  CHECK(heap.failures == 0 && heap.internal > 0.572 && heap.internal < 0.573);
  CHECK(memspy_snapshot("pool:none", &heap) == ENOENT && heap.live_bytes == 7000);
  CHECK(memspy_snapshot("heap", NULL) == EINVAL);
}

SCENARIO(query) {
  memspy_op_push("outer");
  make_three_ops();
  memspy_op_pop();
  struct memspy_op_figures busy;
  CHECK(memspy_op_query("heap", "outer > busy", &busy) == 0);
  CHECK(strcmp(busy.path, "outer > busy") == 0);
  CHECK(busy.allocs == 101 && busy.frees == 101 && busy.total_bytes == 102000);
  CHECK(busy.live_bytes == 0 && busy.peak_bytes == 2000 && busy.at_peak_bytes == 2000);
  CHECK(busy.calls == 101 && busy.min_ns <= busy.mean_ns && busy.mean_ns <= busy.max_ns);
  CHECK(memspy_op_query(NULL, "busy", &busy) == ENOENT && busy.allocs == 101);
}

static void check_top(enum memspy_order order, const char *first, const char *second) {
  struct memspy_op_figures top[3] = {[2].allocs = 42};
  size_t count;
  CHECK(memspy_top(NULL, order, top, 2, &count) == 0 && count == 2 && top[2].allocs == 42);
  CHECK(strcmp(top[0].path, first) == 0 && strcmp(top[1].path, second) == 0);
}

SCENARIO(top) {
  make_three_ops();
  check_top(MEMSPY_BY_AT_PEAK, "held", "busy");
  check_top(MEMSPY_BY_OWN_PEAK, "tall", "held");
  check_top(MEMSPY_BY_ALLOCATED, "busy", "tall");
}

SCENARIO(reset) {
  make_three_ops();
  memspy_reset();
  free(tagged("after", 500));
}

SCENARIO(report_now) {
  tagged("early", 1000);
  CHECK(memspy_report("now.json") == 0 && memspy_report("now.txt") == 0);
  CHECK(memspy_report(NULL) == 0);
  errno = EDOM;
  CHECK(memspy_report("missing/now.json") == ENOENT && errno == EDOM);
  CHECK(memspy_report("/dev/full") == ENOSPC);
  tagged("late", 2000);
}

static void *adopt(void *tag) {
  memspy_op_adopt(*(memspy_tag *)tag);
  CHECK(malloc(1000) && tagged("inner", 2000));
  memspy_op_pop();
  CHECK(memspy_op_current() == 0);
  return NULL;
}

SCENARIO(adopt) {
  memspy_op_push("outer");
  memspy_op_push("job");
  memspy_tag tag = memspy_op_current();
  memspy_op_pop();
  memspy_op_pop();
  pthread_t worker;
  CHECK(pthread_create(&worker, NULL, adopt, &tag) == 0 && pthread_join(worker, NULL) == 0);
}

SCENARIO(names_copied) {
  char name[] = "one";
  tagged(name, 100);
  strcpy(name, "two");
  tagged(name, 200);
  strcpy(name, "xxx");
}

SCENARIO(startup) {
  memspy_startup(1);
  tagged("load", 100);
  memspy_startup(0);
  tagged("run", 200);
}

// The keys are a byte apart and unreadable, and two pools share one.
SCENARIO(pools) {
  const char *base = (const char *)16;
  MEMSPY_SCOPE("layer");
  memspy_pool_alloc("arena", base, 1000);
  memspy_pool_alloc("arena", base + 1, 3000);
  memspy_pool_alloc("other", base, 50);
  memspy_pool_free("arena", base);
  memspy_pool_failure("arena", 9000);
}

SCENARIO(absent) {
  struct memspy_space_figures heap = {.allocs = 42};
  errno = EDOM;
  free(tagged("layer", 100));
  memspy_step();
  memspy_reset();
  memspy_pool_alloc("arena", &heap, 1);
  CHECK(memspy_op_current() == 0 && memspy_report(NULL) == ENOSYS);
  CHECK(memspy_snapshot(NULL, &heap) == ENOSYS && heap.allocs == 42);
  CHECK(errno == EDOM && dlerror() == NULL);
}

SCENARIO(opened) {
  CHECK(dlopen(scenario_argv[2], RTLD_NOW | RTLD_GLOBAL));
  scenario_pools();
  memspy_op_time("kernel", 700);
}
