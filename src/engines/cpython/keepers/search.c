/* The search is breadth first, so a block goes to its shortest chain. It runs in rounds, and ends
 * after the first that explains the growth:
 *
 *   the user's locals and globals; those of libraries; objects that no variable leads to;
 *   and last the native blocks behind extensions' objects, where every pointer is a guess. */
#include "engines/cpython/keepers/search.h"

#include "engines/cpython/keepers/garbage.h"
#include "engines/cpython/keepers/suspects.h"
#include "engines/cpython/keepers/walk/native.h"
#include "engines/cpython/keepers/walk/objects.h"
#include "engines/cpython/keepers/walk/roots.h"
#include "engines/cpython/keepers/walk/types.h"
#include "features/keepers/format.h"

enum { MAX_GUESSED_HOPS = 10, RIVAL_EXTRA_NODES = 20000 };

static uint32_t current, next_to_expand;
static bool wants_users, is_guessing;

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
  suspects_count_reached(suspect, node, is_guessing);
}

/* A linked list shows its link once. */
static bool has_ended(const struct node *last, struct edge edge) {
  return last->steps == KEEPER_MAX_STEPS || last->label == LABEL_LAST ||
         (last->steps > 2 && last->label == edge.label && last->name == edge.name &&
          (edge.label == LABEL_ATTRIBUTE || edge.label == LABEL_MEMBER));
}

static void attach(struct node *node, struct edge edge) {
  const struct node *last = &graph.nodes[last_shown(current)];
  if (edge.label > LABEL_VARIABLES && has_ended(last, edge)) edge.label = LABEL_NONE;
  node->kind = edge.kind;
  node->label = edge.label;
  node->name = edge.name;
  node->parent = graph_id(last);
  node->steps = last->steps + is_shown(node);
  node->hops = edge.kind == NODE_MEMORY ? graph.nodes[current].hops + 1 : 0;
  node->state = STATE_ALIVE;
}

/* Atoms and blocks get a node only if they matter, which spares most of the room. */
static void follow(struct edge edge) {
  uint32_t known = graph_find(edge.to);
  if (known && (graph.nodes[known].state != STATE_REACHABLE || edge.kind != NODE_OBJECT)) return;
  struct block block = block_of(edge.to, edge.kind);
  struct suspect *suspect = suspects_find(block.site);
  bool is_leaf = edge.kind == NODE_MEMORY
                     ? !is_guessing || !block.key || graph.nodes[current].hops == MAX_GUESSED_HOPS
                     : edge.kind == NODE_OBJECT && type_of(edge.to)->shape == SHAPE_ATOM;
  graph_spend(2);
  if (edge.kind == NODE_MEMORY && suspect) claim(block, suspect, current);
  if (is_leaf && (edge.kind == NODE_MEMORY || !suspect)) return;
  /* A block may turn out to be an object, so it does not take that address. A node that
   * garbage_classify added has to be met again, in its turn. */
  if (edge.kind == NODE_MEMORY) edge.to |= KEY_GUESSED;
  struct node *node = known ? graph_renew(known) : graph_add(edge.to);
  if (!node) return;
  attach(node, edge);
  if (edge.kind != NODE_MEMORY && suspect) claim(block, suspect, graph_id(node));
}

static void expand(uint32_t id) {
  const struct node *node = &graph.nodes[current = id];
  if (node->kind == NODE_OBJECT) {
    object_each_named(node->address, node->label == LABEL_VARIABLES, follow);
    object_each_native(node->address, follow);
  } else if (node->kind == NODE_MEMORY) {
    native_each_word(node->address & ~(uintptr_t)KEY_GUESSED, follow);
  } else if (node->kind >= NODE_NATIVE) {
    native_class_of(node)->each_edge(node->address, follow);
  }
}

static bool is_code(const struct node *node) {
  enum shape shape = node->kind == NODE_OBJECT ? type_of(node->address)->shape : SHAPE_OTHER;
  return shape == SHAPE_CLASS || shape == SHAPE_FUNCTION;
}

static void expand_rest(bool with_code) {
  while (next_to_expand < graph.count && graph_spend(4)) {
    uint32_t id = next_to_expand++;
    if (graph.nodes[id].state == STATE_ALIVE && (with_code || !is_code(&graph.nodes[id])))
      expand(id);
  }
}

