/* The walk is breadth first, so a block goes to its shortest chain. Some objects wait, since
 * they could use up the time and the room before a plain variable has had its turn:
 *
 * - Classes and functions, which lead to all that was imported.
 * - The rest of a wide container, such as a data set. Its first items show whether it leads to a
 *   suspect, and so does its own buffer, which grows with it.
 * - The depths of a large tree or linked list that shows no sign of one. */
#include "engines/cpython/keepers/reach.h"

#include "engines/cpython/keepers/garbage.h"
#include "engines/cpython/keepers/suspects.h"
#include "engines/cpython/keepers/walk/native.h"
#include "engines/cpython/keepers/walk/objects.h"
#include "engines/cpython/keepers/walk/types.h"
#include "features/keepers/format.h"

enum {
  MAX_GUESSED_HOPS = 10,
  PATIENCE = 1 << 16, /* objects without a sign of a suspect, several times those of a model */
  /* A container may take half of the spare items, so that a small program is walked in plain order.
   * The other widths are powers of two. */
  SPARE_ITEMS = 1 << 14,
  PROBE_BITS = 4,
  FRUITFUL_BITS = 16, /* one such container leaves most of the room to others */
  WIDENING_BITS = 3,  /* items are taken from the first again, which costs a seventh more */
  WHOLE_BITS = 40,
};

/* Listed through `next`, so a node is in one queue at most. */
struct queue {
  uint32_t first, last;
};

static struct walk {
  struct queue ready, code, wide, deep;
  uint32_t current;
  size_t spare_items, patience;
  bool takes_code, is_naming, is_guessing;
} walk;

static void push(struct queue *queue, uint32_t id) {
  graph.nodes[id].next = 0;
  *(queue->first ? &graph.nodes[queue->last].next : &queue->first) = id;
  queue->last = id;
}

/* 0 if it is empty, or time or room is out. */
static uint32_t pop(struct queue *queue) {
  uint32_t id = graph_spend(4) ? queue->first : 0;
  if (id) queue->first = graph.nodes[id].next;
  return id;
}

static void make_ready(struct queue *queue) {
  for (uint32_t id; (id = pop(queue));) push(&walk.ready, id);
}

void reach_begin(void) {
  walk = (struct walk){.spare_items = SPARE_ITEMS};
  graph.nodes[0] = (struct node){0};
}

void reach_from(uint32_t id) { walk.current = id; }

static bool is_shown(const struct node *node) { return node->label > LABEL_VARIABLES; }

static uint32_t last_shown(uint32_t id) {
  return !id || is_shown(&graph.nodes[id]) ? id : graph.nodes[id].parent;
}

static void claim(struct block block, struct suspect *suspect, uint32_t holder) {
  struct node *node = graph_add(block.key);
  if (!node) return;
  node->kind = NODE_OWNED;
  node->bytes = block.weight;
  node->parent = last_shown(holder);
  suspects_count_reached(suspect, node, walk.is_guessing);
  for (uint32_t id = node->parent; id && !graph.nodes[id].is_fruitful; id = graph.nodes[id].parent)
    graph.nodes[id].is_fruitful = true;
}

/* A linked list shows its link once. */
static bool has_ended(const struct node *last, struct edge edge) {
  return last->steps == KEEPER_MAX_STEPS || last->label == LABEL_LAST ||
         (last->steps > 2 && last->label == edge.label && last->name == edge.name &&
          (edge.label == LABEL_ATTRIBUTE || edge.label == LABEL_MEMBER));
}

static void attach(struct node *node, struct edge edge) {
  const struct node *last = &graph.nodes[last_shown(walk.current)];
  if (edge.label > LABEL_VARIABLES && has_ended(last, edge)) edge.label = LABEL_NONE;
  node->kind = edge.kind;
  node->label = edge.label;
  node->name = edge.name;
  node->parent = graph_id(last);
  node->steps = last->steps + is_shown(node);
  node->state = STATE_NAMED;
}

