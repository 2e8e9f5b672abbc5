/* The block map knows a closure's tag, but no stack for so small a block. So jaxlib's operator new
 * is watched for the sizes that closures have been seen to have. */
#include <stdlib.h>
#include <string.h>

#include "engines/jax/watch/jax.h"
#include "loader/symbols.h"
#include "record/blocks/block_map.h"
#include "record/ledger/space.h"
#include "record/sites/sites.h"
#include "record/threads/guard.h"
#include "record/threads/slot.h"

enum {
  BOX_BYTES = 32, /* an absl::AnyInvocable, whose first word leads to a large closure */
  MAX_CLOSURE_BYTES = 2048,
  BIRTH_BITS = 10, /* JAX queues at most 32 executions for each device */
};

static void *(*real_new)(size_t bytes);
static bool is_closure_size[MAX_CLOSURE_BYTES];
/* Half of the address's hash, and the stack. One that is overwritten costs a closure its stack. */
static uint64_t births[1 << BIRTH_BITS];

static uint64_t hash_of(const void *block) { return (uintptr_t)block * 0x9E3779B97F4A7C15; }

static uint64_t *birth_of(const void *block) {
  return &births[hash_of(block) >> (64 - BIRTH_BITS)];
}

__attribute__((noinline)) static void *new_closure(size_t bytes) {
  void *block = local.thread && local.thread->tags.current ? malloc(bytes) : NULL;
  if (block) GUARDED(guard) {
      STORE(*birth_of(block), hash_of(block) >> 24 << 32 | sites_script_stack());
    }
  return block;
}

/* It ends in a jump, so that operator new sees its true caller. */
__attribute__((no_sanitize("address", "thread"))) static void *on_new(size_t bytes) {
  void *block = bytes < MAX_CLOSURE_BYTES && is_closure_size[bytes] ? new_closure(bytes) : NULL;
  return block ? block : real_new(bytes);
}

static void redirect(struct patch_import import, void *unused) {
  (void)unused;
  if (import.is_for_calls && strcmp(import.name, "_Znwm") == 0) STORE(*import.slot, on_new);
}

/* Only the C++ runtime's own operator new is known to be malloc. */
void jax_watch_closures(const struct patch_image *image) {
#ifdef __OPTIMIZE__
  const bool can_jump = true;
#else
  const bool can_jump = false;
#endif
  const struct link_map *runtime =
      symbols_object_at(symbols_for_caller((void *)image->code_start, "_Znwm"));
  if (can_jump && runtime && strstr(symbols_object_name(runtime), "libstdc++") &&
      (real_new = symbols_first("_Znwm")))
    patch_each_import(image->object, redirect, NULL);
}

bool jax_find_closure(const void *box, struct origin_of_work *origin) {
  if (block_map_get((uintptr_t)box).bytes != BOX_BYTES) return false;
  const void *closure = *(const void *const *)box;
  struct heap_block block = block_map_get((uintptr_t)closure);
  if (!block.row) return false;
  if (block.bytes < MAX_CLOSURE_BYTES) STORE(is_closure_size[block.bytes], true);
  struct op *op = space_row_by_id(block.row)->op;
  uint64_t birth = LOAD(*birth_of(closure));
  *origin = (struct origin_of_work){op && op->depth && op->kind != OP_LIBRARY ? op : NULL};
  if (origin->op && birth >> 32 == (uint32_t)(hash_of(closure) >> 24))
    origin->python_stack = (uint32_t)birth;
  return true;
}
