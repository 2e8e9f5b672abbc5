/* Sees calls of PyTorch's modules, and the making of optimizers. _memspy_for_torch.py
 * chooses the functions to divert, and names each module once. After that a call runs no Python
 * code of memspy's. */
#include "engines/cpython/api/calls.h"
#include "engines/torch/watch/torch.h"
#include "facts/facts.h"
#include "record/threads/guard.h"

/* A dictionary from a module's id to a tuple, and the function that adds to it. */
static void *known_layers, *learn;
enum { LAYER_NAME, LAYER_ENDS_STEP, LAYER_TAG /* from memspy.op, or empty */, LAYER_IS_LOOSE };

/* It changes whenever an entry of known_layers is replaced or removed. */
HOT_DATA static uint64_t layers_stamp = 1;

HOT_DATA static python_entry *real_call;
static python_entry *real_add_group;
static THREAD_LOCAL uint32_t open_layers;

/* Returns a new reference, or NULL. Only an exception that is for the program is left set. */
static void *find_layer(void *module) {
  void *id = python_api.PyLong_FromVoidPtr(module);
  void *layer = id ? python_api.PyObject_GetItem(known_layers, id) : NULL;
  python_api.Py_DecRef(id);
  if (LIKELY(layer)) return layer;
  python_api.PyErr_Clear();
  return python_call_unseen(learn, "(Oi)", module, open_layers > 0);
}

static bool has(void *layer, int flag) {
  return python_api.PyObject_IsTrue(python_api.PyTuple_GetItem(layer, flag));
}

/* The values of keywords follow the other arguments. */
static size_t count_all(size_t count, void *keywords) {
  return python_argument_count(count) + (keywords ? (size_t)python_api.PyTuple_Size(keywords) : 0);
}

/* Not inlined, so that a known layer's call takes little stack. */
__attribute__((noinline)) static void *call_any_layer(void *function, void *const *arguments,
                                                      size_t count, void *keywords) {
  uint64_t stamp = ACQUIRE(layers_stamp);
  void *layer = python_argument_count(count) ? find_layer(arguments[0]) : NULL;
  if (UNLIKELY(!layer))
    return python_api.PyErr_Occurred() ? NULL : real_call(function, arguments, count, keywords);

  uintptr_t key = (uintptr_t)arguments[0];
  const char *name = python_api.PyBytes_AsString(python_api.PyTuple_GetItem(layer, LAYER_NAME));
  const char *tag = python_api.PyBytes_AsString(python_api.PyTuple_GetItem(layer, LAYER_TAG));
  bool outermost = false, is_tagged = *tag, is_model = has(layer, LAYER_ENDS_STEP);
  /* A module that no model owns would hide the layer that has called it. */
  bool is_loose = has(layer, LAYER_IS_LOOSE), is_guest = open_layers && is_loose;
  bool begins_pass = !open_layers;
  if (begins_pass && !torch_prepare_pass(arguments, count_all(count, keywords), is_model)) {
    python_api.Py_DecRef(layer);
    return NULL;
  }
  GUARDED(guard) {
    if (is_tagged) facts_begin_tag(guard.thread, TAG_USER, 0, tag, key + 1);
    if (is_guest) facts_begin_tag(guard.thread, TAG_USER, 0, name, key);
    if (!is_guest) outermost = facts_begin_layer(guard.thread, name, key);
    if (!is_tagged && is_loose == is_guest) facts_remember_layer(guard.thread, key, stamp);
    if (outermost) torch_begin_forward(arguments[0]);
  }
  if (outermost) torch_forget_sequence();
  if (outermost) torch_switch_reads();
  bool ends_step = outermost && is_model;
  python_api.Py_DecRef(layer);

  /* The log of lifetimes has seen the inputs by now, and may want this pass. */
  bool may_call = !begins_pass || torch_choose_naming(__builtin_frame_address(0));
  if (UNLIKELY(lifetimes_are_watched() && torch_pass.is_unnamed)) torch_resume_naming();
  open_layers++;
  void *result = may_call ? real_call(function, arguments, count, keywords) : NULL;
  open_layers--;
  if (begins_pass && may_call) torch_end_naming();
  if (outermost) result = torch_label_result(result);
  GUARDED(guard) {
    if (is_guest) facts_end_tag(guard.thread, key);
    if (!is_guest) facts_end_layer(guard.thread, key, outermost);
    if (is_tagged) facts_end_tag(guard.thread, key + 1);
    if (ends_step) torch_model_ended();
  }
  return result;
}

/* Nearly all calls are of a plain layer inside another, in the same order as in the last pass. */
HOT static void *call_layer(void *function, void *const *arguments, size_t count, void *keywords) {
  uintptr_t key = python_argument_count(count) ? (uintptr_t)arguments[0] : 0;
  bool is_known = false;
  if (key && open_layers)
    GUARDED(guard) is_known = facts_try_known_layer(guard.thread, key, ACQUIRE(layers_stamp));
  if (UNLIKELY(!is_known)) return call_any_layer(function, arguments, count, keywords);
  if (UNLIKELY(lifetimes_are_watched() && torch_pass.is_unnamed)) torch_resume_naming();
  open_layers++;
  void *result = real_call(function, arguments, count, keywords);
  open_layers--;
  GUARDED(guard) facts_end_known_layer(guard.thread, key);
  return result;
}

/* layers_changed(...) ignores its arguments, so that it can be a weak reference's callback. */
void *torch_layers_changed(void *self, void *arguments) {
  (void)self, (void)arguments;
  SHARED_ADD(layers_stamp, 1);
  return python_api.Py_BuildValue("");
}

static void *add_group(void *function, void *const *arguments, size_t count, void *keywords) {
  GUARDED(guard) torch_optimizer_exists();
  if (python_argument_count(count) && !torch_notice_optimizer(arguments[0])) return NULL;
  return real_add_group(function, arguments, count, keywords);
}

/* watch_layers(function, known_layers, learn) */
void *torch_watch_layers(void *self, void *arguments) {
  (void)self;
  if (!(learn = python_api.PyTuple_GetItem(arguments, 2))) return NULL;
  known_layers = python_api.PyTuple_GetItem(arguments, 1);
  python_api.Py_IncRef(arguments); /* modules may be called until the interpreter's very end */
  return python_api.Py_BuildValue(
      "i", python_divert(python_api.PyTuple_GetItem(arguments, 0), call_layer, &real_call));
}

void *torch_watch_optimizers(void *self, void *function) {
  (void)self;
  return python_api.Py_BuildValue("i", python_divert(function, add_group, &real_add_group));
}
