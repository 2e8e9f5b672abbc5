/* Gives the backward pass the layers of its forward pass. Autograd numbers each thread's nodes in
 * order. An operator's event carries the number that the next node will get, and a node's event
 * carries its own. */
#include <string.h>

#include "engines/torch/watch/torch.h"
#include "features/roles/record.h"

enum { RING_SLOTS = 1 << 16, LAYER_BITS = 17 };
_Static_assert(CAPTURE_MAX_OPS < 1 << LAYER_BITS, "a slot holds an op's id");

/* A slot holds a node's key above the id of its layer. A node whose slot was reused has none. */
static uint64_t ring[RING_SLOTS];
static THREAD_LOCAL int64_t last_number_plus_one;

static uint64_t key_of(const struct thread *thread, int64_t number) {
  return ((uintptr_t)thread * 0x9e3779b97f4a7c15U >> 24) + (uint64_t)number;
}

void torch_see_operator(const struct thread *thread, int64_t number, const char *name) {
  const struct op *op = thread->tags.current;
  while (op && op->kind != ops_stated(TAG_LAYER)) op = op->parent;
  uint64_t key = key_of(thread, number);
  STORE(ring[key % RING_SLOTS], key << LAYER_BITS | (op ? op->id : 0));
  if (last_number_plus_one && number >= last_number_plus_one) roles_graph_grew();
  last_number_plus_one = number + 1;
  if (LIKELY(strncmp(name, "aten::", strlen("aten::")) == 0)) return;
  /* An autograd.Function takes a number even under no_grad, so its own shows nothing. Compiled code
   * uses one only when it needs a graph. */
  last_number_plus_one = 0;
  if (strcmp(name, "CompiledFunction") == 0) roles_graph_grew();
}

void torch_see_node(const struct thread *starter, int64_t number) {
  uint64_t key = key_of(starter, number), slot = LOAD(ring[key % RING_SLOTS]);
  uint64_t layer = slot ^ key << LAYER_BITS;
  roles_local.forward_layer = layer < 1 << LAYER_BITS ? (uint32_t)layer : 0;
}

void torch_forget_sequence(void) { last_number_plus_one = 0; }
