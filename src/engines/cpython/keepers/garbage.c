#include "engines/cpython/keepers/garbage.h"

#include <string.h>

#include "engines/cpython/interpreter/interpreter.h"
#include "engines/cpython/keepers/chains.h"
#include "engines/cpython/keepers/walk/native.h"
#include "engines/cpython/keepers/walk/objects.h"
#include "engines/cpython/keepers/walk/types.h"

enum { GENERATIONS = 3, MAX_LINKS_SHOWN = 5, MAX_COUNT = 1 << 30 };

/* PyGC_Head, which precedes an object, and struct gc_generation. The low bits are flags. */
struct link {
  uintptr_t next, previous;
};
struct generation {
  struct link head;
  int threshold, count;
};

static uint32_t current, first_candidate, pending;
static void (*visit_block)(struct block block, uint32_t holder);

static const struct link *link_at(uintptr_t word) {
  return (const struct link *)(word & ~(uintptr_t)3);
}

bool garbage_can_be_found(void) { return python_youngest_generation() != NULL; }

/* From 3.12 the upper half may hold flags. An immortal object's count is never reached. */
static int32_t references_to(uintptr_t object) {
  return (int32_t)LESSER((uint32_t)word_at(object), MAX_COUNT);
}

static struct node *candidate_at(uintptr_t object) {
  uint32_t id = graph_find(object);
  return graph.nodes[id].state == STATE_CANDIDATE ? &graph.nodes[id] : NULL;
}

static void subtract(struct edge edge) {
  struct node *node = candidate_at(edge.to);
  if (node) node->references--;
}

/* Nodes that wait for their turn are listed through `parent`. */
static void reach(struct edge edge) {
  struct node *node = candidate_at(edge.to);
  if (!node) return;
  node->state = STATE_REACHABLE;
  node->parent = pending;
  pending = graph_id(node);
}

static bool add_candidates(size_t limit) {
  const struct generation *generations = python_youngest_generation();
  for (size_t i = 0; i < GENERATIONS; i++) {
    const struct link *head = &generations[i].head;
    for (const struct link *at = link_at(head->previous); at != head; at = link_at(at->previous)) {
      if (graph.count - first_candidate >= limit || !graph_spend(2)) return false;
      struct node *node = graph_add((uintptr_t)(at + 1));
      if (!node) continue;
      node->state = STATE_CANDIDATE;
      node->references = references_to(node->address);
    }
  }
  return true;
}

bool garbage_classify(size_t limit) {
  first_candidate = graph.count;
  bool is_all = add_candidates(limit);
  struct node *first = &graph.nodes[first_candidate], *end = &graph.nodes[graph.count];
  /* An object that is being destroyed has no references, and may be in any state. */
  for (struct node *node = first; node < end; node++)
    if (!node->references) node->state = STATE_OTHER;
  for (struct node *node = first; node < end && graph_spend(1); node++)
    if (node->state) object_each_reference(node->address, subtract);
  pending = 0;
  for (struct node *node = first; node < end; node++) {
    if (node->state != STATE_CANDIDATE || !node->references) continue;
    reach((struct edge){node->address});
    node->state = STATE_HELD;
  }
  while (pending && graph_spend(1)) {
    struct node *node = &graph.nodes[pending];
    pending = node->parent;
    object_each_reference(node->address, reach);
  }
  for (struct node *node = first; node < end; node++) {
    node->references = 0;
    node->parent = 0;
    if (node->state == STATE_CANDIDATE) node->state = STATE_GARBAGE;
  }
  return is_all;
}

/* An engine's object may own a reference to its wrapper, which then goes with the last other one.
 */
static int32_t references_needed(const struct node *node) {
  if (node->kind >= NODE_NATIVE) return (int32_t)native_class_of(node)->references(node->address);
  uintptr_t wrapped = object_unwrap(node->address).to;
  return references_to(node->address) -
         (wrapped && type_of(node->address)->engine->holds_wrapper(wrapped));
}

static void count_block(uintptr_t address, enum node_kind kind) {
  struct block block = block_of(address, kind);
  struct node *owned = block.site ? graph_add(block.key) : NULL;
  if (!owned) return;
  owned->kind = NODE_OWNED;
  visit_block(block, current);
}