static void admit(uint32_t id) {
  if (walk.is_naming) return;
  graph.nodes[id].state = STATE_ALIVE;
  push(&walk.ready, id);
}

uint32_t reach_hold(uintptr_t address, enum label label, const void *name) {
  struct node *node = graph_add(address);
  if (!node) return graph_find(address);
  walk.current = 0;
  attach(node, (struct edge){address, NODE_HELD, label, name});
  node->state = STATE_ALIVE;
  return graph_id(node);
}

/* Blocks of one size that lead to each other are a list, which is one hop however long it is. */
static unsigned hops_to(uintptr_t block) {
  const struct node *from = &graph.nodes[walk.current];
  if (from->kind != NODE_MEMORY) return 1;
  uintptr_t previous = from->address & ~(uintptr_t)KEY_GUESSED;
  return from->hops + (block_heap_bytes_from(previous) != block_heap_bytes_from(block));
}

/* A block may turn out to be an object, so its node does not take that address. */
static void follow_to_memory(struct edge edge, struct block block) {
  unsigned hops = walk.is_guessing && block.key ? hops_to(edge.to) : 0;
  struct node *node = hops && hops <= MAX_GUESSED_HOPS ? graph_add(edge.to | KEY_GUESSED) : NULL;
  if (!node) return;
  attach(node, edge);
  node->hops = (uint8_t)hops;
  admit(graph_id(node));
}

/* Atoms and blocks get a node only if they matter, which spares most of the room. */
void reach_follow(struct edge edge) {
  uint32_t known = graph_find(edge.to);
  if (known && edge.kind != NODE_OBJECT) return;
  if (known && graph.nodes[known].state == STATE_NAMED) admit(known);
  if (known && graph.nodes[known].state != STATE_REACHABLE) return;
  struct block block = block_of(edge.to, edge.kind);
  struct suspect *suspect = suspects_find(block.site);
  graph_spend(2);
  if (edge.kind == NODE_MEMORY) {
    if (suspect) claim(block, suspect, walk.current);
    follow_to_memory(edge, block);
    return;
  }
  if (!suspect && edge.kind == NODE_OBJECT && type_of(edge.to)->shape == SHAPE_ATOM) return;
  /* A node that garbage_classify added has no chain yet. */
  struct node *node = known ? &graph.nodes[known] : graph_add(edge.to);
  if (!node) return;
  attach(node, edge);
  admit(graph_id(node));
  if (suspect) claim(block, suspect, graph_id(node));
}

static void expand_object(uint32_t id, unsigned width_bits) {
  struct node *node = &graph.nodes[walk.current = id];
  size_t width = GREATER((size_t)1 << width_bits, walk.spare_items / 2);
  size_t taken =
      object_each_named_up_to(node->address, node->label == LABEL_VARIABLES, width, reach_follow);
  object_each_native(node->address, reach_follow);
  if (taken > 1 << PROBE_BITS) walk.spare_items -= LESSER(taken, walk.spare_items);
  node->width_bits = (uint8_t)width_bits;
  if (taken == width) push(&walk.wide, id);
}

static bool is_code(uintptr_t object) {
  enum shape shape = type_of(object)->shape;
  return shape == SHAPE_CLASS || shape == SHAPE_FUNCTION;
}

/* Small objects are sampled, so most items of a leaking container have no suspect of their own. */
static bool is_promising(uint32_t id) {
  const struct node *node = &graph.nodes[last_shown(id)];
  if (node->is_fruitful) return true;
  for (; node->parent; node = &graph.nodes[node->parent])
    if ((node->label == LABEL_ITEM || node->label == LABEL_KEY || node->label == LABEL_LAST) &&
        graph.nodes[node->parent].is_fruitful)
      return true;
  return false;
}

