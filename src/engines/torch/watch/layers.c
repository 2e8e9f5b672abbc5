/* Sees calls of PyTorch's modules, and the making of optimizers. src/python/site/_memspy_layers.py
 * chooses the functions to divert, and names each module once. After that a call runs no Python
 * code of memspy's. */
#include "engines/cpython/interpreter/calls.h"
#include "engines/torch/watch/torch.h"
#include "features/roles/record.h"
#include "loader/symbols.h"
#include "record/threads/guard.h"

/* A dictionary from a module's id to a tuple, and the function that adds to it. */
static void *known_layers, *learn;
enum { LAYER_NAME, LAYER_ENDS_STEP };

static python_entry *real_call, *real_add_group;
static THREAD_LOCAL uint32_t open_layers;

/* Returns a new reference, or NULL. Only an exception that is for the program is left set. */
static void *find_layer(void *module) {
  void *id = python_api.PyLong_FromVoidPtr(module);
  void *layer = id ? python_api.PyObject_GetItem(known_layers, id) : NULL;
  python_api.Py_DecRef(id);
  if (LIKELY(layer)) return layer;
  python_api.PyErr_Clear();
  layer = python_call_unseen(learn, "(Oi)", module, open_layers > 0);
  if (layer || !python_api.PyErr_ExceptionMatches(*python_api.exception_type)) return layer;
  python_api.PyErr_Clear();
  return NULL;
}

static void *call_layer(void *function, void *const *arguments, size_t count, void *keywords) {
  void *layer = python_argument_count(count) ? find_layer(arguments[0]) : NULL;
  if (UNLIKELY(!layer))
    return python_api.PyErr_Occurred() ? NULL : real_call(function, arguments, count, keywords);

  uintptr_t key = (uintptr_t)arguments[0];
  const char *name = python_api.PyBytes_AsString(python_api.PyTuple_GetItem(layer, LAYER_NAME));
  bool outermost = false;
  GUARDED(guard) {
    outermost = tags_begin_layer(guard.thread, name, key);
    if (outermost) roles_begin(PHASE_FORWARD);
  }
  if (outermost) torch_forget_sequence();
  bool ends_step =
      outermost && python_api.PyObject_IsTrue(python_api.PyTuple_GetItem(layer, LAYER_ENDS_STEP));
  python_api.Py_DecRef(layer);

  open_layers++;
  void *result = real_call(function, arguments, count, keywords);
  open_layers--;
  if (outermost) result = torch_label_result(result);
  GUARDED(guard) {
    tags_end_layer(guard.thread, key);
    if (outermost) roles_end(PHASE_FORWARD);
    if (ends_step) torch_model_ended();
  }
  return result;
}

static void *add_group(void *function, void *const *arguments, size_t count, void *keywords) {
  GUARDED(guard) torch_optimizer_exists();
  if (python_argument_count(count) && !torch_notice_optimizer(arguments[0])) return NULL;
  return real_add_group(function, arguments, count, keywords);
}

/* watch_layers(function, known_layers, learn) */
static void *watch_layers(void *self, void *arguments) {
  (void)self;
  if (!(learn = python_api.PyTuple_GetItem(arguments, 2))) return NULL;
  known_layers = python_api.PyTuple_GetItem(arguments, 1);
  python_api.Py_IncRef(arguments); /* modules may be called until the interpreter's very end */
  return python_api.Py_BuildValue(
      "i", python_divert(python_api.PyTuple_GetItem(arguments, 0), call_layer, &real_call));
}

static void *watch_optimizers(void *self, void *function) {
  (void)self;
  return python_api.Py_BuildValue("i", python_divert(function, add_group, &real_add_group));
}

/* An object's own __dict__, whatever its class has put under that name. */
static void *members(void *self, void *object) {
  (void)self;
  return python_api.PyObject_GenericGetDict(object, NULL);
}

__attribute__((visibility("default"))) void *memspy_python_functions(const void *in_python);

/* For ctypes: a dictionary of the functions below, or NULL. `in_python` is the address of any
 * function of the interpreter, which has not been looked for yet if the heap is not watched. */
void *memspy_python_functions(const void *in_python) {
  static const struct python_function functions[] = {
      {"around", python_around, PYTHON_VARARGS},
      {"members", members, PYTHON_ONE_ARGUMENT},
      {"watch_layers", watch_layers, PYTHON_VARARGS},
      {"watch_optimizers", watch_optimizers, PYTHON_ONE_ARGUMENT},
      {"watch_roles", torch_watch_roles, PYTHON_VARARGS},
      {0}};
  const struct link_map *library = symbols_object_at(in_python);
  if (!python_api_is_whole() && library) python_api_find(library);
  return python_api_is_whole() ? python_run("", functions) : NULL;
}
