/* Programs with known figures, for the exports, top and the HTML page. */
#include <memspy.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

enum { KIB = 1 << 10, MIB = 1 << 20 };

static void *hold(const char *name, size_t bytes) {
  memspy_op_push(name);
  void *block = malloc(bytes);
  CHECK(block);
  memspy_op_pop();
  return block;
}

static size_t number_argument(void) { return strtoul(scenario_argv[2], NULL, 10); }

__attribute__((noinline)) static void *load_vocabulary(void) {
  void *block = malloc(MIB);
  CHECK(block);
  return block;
}

/* The peak is 1 + 4 + N + 2 MiB. The optimizer's own peak of 5 MiB comes later. */
SCENARIO(model) {
  static char pool[4 * KIB];
  static void *volatile kept[2];
  kept[0] = load_vocabulary();
  kept[1] = hold("weights", 4 * MIB);
  memspy_op_push("forward");
  void *first = hold("conv1", number_argument() * MIB), *second = hold("conv2", 2 * MIB);
  memspy_op_pop();
  free(first);
  free(second);
  free(hold("optimizer", 5 * MIB));
  memspy_op_push("cache");
  memspy_pool_alloc("kv", pool, sizeof pool);
  memspy_op_pop();
  memspy_step();
  CHECK(kept[0] && kept[1]);
}

SCENARIO(troubled) {
  for (int step = 0; step < 40; step++) {
    hold("leak", MIB);
    memspy_step();
  }
  memspy_kernel_record("gemm<float>", &(struct memspy_kernel_figures){0.5, -1, -1, -1});
}

/* The i-th argument names an op that holds i KiB, and a pool. */
SCENARIO(names) {
  for (size_t i = 1; scenario_argv[i + 1]; i++)
    memspy_pool_alloc(scenario_argv[i + 1], hold(scenario_argv[i + 1], i * KIB), i);
}

/* N ops in layers of 100; op i holds i + 1 bytes. */
SCENARIO(many) {
  for (size_t i = 0; i < number_argument(); i++) {
    char layer[32], name[32];
    (void)snprintf(layer, sizeof layer, "layer%zu", i / 100);
    (void)snprintf(name, sizeof name, "op%zu", i);
    memspy_op_push(layer);
    memspy_op_push(name);
    memspy_pool_alloc("many", (void *)((i + 1) << 20), i + 1);
    memspy_op_pop();
    memspy_op_pop();
  }
}

/* Obeys lines of "MIB NAME" and "exec", and answers each with "ok". */
SCENARIO(obeys) {
  for (char line[256] = {0}; write(STDOUT_FILENO, "ok\n", 3) == 3;) {
    ssize_t length = read(STDIN_FILENO, line, sizeof line);
    if (length <= 0) return;
    line[length - 1] = 0;
    if (!strcmp(line, "exec")) execv(scenario_argv[0], scenario_argv);
    char *name;
    size_t bytes = strtoul(line, &name, 10) * MIB;
    memspy_pool_alloc("mirror", hold(name + 1, bytes), bytes / 2);
  }
}