static bool is_beyond_patience(uint32_t id) {
  if (is_promising(id)) return false;
  if (!walk.patience) return true;
  walk.patience--;
  return false;
}

static void expand_ready(void) {
  while ((walk.current = pop(&walk.ready))) {
    const struct node *node = &graph.nodes[walk.current];
    if (node->kind >= NODE_NATIVE) {
      native_class_of(node)->each_edge(node->address, reach_follow);
    } else if (node->kind == NODE_MEMORY) {
      native_each_word(node->address & ~(uintptr_t)KEY_GUESSED, reach_follow);
    } else if (!walk.takes_code && is_code(node->address)) {
      push(&walk.code, walk.current);
    } else if (!walk.takes_code && is_beyond_patience(walk.current)) {
      push(&walk.deep, walk.current);
    } else {
      expand_object(walk.current, PROBE_BITS);
    }
  }
}

/* Takes more items of the containers that wait, in the order in which they were met. */
static void widen(unsigned width_bits, bool only_promising) {
  expand_ready();
  for (bool has_widened = true; has_widened;) {
    struct queue waiting = walk.wide;
    walk.wide = (struct queue){0};
    has_widened = false;
    for (uint32_t id; (id = pop(&waiting));) {
      if (graph.nodes[id].width_bits >= width_bits || (only_promising && !is_promising(id))) {
        push(&walk.wide, id);
        continue;
      }
      has_widened = true;
      expand_object(id, width_bits);
      expand_ready();
    }
  }
}

/* Even if the growth is explained: a chain needs more than the half that this asks for. */
static void finish_promising(void) {
  for (unsigned bits = FRUITFUL_BITS; bits <= WHOLE_BITS; bits += WIDENING_BITS) widen(bits, true);
}

void reach_likely(void) {
  walk.takes_code = false;
  walk.patience = PATIENCE;
  widen(FRUITFUL_BITS, true);
  if (!suspects_are_explained()) {
    walk.takes_code = true;
    make_ready(&walk.code);
  }
  finish_promising();
}

void reach_rest(void) {
  if (suspects_are_explained()) return;
  make_ready(&walk.deep);
  for (unsigned bits = PROBE_BITS; bits < WHOLE_BITS && !suspects_are_explained();) {
    widen(bits += WIDENING_BITS, false);
    finish_promising();
  }
}

/* Functions are most of what was imported, and seldom keep anything. */
static void name_attribute(struct edge edge) {
  if (type_of(edge.to)->shape != SHAPE_FUNCTION) reach_follow(edge);
}

static void name_attributes(uint32_t id) {
  const struct node *node = &graph.nodes[walk.current = id];
  object_each_named_up_to(node->address, node->label == LABEL_VARIABLES, 0, name_attribute);
}

/* A __dict__ is taken with its object, so that the earlier module gives the name. That is the one
 * that the others have imported. */
void reach_name_first(void (*open)(void)) {
  uint32_t id = graph.count;
  walk.is_naming = true;
  open();
  for (uint32_t end = graph.count; id < end && graph_spend(4); id++) {
    const struct node *node = &graph.nodes[id];
    if (node->kind != NODE_OBJECT || type_of(node->address)->shape == SHAPE_FUNCTION) continue;
    uint32_t first = graph.count;
    name_attributes(id);
    if (first < graph.count && graph.nodes[first].label == LABEL_VARIABLES) name_attributes(first);
  }
  walk.is_naming = false;
}

void reach_by_guessing(bool only_promising) {
  walk.is_guessing = true;
  for (uint32_t id = 1, end = graph.count; id < end && graph_spend(1); id++) {
    const struct node *node = &graph.nodes[walk.current = id];
    if (node->kind == NODE_OBJECT && node->state == STATE_ALIVE &&
        (!only_promising || is_promising(id)) && type_of(node->address)->has_native_blocks)
      object_each_native(node->address, reach_follow);
  }
  expand_ready();
  walk.is_guessing = false;
}
