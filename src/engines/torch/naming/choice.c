/* Decides in which calls of a model the operators are followed.
 *
 * PyTorch takes a slower path through every operator while any callback listens, which is most of
 * what watching token generation costs. So when the budget is used up, the callback is switched
 * off for a pass that builds no graph. Layers and the user's ranges are still seen, and stack.c
 * finds the operators of large blocks.
 *
 * The switch is one for all threads. It is off only while all open passes can do without it. It
 * stays off for a pause after such a pass, in which the next token is chosen, unless a graph awaits
 * its backward pass. A large block ends a pause that has lasted as long as the pass did. */
#include "base/sys.h"
#include "engines/cpython/api/calls.h"
#include "engines/torch/watch/torch.h"
#include "features/dry_run/record.h"
#include "features/roles/record.h"
#include "guest/budget.h"
#include "record/ledger/state.h"
#include "record/threads/guard.h"

/* What one event adds to a run. Most of it lies inside PyTorch, where it cannot be timed. */
enum { EVENT_COST_NS = 400 };
/* It pays for a quarter of a million events. */
static const enum urgency HEAD_START = URGENCY_NEEDED / 2;

THREAD_LOCAL struct torch_pass torch_pass;

static void *builds_graphs, *list_operators;
static bool must_name_all;
/* Naming every pass is beyond the budget, so a pass that is named only keeps the sample fresh. */
static bool is_sampling;
static int64_t last_cost_ns;
static bool has_graph; /* a pass may have built one since the last backward pass */

static struct lock lock;
static struct state {
  uint32_t generation;
  uint32_t unnamed, needing; /* open passes, forward or backward */
} state;
static bool is_off;
static int64_t pause_end_ns; /* 0 outside a pause */

/* watch_naming(is_grad_enabled, list_operators) */
void *torch_watch_naming(void *self, void *arguments) {
  (void)self;
  if (!(list_operators = python_api.PyTuple_GetItem(arguments, 1))) return NULL;
  builds_graphs = python_api.PyTuple_GetItem(arguments, 0);
  python_api.Py_IncRef(arguments);
  return python_api.Py_BuildValue("");
}

void torch_name_all(void) { STORE(must_name_all, true); }

/* A forked child has only the pass of the thread that forked, and gives that up too. */
static void count_passes(int unnamed, int needing, int64_t pause_until_ns) {
  lock_take(&lock);
  if (state.generation != lock_generation()) state = (struct state){lock_generation()};
  state.unnamed = (uint32_t)GREATER((int)state.unnamed + unnamed, 0);
  state.needing = (uint32_t)GREATER((int)state.needing + needing, 0);
  STORE(pause_end_ns, state.needing ? 0 : pause_until_ns);
  bool goes_without = state.unnamed || pause_end_ns, wanted = goes_without && !state.needing;
  if (goes_without) torch_find_unnamed(true);
  if (wanted != is_off) torch_switch_operators(!wanted);
  is_off = wanted;
  if (!goes_without) torch_find_unnamed(false);
  lock_release(&lock);
}

void torch_need_names(bool needs) {
  STORE(has_graph, false);
  count_passes(0, needs ? 1 : -1, 0);
}

void torch_shorten_pause(void) {
  int64_t end_ns = LOAD(pause_end_ns);
  if (end_ns)
    __atomic_compare_exchange_n(&pause_end_ns, &end_ns, 1, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

void torch_end_pause(void) {
  if (LOAD(pause_end_ns)) count_passes(0, 0, 0);
}

/* The log of lifetimes, a measured block and a dry run rest on each operator. */
static bool are_names_needed(void) {
  return lifetimes_are_watched() || LOAD(recorder.tells_counts) || roles_backward_is_open() ||
         dry_run_settings();
}

void torch_see_unnamed_block(void) {
  torch_switch_reads(); /* the block may have made the log of lifetimes want them */
  int64_t end_ns = LOAD(pause_end_ns);
  if (end_ns && (are_names_needed() || sys_clock_ns(CLOCK_MONOTONIC) > end_ns)) torch_end_pause();
}

static bool learn_operators(void) {
  static enum { UNTRIED, FAILED, KNOWN } outcome;
  if (LIKELY(ACQUIRE(outcome) == KNOWN)) return true;
  __typeof__(outcome) untried = UNTRIED;
  if (!__atomic_compare_exchange_n(&outcome, &untried, FAILED, false, __ATOMIC_RELAXED,
                                   __ATOMIC_RELAXED))
    return false;
  bool before = guard_begin_own_calls();
  void *list = python_call_unseen(list_operators, "()");
  bool is_known = list && torch_learn_operators(python_api.PyBytes_AsString(list));
  python_api.Py_DecRef(list);
  guard_end_own_calls(before);
  if (is_known) PUBLISH(outcome, KNOWN);
  return is_known;
}

static bool is_inference(void) {
  void *result = python_call_unseen(builds_graphs, "()");
  bool builds_none = result && !python_api.PyObject_IsTrue(result);
  python_api.Py_DecRef(result);
  return builds_none;
}

bool torch_choose_naming(const void *stack_end) {
  bool is_optional =
      builds_graphs && torch_can_switch_operators() && !LOAD(must_name_all) && is_inference();
  bool names = true;
  if (is_optional) GUARDED(guard) {
      names = are_names_needed() ||
              budget_allows(CHORE_OPERATORS, LOAD(is_sampling) ? URGENCY_ROUTINE : HEAD_START);
    }
  if (!names && !learn_operators()) names = true;
  if (python_api.PyErr_Occurred()) return false;
  if (torch_sees_operators()) GUARDED(guard) budget_count_pass(names);
  torch_pass = (struct torch_pass){stack_end, .is_optional = is_optional, .is_unnamed = !names};
  if (!names) torch_pass.began_ns = sys_clock_ns(CLOCK_MONOTONIC);
  if (!is_optional) STORE(has_graph, true);
  count_passes(!names, names, 0);
  return true;
}

void torch_resume_naming(void) {
  if (!torch_pass.is_unnamed || torch_pass.has_resumed) return;
  torch_pass.has_resumed = true;
  count_passes(0, 1, 0);
}

void torch_end_naming(void) {
  struct torch_pass ended = torch_pass;
  torch_pass = (struct torch_pass){0};
  int64_t now_ns = ended.is_unnamed ? sys_clock_ns(CLOCK_MONOTONIC) : 0;
  int64_t took_ns = now_ns - ended.began_ns;
  bool was_named = !ended.is_unnamed || ended.has_resumed;
  bool pauses = !was_named && !LOAD(has_graph) && !LOAD(must_name_all) && !are_names_needed();
  count_passes(-ended.is_unnamed, -was_named, pauses ? now_ns + took_ns : 0);
  if (ended.is_unnamed) {
    torch_earn_slow_walks();
    STORE(is_sampling, !budget_covers(LOAD(last_cost_ns), took_ns));
  }
  if (!ended.is_optional || !ended.events) return;
  int64_t cost_ns = (int64_t)ended.events * EVENT_COST_NS;
  if (!ended.is_unnamed) STORE(last_cost_ns, cost_ns);
  GUARDED(guard) budget_charge(CHORE_OPERATORS, cost_ns);
}
