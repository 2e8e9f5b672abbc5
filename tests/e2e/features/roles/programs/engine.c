// A program's own engine, which takes its blocks from where its argument says and states its facts.
#include <memspy.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"

enum { MIB = 1 << 20, SMALL_BYTES = 4096 };

int cuInit(unsigned flags);
int cuDevicePrimaryCtxRetain(void **context, int device);
int cuCtxSetCurrent(void *context);
int cuMemAlloc_v2(void **block, size_t bytes);
int cuMemFree_v2(void *block);

static const char *source;

static bool is(const char *name) { return strcmp(source, name) == 0; }

static void *make(size_t bytes, enum memspy_role role) {
  static char *next_in_pool;
  void *block = NULL;
  if (is("heap")) block = malloc(bytes);
  if (is("mmap"))
    block = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (is("cuda:0")) CHECK(cuMemAlloc_v2(&block, bytes) == 0);
  if (is("pool:own")) {
    /* Its first block starts where the heap's block does. */
    if (!next_in_pool) next_in_pool = malloc((size_t)256 * MIB);
    memspy_pool_alloc("own", block = next_in_pool, bytes);
    next_in_pool += bytes;
  }
  memspy_block_role(block, role);
  return block;
}

static void drop(void *block, size_t bytes) {
  if (is("heap")) free(block);
  if (is("mmap")) munmap(block, bytes);
  if (is("cuda:0")) cuMemFree_v2(block);
  if (is("pool:own")) memspy_pool_free("own", block);
}

static void train(size_t activation_bytes) {
  memspy_phase_begin(MEMSPY_FORWARD);
  memspy_op_push_as("dense", MEMSPY_LAYER);
  memspy_op_push_as("gemm", MEMSPY_OPERATOR);
  memspy_op_push_as("pack", MEMSPY_OPERATOR);
  void *activations = make(activation_bytes, MEMSPY_ACTIVATIONS);
  for (int i = 0; i < 3; i++) memspy_op_pop();
  memspy_phase_end(MEMSPY_FORWARD);

  memspy_phase_begin(MEMSPY_BACKWARD);
  void *gradients = make((size_t)8 * MIB, MEMSPY_GRADIENTS);
  drop(activations, activation_bytes);
  memspy_phase_end(MEMSPY_BACKWARD);

  memspy_phase_begin(MEMSPY_OPTIMIZER);
  drop(make(MIB, MEMSPY_TEMPORARIES), MIB);
  drop(gradients, (size_t)8 * MIB);
  memspy_phase_end(MEMSPY_OPTIMIZER);
  memspy_step();
}

int main(int argc, char **argv) {
  CHECK(argc == 2);
  source = argv[1];
  void *context;
  if (is("cuda:0"))
    CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxSetCurrent(context));
  if (is("misuse")) {
    memspy_block_role(&context, MEMSPY_WEIGHTS);
    memspy_phase_begin((enum memspy_phase)99);
    return 0;
  }
  make((size_t)8 * MIB, MEMSPY_WEIGHTS);
  for (int i = 0; i < MIB / SMALL_BYTES; i++) make(SMALL_BYTES, MEMSPY_OPTIMIZER_STATE);
  train((size_t)10 * MIB);
  train((size_t)20 * MIB);
  train((size_t)10 * MIB);
}
