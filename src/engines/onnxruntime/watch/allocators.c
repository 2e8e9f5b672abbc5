/* Follows the arena, and the plain allocator of the CPU. The plain one serves the arena's regions,
 * the weights that are not prepacked, and every tensor if the arena is switched off. */
#include <string.h>

#include "engines/onnxruntime/watch/arena.h"
#include "engines/onnxruntime/watch/methods.h"
#include "engines/onnxruntime/watch/onnxruntime.h"
#include "facts/facts.h"
#include "features/lifetimes/record.h"
#include "record/threads/guard.h"

typedef void *alloc_function(void *allocator, size_t bytes);
typedef void free_function(void *allocator, void *block);

/* The keys of this file's tags. */
#define PURPOSE_KEY ((uintptr_t)&ort_local.request_bytes)
#define GROWTH_KEY ((uintptr_t)&ort_local.grown_bytes)

enum purpose { FOR_ANYTHING, FOR_NODE, FOR_WEIGHTS, FOR_PATTERN };

/* A pattern is what a run asks for before its first node. Copies of its inputs are made then too,
 * but by an allocator that serves no node. */
static enum purpose purpose_of(const void *allocator) {
  static const void *serves_nodes[61];
  const void **place = &serves_nodes[(uintptr_t)allocator % COUNT_OF(serves_nodes)];
  if (ort_local.load_count) return FOR_WEIGHTS;
  if (ort_local.node_count) {
    if (LOAD(*place) != allocator) STORE(*place, allocator);
    return FOR_NODE;
  }
  return ort_local.awaits_first_node && LOAD(*place) == allocator ? FOR_PATTERN : FOR_ANYTHING;
}

static THREAD_LOCAL uint8_t open_purpose; /* of the request that is being served */

static void begin_purpose(struct thread *thread, enum purpose purpose) {
  open_purpose = purpose;
  if (purpose == FOR_WEIGHTS)
    facts_begin_tag(thread, TAG_USER, TAG_GIVES | ROLE_WEIGHTS, "weights", PURPOSE_KEY);
  if (purpose == FOR_PATTERN)
    facts_begin_tag(thread, TAG_USER, TAG_GIVES | ROLE_ACTIVATIONS, "memory pattern", PURPOSE_KEY);
}

static void end_purpose(struct thread *thread) {
  if (open_purpose == FOR_WEIGHTS || open_purpose == FOR_PATTERN)
    facts_end_tag(thread, PURPOSE_KEY);
  open_purpose = FOR_ANYTHING;
}

/* The name comes from the node's tags. Its own may be gone, since an exception can leave a node
 * open for longer than its session lives. */
static void name_block(const struct thread *thread, const void *block, size_t bytes) {
  const struct op *node = thread->tags.current;
  if (bytes < LIFE_MIN_BYTES || ops_kind(node) != TAG_OPERATOR || !node->parent) return;
  char name[2 * CAPTURE_MAX_NAME + sizeof " > "];
  char *end = stpcpy(mempcpy(name, node->parent->name, node->parent->name_length), " > ");
  *(char *)mempcpy(end, node->name, node->name_length) = 0;
  lifetimes_describe(&(struct life_view){(uintptr_t)block}, name, 0);
}

/* A region will serve all later nodes, so it is not charged to the one that made the arena grow.
 * Neither is its index, which the arena allocates next. */
static THREAD_LOCAL bool is_growing;

static void begin_growth(struct thread *thread) {
  if (is_growing) return;
  is_growing = true;
  tags_begin_borrowed(thread, NULL, GROWTH_KEY + 1, false);
  facts_begin_tag(thread, TAG_USER, 0, "onnxruntime arena", GROWTH_KEY);
}

static void end_growth(struct thread *thread) {
  local.fills_pool = false;
  if (!is_growing) return;
  is_growing = false;
  facts_end_tag(thread, GROWTH_KEY);
  tags_end_layer(thread, GROWTH_KEY + 1);
}

void ort_settle_request(struct thread *thread) {
  if (LIKELY(!ort_local.request_bytes && !open_purpose)) return;
  end_growth(thread);
  if (ort_local.request_bytes) ort_arena_fail(thread, ort_local.request_bytes);
  ort_local.request_bytes = 0;
  end_purpose(thread);
}

static THREAD_LOCAL bool is_reserving; /* the request gets a region to itself */