/* A node joins the garbage when the garbage has all its references. Those that wait for their turn
 * are listed through `references`, which they need no more. */
static void release(struct edge edge) {
  if (edge.kind == NODE_MEMORY) {
    /* A member may point at an object that others share. */
    if (!edge.is_shared && !graph_find(edge.to)) count_block(edge.to, NODE_MEMORY);
    return;
  }
  struct node *node = graph_add(edge.to);
  if (node) node->kind = edge.kind;
  if (!node) node = &graph.nodes[graph_find(edge.to)];
  if (node == graph.nodes) return;
  if (node->state == STATE_GARBAGE) {
    if (!node->parent) node->parent = current;
    return;
  }
  if (node->state == STATE_ALIVE || ++node->references != references_needed(node)) return;
  node->state = STATE_GARBAGE;
  node->parent = current;
  node->references = (int32_t)pending;
  pending = graph_id(node);
}

void garbage_each_block(uint32_t first, void (*visit)(struct block block, uint32_t holder)) {
  visit_block = visit;
  pending = 0;
  for (uint32_t id = first; id < graph.count; id++) {
    if (graph.nodes[id].state != STATE_GARBAGE) continue;
    graph.nodes[id].references = (int32_t)pending;
    pending = id;
  }
  while (pending && graph_spend(8)) {
    const struct node *node = &graph.nodes[current = pending];
    pending = (uint32_t)node->references;
    count_block(node->address, node->kind);
    if (node->kind == NODE_OBJECT) {
      object_each_reference(node->address, release);
      object_each_native(node->address, release);
    } else {
      native_class_of(node)->each_edge(node->address, release);
    }
  }
}

static struct node *wanted;

static void take_label(struct edge edge) {
  if (edge.to != wanted->address || wanted->label != LABEL_OTHER) return;
  wanted->label = edge.label;
  wanted->name = edge.name;
}

static bool is_dict_of_parent(const struct node *node) {
  const struct node *parent = &graph.nodes[node->parent];
  return node->parent && parent->kind == NODE_OBJECT &&
         object_dict(parent->address) == node->address;
}

/* Every garbage node has a parent, so going up ends in a cycle. Brent's method finds it. */
static uint32_t find_cycle(uint32_t id) {
  uint32_t mark = 0;
  for (size_t hops = 1; id && id != mark; hops++) {
    if (!(hops & (hops - 1))) mark = id;
    id = graph.nodes[id].parent;
  }
  return id;
}

void garbage_describe_cycle(uint32_t holder, char *text) {
  enum { MAX_NODES = 64 };
  uint32_t ring[MAX_NODES], start = find_cycle(holder);
  size_t count = 0, shown = 0, first = 0;
  *text = 0;
  if (!start) return;
  for (uint32_t id = start; !count || (id != start && count < MAX_NODES);
       id = graph.nodes[id].parent)
    ring[count++] = id;
  bool is_whole = graph.nodes[ring[count - 1]].parent == start;
  /* It starts at the object nearest to the memory, if that is one of a class. */
  while (is_whole && first + 1 < count &&
         !(type_of(graph.nodes[ring[first]].address)->slots->flags & TYPE_IN_HEAP))
    first++;
  if (!is_whole) first = count - 1;
  char *end = text;
  for (size_t i = 0; i < count - !is_whole; i++) {
    const struct node *node = &graph.nodes[ring[(first + count - i) % count]];
    bool holds_variables = is_dict_of_parent(node);
    if (!holds_variables) {
      if (shown++ == MAX_LINKS_SHOWN) is_whole = false;
      if (shown > MAX_LINKS_SHOWN) break;
      end = chain_put_type(stpcpy(end, shown > 1 ? " -> " : ""), node->address);
    }
    wanted = &graph.nodes[ring[(first + 2 * count - i - 1) % count]];
    wanted->label = LABEL_OTHER;
    object_each_named(node->address, holds_variables, take_label);
    if (wanted->label == LABEL_KEY) wanted->label = LABEL_ITEM;
    if (wanted->label != LABEL_OTHER) end = chain_put_step(end, wanted);
  }
  stpcpy(end, is_whole ? "" : " -> ...");
}
