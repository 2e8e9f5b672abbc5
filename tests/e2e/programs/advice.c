// advice pattern|steady|first_step|startup|untagged|pool|freed_below KEPT BYTES FREED
// Keeps KEPT blocks of BYTES each, after allocating and freeing FREED more.
#include <memspy.h>
#include <stdlib.h>

#include "scenario.h"

static long argument(int index) { return atol(scenario_argv[index]); }

SCENARIO(untagged) {
  for (long i = 0; i < argument(4); i++) free(malloc(argument(3)));
  for (long i = 0; i < argument(2); i++) CHECK(malloc(argument(3)));
}

SCENARIO(pattern) {
  MEMSPY_SCOPE("suspect");
  scenario_untagged();
}

SCENARIO(steady) {
  for (int i = 0; i < 2; i++) {
    scenario_pattern();
    memspy_step();
  }
}

SCENARIO(first_step) {
  scenario_pattern();
  memspy_step();
  memspy_step();
}

SCENARIO(startup) {
  memspy_startup(1);
  scenario_pattern();
  memspy_startup(0);
}

SCENARIO(pool) {
  for (long i = 1; i <= argument(2); i++) memspy_pool_alloc("arena", (void *)i, argument(3));
}

// The freed blocks lie below the kept ones, so glibc cannot shrink its heap.
SCENARIO(freed_below) {
  static void *blocks[4096];
  long freed = argument(4), count = freed + argument(2);
  CHECK(count <= 4096);
  for (long i = 0; i < count; i++) blocks[i] = memset(malloc(argument(3)), 1, argument(3));
  for (long i = 0; i < freed; i++) free(blocks[i]);
  free(malloc(4 << 20)); /* the work goes on, so those were not freed for the exit */
}
