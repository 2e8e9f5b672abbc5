/* The search runs in rounds, and ends after the first that explains the growth:
 *
 *   the user's locals and globals; those of libraries; the large structures that either has left;
 *   objects that no variable leads to; and last native blocks, where every pointer is a guess. */
#include "engines/cpython/keepers/search.h"

#include "engines/cpython/keepers/garbage.h"
#include "engines/cpython/keepers/reach.h"
#include "engines/cpython/keepers/suspects.h"
#include "engines/cpython/keepers/walk/native.h"
#include "engines/cpython/keepers/walk/objects.h"
#include "engines/cpython/keepers/walk/roots.h"
#include "engines/cpython/keepers/walk/types.h"

enum { RIVAL_EXTRA_NODES = 20000, STACK_SLOTS = 16 };

/* A long way from one of the user's variables may lead to what a library has a name for. Naming all
 * that was imported is slow, so it waits until a search has given such a chain. */
static bool names_first;
static bool wants_users;

/* Every function leads to its module, so all modules get their own names first. */
static void hold_module(uintptr_t module, uintptr_t globals, const void *name, bool is_users) {
  (void)is_users;
  reach_hold(globals, LABEL_MODULE, name);
  if (module) reach_hold(module, LABEL_MODULE, name);
}

static void open_module(uintptr_t module, uintptr_t globals, const void *name, bool is_users) {
  (void)name;
  uint32_t id = is_users == wants_users ? graph_find(globals) : 0;
  if (!id) return;
  reach_from(id);
  object_each_named(globals, true, reach_follow);
  if (module) object_each_named(module, false, reach_follow);
}

static void open_frame(uintptr_t frame, const void *function, bool is_users) {
  uint32_t id = is_users == wants_users ? reach_hold(frame | KEY_FRAME, LABEL_FRAME, function) : 0;
  if (!id) return;
  reach_from(id);
  frame_each_local(frame, LABEL_LOCAL, reach_follow);
}

/* A global says more than the parameter that it was passed to. */
static void open_variables(bool of_users) {
  wants_users = of_users;
  roots_each(&(struct root_visitor){.module = open_module});
  roots_each(&(struct root_visitor){.frame = open_frame});
}

/* A library's locals give no names: they come and go, and mean nothing to the user. */
static void open_libraries_globals(void) {
  wants_users = false;
  roots_each(&(struct root_visitor){.module = open_module});
}

static void open_plain_names(void) {
  open_variables(true);
  open_libraries_globals();
}

static void on_garbage(struct block block, uint32_t holder) {
  (void)holder;
  suspects_count_garbage(block.site, block.weight);
}

static bool has_unlisted_dict;

/* The collector need not list a dict that holds no containers, and only its frame's stack refers to
 * one that is being built. A slot there may be stale, so the dict is not read. */
static void look_for_unlisted_dict(uintptr_t frame, const void *function, bool is_users) {
  (void)function, (void)is_users;
  uintptr_t slots[STACK_SLOTS], globals = word_at(frame + python_layout.frame_globals);
  native_read(frame_stack(frame), slots, sizeof slots);
  for (const uintptr_t *slot = slots; slot < slots + STACK_SLOTS; slot++)
    has_unlisted_dict |=
        *slot && !graph_find(*slot) &&
        native_read_word(*slot + python_layout.object_type) == type_of(globals)->address &&
        native_read_word(*slot) == 1; /* its count of references */
}

/* Returns whether it saw every object. */
static bool search_unnamed(void) {
  uint32_t first = graph.count;
  bool is_all = garbage_classify(GRAPH_MAX_NODES);
  if (graph.is_cut_short) return false;
  reach_from(0);
  for (uint32_t id = first, end = graph.count; id < end; id++) {
    if (graph.nodes[id].state != STATE_HELD) continue;
    graph.nodes[id].state = STATE_REACHABLE;
    reach_follow((struct edge){graph.nodes[id].address, NODE_OBJECT, LABEL_UNNAMED});
  }
  reach_likely();
  reach_rest();
  garbage_each_block(first, on_garbage);
  has_unlisted_dict = false;
  if (!suspects_are_explained())
    roots_each(&(struct root_visitor){.frame = look_for_unlisted_dict});
  return is_all && !has_unlisted_dict;
}

/* Nothing is reached through `barred`. */
static void search_users_variables(uintptr_t barred) {
  reach_begin();
  suspects_forget_reached();
  if (barred) reach_hold(barred, LABEL_NONE, NULL);
  roots_each(&(struct root_visitor){.module = hold_module});
  if (names_first) reach_name_first(open_plain_names);
  open_variables(true);
  reach_likely();
}

static void search_other_variables(void) {
  if (suspects_are_explained()) return;
  if (!names_first) reach_name_first(open_libraries_globals);
  open_variables(false);
  reach_likely();
  reach_rest();
}

static enum coverage search_beyond_variables(void) {
  if (suspects_are_explained()) return SAW_SOME;
  bool saw_unnamed = garbage_can_be_found() && search_unnamed();
  if (suspects_are_explained()) return SAW_SOME;
  reach_by_guessing(false);
  if (graph.is_cut_short || native_was_blind()) return SAW_SOME;
  return saw_unnamed ? SAW_ALL : SAW_VARIABLES;
}

/* Each time that chains are found, a suspect keeps the better of the old and the new. */
static void search(bool at_exit) {
  search_users_variables(0);
  if (!names_first) suspects_find_chains();
  if (!names_first && suspects_have_long_ways()) {
    names_first = true;
    graph_clear(GRAPH_MAX_NODES);
    search_users_variables(0);
  }
  /* Where exact ways lead to a part of a leak, its native rest is likely to lie close by. */
  if (!suspects_are_explained()) reach_by_guessing(true);
  search_other_variables();
  enum coverage coverage = at_exit ? SAW_SOME : search_beyond_variables();
  suspects_find_chains();
  suspects_judge(coverage, at_exit);
  names_first |= suspects_have_long_ways();

  /* A window of the latest items may hide the list of them all, so a container that leaves blocks
   * over is barred, and the search runs again. */
  uintptr_t barred = suspects_find_rival();
  if (!barred) return;
  graph_clear(graph.count + RIVAL_EXTRA_NODES);
  search_users_variables(barred);
  search_other_variables();
  suspects_find_chains();
}

void search_for_keepers(bool at_exit) {
  if (!suspects_open()) return;
  int64_t time_ns = suspects_time_deserved();
  if (time_ns) {
    graph_shorten(time_ns);
    search(at_exit);
  }
  suspects_close(at_exit);
}