/* Classes and functions lead to all that was imported, so they wait until the data has failed. */
static void expand_all(void) {
  uint32_t first = next_to_expand;
  expand_rest(false);
  if (suspects_are_explained()) return;
  for (uint32_t id = first, end = graph.count; id < end && graph_spend(1); id++)
    if (graph.nodes[id].state == STATE_ALIVE && is_code(&graph.nodes[id])) expand(id);
  expand_rest(true);
}

static struct node *hold(uintptr_t address, enum label label, const void *name) {
  struct node *node = graph_add(address);
  if (node) attach(node, (struct edge){address, NODE_HELD, label, name});
  return node;
}

/* Every function leads to its module, so all modules get their own names first. */
static void hold_module(uintptr_t module, uintptr_t globals, const void *name, bool is_users) {
  (void)is_users;
  current = 0;
  hold(globals, LABEL_MODULE, name);
  if (module) hold(module, LABEL_MODULE, name);
}

static void open_module(uintptr_t module, uintptr_t globals, const void *name, bool is_users) {
  (void)name;
  if (is_users != wants_users || !(current = graph_find(globals))) return;
  object_each_named(globals, true, follow);
  if (module) object_each_named(module, false, follow);
}

static void open_frame(uintptr_t frame, const void *function, bool is_users) {
  current = 0;
  const struct node *node =
      is_users == wants_users ? hold(frame | KEY_FRAME, LABEL_FRAME, function) : NULL;
  if (!node) return;
  current = graph_id(node);
  frame_each_local(frame, LABEL_LOCAL, follow);
}

static void search_variables(bool of_users) {
  wants_users = of_users;
  /* A global says more than the parameter that it was passed to. */
  roots_each(&(struct root_visitor){.module = open_module});
  roots_each(&(struct root_visitor){.frame = open_frame});
  expand_all();
}

static void on_garbage(struct block block, uint32_t holder) {
  (void)holder;
  suspects_count_garbage(block.site, block.weight);
}

/* Returns whether it saw every object. */
static bool search_unnamed(void) {
  uint32_t first = graph.count;
  bool is_all = garbage_classify(GRAPH_MAX_NODES);
  uint32_t end = next_to_expand = graph.count;
  if (graph.is_cut_short) return false;
  for (uint32_t id = first; id < end; id++) {
    if (graph.nodes[id].state != STATE_HELD) continue;
    graph.nodes[id].state = STATE_REACHABLE;
    current = 0;
    follow((struct edge){graph.nodes[id].address, NODE_OBJECT, LABEL_UNNAMED});
  }
  expand_all();
  garbage_each_block(first, on_garbage);
  next_to_expand = graph.count;
  return is_all;
}

static void search_behind_extensions(void) {
  is_guessing = true;
  for (uint32_t id = 1, end = graph.count; id < end && graph_spend(1); id++) {
    const struct node *node = &graph.nodes[current = id];
    if (node->kind != NODE_OBJECT || !node->steps || node->state != STATE_ALIVE) continue;
    const struct type *type = type_of(node->address);
    if (type->is_extension && type->shape == SHAPE_OTHER) object_each_native(node->address, follow);
  }
  expand_all();
  is_guessing = false;
}

/* Nothing is reached through `barred`. A window of the latest items may hide the list of them all,
 * so a container that leaves blocks over is barred, and the search runs again. */
static enum coverage search(uintptr_t barred, bool only_variables) {
  current = 0;
  next_to_expand = 1;
  graph.nodes[0] = (struct node){0};
  suspects_forget_reached();
  if (barred) hold(barred, LABEL_NONE, NULL);
  roots_each(&(struct root_visitor){.module = hold_module});
  search_variables(true);
  if (!suspects_are_explained()) search_variables(false);
  if (only_variables || suspects_are_explained()) return SAW_SOME;
  bool saw_unnamed = garbage_can_be_found() && search_unnamed();
  if (suspects_are_explained()) return SAW_SOME;
  enum coverage coverage = graph.is_cut_short ? SAW_SOME : saw_unnamed ? SAW_ALL : SAW_VARIABLES;
  search_behind_extensions();
  return coverage;
}

void search_for_keepers(bool at_exit) {
  if (!suspects_open()) return;
  int64_t time_ns = suspects_time_deserved();
  if (time_ns) {
    graph_shorten(time_ns);
    enum coverage coverage = search(0, at_exit);
    suspects_find_chains();
    suspects_judge(coverage, at_exit);
    uintptr_t rival = suspects_find_rival();
    if (rival) {
      graph_clear(graph.count + RIVAL_EXTRA_NODES);
      search(rival, true);
      suspects_find_chains();
    }
  }
  suspects_close(at_exit);
}
