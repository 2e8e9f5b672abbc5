/* A short walk, breadth first, from the user's own variables to the blocks in the log of lifetimes.
 * A NumPy array on the way gives its block a shape. */
#include "engines/cpython/keepers/variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engines/cpython/keepers/chains.h"
#include "engines/cpython/keepers/walk/native.h"
#include "engines/cpython/keepers/walk/objects.h"
#include "engines/cpython/keepers/walk/roots.h"
#include "engines/cpython/keepers/walk/types.h"
#include "features/lifetimes/record.h"
#include "record/threads/guard.h"

enum { MAX_NODES = 30000, MAX_STEPS = 6, MAX_SHOWN_STEPS = 4 };

static uint32_t current;
static bool wants_users;

static void describe_array(uintptr_t object) {
  static const char kinds[] = "fiucbO";
  static const char *const names[] = {"float", "int", "uint", "complex", "bool", "object"};
  const struct array *array = (const void *)(object + object_head_bytes());
  const struct array_element *element = (const void *)(array->element + object_head_bytes());
  if (array->axes < 1 || array->axes > LIFE_MAX_RANK) return;
  struct life_view view = {array->data, {(uint32_t)array->axes}};
  int64_t item_bytes = INT32_MAX, count = 1;
  for (int axis = 0; axis < array->axes; axis++) {
    if (array->lengths[axis] > UINT32_MAX) return;
    view.shape.sizes[axis] = (uint32_t)array->lengths[axis];
    count *= array->lengths[axis];
    if (array->lengths[axis] > 1) item_bytes = LESSER(item_bytes, llabs(array->strides[axis]));
  }
  if (__builtin_mul_overflow(count, item_bytes, &view.bytes) || view.bytes < LIFE_MIN_BYTES) return;
  char dtype[32];
  const char *kind = element->kind ? strchr(kinds, element->kind) : NULL;
  if (kind) {
    view.dtype = names[kind - kinds];
    (void)snprintf(dtype, sizeof dtype, "%s%lld", view.dtype, 8 * (long long)item_bytes);
    if (*kind != 'b' && *kind != 'O') view.dtype = dtype;
  }
  GUARDED(guard) lifetimes_describe(&view, NULL, 0);
}

/* "self.outputs": the variable, and the attributes up to the first container. Returns whether that
 * is the whole way. */
static bool put_variable(char *text, const struct node *holder) {
  const struct node *way[MAX_STEPS + 1];
  size_t count = 0;
  for (const struct node *at = holder; at->parent && count <= MAX_STEPS;
       at = &graph.nodes[at->parent])
    if (at->label > LABEL_VARIABLES) way[count++] = at;
  for (size_t shown = 0; count && shown < MAX_SHOWN_STEPS; shown++, count--) {
    const struct node *step = way[count - 1];
    if (step->label != LABEL_LOCAL && step->label != LABEL_ATTRIBUTE) break;
    text = chain_put_step(text, step);
  }
  return !count;
}

/* The way to a tensor's block leads through its storage. 0 if it is not known. */
static int64_t kept_bytes(const struct node *holder) {
  const struct node *view = &graph.nodes[holder->parent];
  if (view->kind < NODE_NATIVE || !native_class_of(view)->viewed_bytes) return 0;
  return native_class_of(view)->viewed_bytes(view->address);
}

static void name_block(uintptr_t address) {
  bool is_wanted = false;
  GUARDED(guard) is_wanted = wants_users && lifetimes_wants_variable(address);
  if (!is_wanted) return;
  char text[MAX_SHOWN_STEPS * STEP_BYTES + 1] = "";
  bool is_itself = put_variable(text, &graph.nodes[current]);
  const char *variable = text + (*text == '.'); /* a global is an attribute of its module */
  if (*variable && *variable != '*') GUARDED(guard)
  lifetimes_set_variable(address, variable, is_itself, kept_bytes(&graph.nodes[current]));
}

static bool leads_to_data(struct edge edge) {
  if (edge.kind != NODE_OBJECT) return edge.label != LABEL_LAST; /* that one is a graph */
  enum shape shape = type_of(edge.to)->shape;
  return shape != SHAPE_ATOM && shape != SHAPE_CLASS && shape != SHAPE_FUNCTION &&
         shape != SHAPE_MODULE && shape != SHAPE_FRAME;
}

static void follow(struct edge edge) {
  if (!graph_spend(2)) return;
  if (edge.kind == NODE_MEMORY) {
    if (!edge.is_shared) name_block(edge.to);
    return;
  }
  size_t steps = graph.nodes[current].steps + (edge.label > LABEL_VARIABLES);
  struct node *node = steps <= MAX_STEPS && leads_to_data(edge) ? graph_add(edge.to) : NULL;
  if (!node) return;
  *node = (struct node){edge.to,           .name = edge.name,
                        .parent = current, .steps = (uint8_t)steps,
                        .kind = edge.kind, .label = edge.label};
  if (edge.kind == NODE_OBJECT && type_of(edge.to)->shape == SHAPE_ARRAY) describe_array(edge.to);
}

static bool open_root(uintptr_t key, enum label label, const void *name) {
  struct node *node = graph_add(key);
  if (!node) return false;
  *node = (struct node){key, .name = name, .kind = NODE_HELD, .label = label};
  current = graph_id(node);
  return true;
}

static void open_module(uintptr_t module, uintptr_t globals, const void *name, bool is_users) {
  (void)module;
  if (is_users && open_root(globals, LABEL_MODULE, name)) object_each_named(globals, true, follow);
}

static void open_frame(uintptr_t frame, const void *function, bool is_users) {
  if (is_users == wants_users && open_root(frame | KEY_FRAME, LABEL_FRAME, function))
    frame_each_local(frame, LABEL_LOCAL, follow);
}

void name_large_blocks(bool at_exit) {
  (void)at_exit;
  graph_clear(MAX_NODES);
  graph.nodes[0] = (struct node){0};
  wants_users = true;
  roots_each(&(struct root_visitor){.module = open_module});
  roots_each(&(struct root_visitor){.frame = open_frame});
  for (current = 1; current < graph.count && graph_spend(4); current++) {
    const struct node *node = &graph.nodes[current];
    if (node->kind == NODE_OBJECT) {
      object_each_named(node->address, node->label == LABEL_VARIABLES, follow);
      object_each_native(node->address, follow);
    } else if (node->kind >= NODE_NATIVE) {
      native_class_of(node)->each_edge(node->address, follow);
    }
  }
  /* An array that a library is still filling is in none of those yet. */
  wants_users = false;
  roots_each(&(struct root_visitor){.frame = open_frame});
}