static void *serve(void *arena, size_t bytes, enum ort_method method) {
  GUARDED(guard) {
    ort_settle_request(guard.thread);
    begin_purpose(guard.thread, purpose_of(arena));
    ort_local.request_bytes = bytes;
    ort_local.grown_bytes = 0;
    is_reserving = method == ORT_RESERVE;
  }
  void *block = ((alloc_function *)methods_original(arena, method))(arena, bytes);
  GUARDED(guard) {
    if (block && ort_local.request_bytes) {
      ort_local.request_bytes = 0;
      end_growth(guard.thread);
      bool is_pattern = open_purpose == FOR_PATTERN && !ort_local.has_pattern;
      struct ort_block made = {(uintptr_t)block, bytes, ort_local.grown_bytes,
                               open_purpose == FOR_WEIGHTS, is_pattern};
      if (ort_arena_add(guard.thread, &made)) ort_local.has_pattern |= is_pattern;
      name_block(guard.thread, block, bytes);
    }
    ort_settle_request(guard.thread);
  }
  return block;
}

static void *arena_alloc(void *arena, size_t bytes) { return serve(arena, bytes, ORT_ALLOC); }

static void *arena_reserve(void *arena, size_t bytes) { return serve(arena, bytes, ORT_RESERVE); }

static void arena_free(void *arena, void *block) {
  GUARDED(guard) {
    ort_settle_request(guard.thread);
    if (block) ort_arena_remove((uintptr_t)block);
  }
  ((free_function *)methods_original(arena, ORT_FREE))(arena, block);
}

/* A region that is made for weights and has room for more holds other tensors too, so only the pool
 * can tell its roles. */
static void *alloc_region(void *allocator, size_t bytes) {
  GUARDED(guard) {
    if (!is_reserving) begin_growth(guard.thread);
    local.fills_pool = true;
  }
  void *region = ((alloc_function *)methods_original(allocator, ORT_ALLOC))(allocator, bytes);
  local.fills_pool = false;
  GUARDED(guard) {
    if (!region) continue;
    ort_local.grown_bytes += bytes;
    ort_arena_add_region((uintptr_t)region, bytes);
    /* Or it would take the name of its first block, which has the same address. */
    if (!is_reserving)
      lifetimes_describe(&(struct life_view){(uintptr_t)region}, "arena region", 0);
    if (open_purpose != FOR_WEIGHTS) facts_block_role((uintptr_t)region, ROLE_ACTIVATIONS);
    if (open_purpose == FOR_WEIGHTS && is_reserving)
      facts_block_role((uintptr_t)region, ROLE_WEIGHTS);
  }
  return region;
}

static void *plain_alloc(void *allocator, size_t bytes) {
  if (ort_local.request_bytes) return alloc_region(allocator, bytes);
  GUARDED(guard) {
    ort_settle_request(guard.thread);
    begin_purpose(guard.thread, purpose_of(allocator));
  }
  void *block = ((alloc_function *)methods_original(allocator, ORT_ALLOC))(allocator, bytes);
  GUARDED(guard) {
    if (block && open_purpose == FOR_WEIGHTS) {
      facts_block_role((uintptr_t)block, ROLE_WEIGHTS);
    } else if (block && open_purpose && bytes >= LIFE_MIN_BYTES) {
      facts_block_role((uintptr_t)block, ROLE_ACTIVATIONS);
      name_block(guard.thread, block, bytes);
    }
    end_purpose(guard.thread);
  }
  return block;
}

static void plain_free(void *allocator, void *block) {
  if (block) GUARDED(guard) ort_arena_remove_region((uintptr_t)block);
  ((free_function *)methods_original(allocator, ORT_FREE))(allocator, block);
}

/* IAllocator has had three layouts. Alloc is always its first method. Each is known by which slots
 * the two classes share, since they then inherit that method. */
bool ort_watch_allocators(void **arena, void **plain, bool has_arena_interface) {
  enum { ALLOC_SLOT = 2 };
  size_t free_slot = 3, reserve_slot = 4;
  if (has_arena_interface) { /* up to 1.8 */
    reserve_slot = 5;
  } else if (arena[3] == plain[3] && arena[4] == plain[4]) { /* from 1.23, two for streams */
    free_slot = 5;
    reserve_slot = 6;
  }
  /* The arena has its own version of all three, and of the method after them. */
  const size_t own[] = {ALLOC_SLOT, free_slot, reserve_slot, reserve_slot + 1};
  for (size_t i = 0; i < COUNT_OF(own); i++)
    if (!arena[own[i]] || arena[own[i]] == plain[own[i]]) return false;
  /* If room runs out, frees that are seen without their allocations do no harm. */
  return methods_replace(plain, free_slot, ORT_FREE, plain_free) &&
         methods_replace(arena, free_slot, ORT_FREE, arena_free) &&
         methods_replace(plain, ALLOC_SLOT, ORT_ALLOC, plain_alloc) &&
         methods_replace(arena, ALLOC_SLOT, ORT_ALLOC, arena_alloc) &&
         methods_replace(arena, reserve_slot, ORT_RESERVE, arena_reserve);
}
