/* What is learned as an outermost call of a module begins: whether it is an evaluation, and its
 * inputs. Call these with the GIL, outside a guard. */
#include "base/sys.h"
#include "engines/cpython/api/calls.h"
#include "engines/torch/watch/torch.h"
#include "facts/facts.h"
#include "features/lifetimes/record.h"
#include "features/roles/record.h"
#include "guest/budget.h"
#include "record/threads/guard.h"

enum { MAX_ARGUMENTS = 12, INPUT_DEPTH = 2, MAX_PARTS = 16, TRAINED_SLOTS = 1021 };

static void *see_inputs, *has_stepped, *truth, *tensor_class;
static bool has_strays, awaits_step;
/* Modules that have been called in training mode. One that is forgotten is soon seen again. */
static const void *trained_modules[TRAINED_SLOTS];

static THREAD_LOCAL struct inputs {
  struct life_shape shapes[STEP_INPUTS];
  uint32_t count;
  bool are_all_seen, need_gradients;
} inputs;

/* watch_passes(see_inputs, has_stepped, True, the class of all tensors) */
void *torch_watch_passes(void *self, void *arguments) {
  (void)self;
  if (!(tensor_class = python_api.PyTuple_GetItem(arguments, 3))) return NULL;
  truth = python_api.PyTuple_GetItem(arguments, 2);
  has_stepped = python_api.PyTuple_GetItem(arguments, 1);
  see_inputs = python_api.PyTuple_GetItem(arguments, 0);
  python_api.Py_IncRef(arguments);
  return python_api.Py_BuildValue("");
}

void torch_see_input(const void *tensor, bool needs_gradient) {
  struct life_shape shape = torch_view_of(tensor).shape;
  if (shape.rank && inputs.count < STEP_INPUTS) inputs.shapes[inputs.count++] = shape;
  inputs.need_gradients |= needs_gradient;
}

void torch_strays_exist(void) { STORE(has_strays, true); }

void torch_await_step(bool awaits) { STORE(awaits_step, awaits); }

bool torch_find_unmarked_step(void) {
  if (LIKELY(!LOAD(awaits_step)) || !has_stepped) return true;
  void *result = python_call_unseen(has_stepped, "()");
  STORE(awaits_step, false);
  if (result && python_api.PyObject_IsTrue(result)) GUARDED(guard) torch_optimizer_stepped();
  python_api.Py_DecRef(result);
  return !python_api.PyErr_Occurred();
}

/* A module that has never trained, such as a teacher, runs in evaluation mode within a step. */
static void see_mode(void *module) {
  void *members = python_api.PyObject_GenericGetDict(module, NULL);
  void *mode = members ? python_api.PyDict_GetItemString(members, "training") : NULL;
  if (!members) python_api.PyErr_Clear();
  const void **slot = &trained_modules[(uintptr_t)module % TRAINED_SLOTS];
  if (mode == truth) STORE(*slot, module);
  if (LOAD(*slot) == module) GUARDED(guard) facts_set_evaluating(mode != truth);
  python_api.Py_DecRef(members);
}

bool torch_prepare_pass(void *const *arguments, size_t count, bool is_model) {
  inputs = (struct inputs){0};
  if (!see_inputs || !is_model || roles_backward_is_open()) return true;
  if (!torch_find_unmarked_step()) return false;
  see_mode(arguments[0]);
  bool is_allowed = false;
  GUARDED(guard) is_allowed = budget_allows(CHORE_INPUTS, URGENCY_NEEDED);
  if (!is_allowed) return true;
  /* Reading CPU time would cost as much as this work. */
  int64_t began_ns = sys_clock_ns(CLOCK_MONOTONIC);
  struct python_within search = {tensor_class, python_api.Py_BuildValue("[]"), NULL, MAX_PARTS};
  bool succeeds = search.found;
  for (size_t i = 1; succeeds && i < LESSER(count, MAX_ARGUMENTS); i++)
    succeeds = python_find_within(&search, arguments[i], INPUT_DEPTH);
  /* Only Python can say whether they need gradients, which matters only beside strays. */
  if (succeeds && (LOAD(has_strays) || !torch_see_inputs_quickly(search.found)))
    python_api.Py_DecRef(python_call_unseen(see_inputs, "(O)", search.found));
  python_api.Py_DecRef(search.found);
  if (!succeeds) return python_settle();
  if (python_api.PyErr_Occurred()) return false;
  inputs.are_all_seen = count <= MAX_ARGUMENTS;
  GUARDED(guard) budget_charge(CHORE_INPUTS, sys_clock_ns(CLOCK_MONOTONIC) - began_ns);
  return true;
}

void torch_begin_forward(const void *module) {
  lifetimes_begin_pass((uintptr_t)module, inputs.shapes);
  if (LOAD(has_strays) && inputs.are_all_seen && !inputs.need_gradients && lifetimes_are_watched())
    lifetimes_pass_is_untrained();
}
