#include "engines/cpython/api/api.h"

#include <string.h>

#include "engines/cpython/api/layouts.h"
#include "loader/symbols.h"

struct python_api python_api;
static bool is_whole;

bool python_api_is_in(const struct link_map *object) {
  return symbols_in_object(object, "Py_IsInitialized") &&
         symbols_in_object(object, "Py_GetVersion");
}

void python_api_find(const struct link_map *object) {
  /* A program that embeds Python may have its own copy of a variable, which then is the real one.
   */
  const struct link_map *program = object;
  while (program->l_prev) program = program->l_prev;
  const struct link_map *home = symbols_in_object(program, "PyCode_Type") ? program : object;
  python_api.code_type = symbols_in_object(home, "PyCode_Type");
  python_api.none = symbols_in_object(program, "_Py_NoneStruct");
  if (!python_api.none) python_api.none = symbols_in_object(object, "_Py_NoneStruct");
  python_api.exception_type = symbols_in_object(object, "PyExc_Exception");
  python_api.recursion_error = symbols_in_object(object, "PyExc_RecursionError");
  python_api.thread_with_gil = symbols_in_object(object, "PyThreadState_GetUnchecked");
  if (!python_api.thread_with_gil)
    python_api.thread_with_gil = symbols_in_object(object, "_PyThreadState_UncheckedGet");
  python_api.set_function_entry = symbols_in_object(object, "PyFunction_SetVectorcall");
  python_api.visit_objects = symbols_in_object(object, "PyUnstable_GC_VisitObjects");
  python_api.add_pending_call = symbols_in_object(object, "_PyEval_AddPendingCall");
  python_api.collects = symbols_in_object(object, "PyGC_IsEnabled");
  is_whole = python_api.code_type && python_api.none && python_api.exception_type &&
             python_api.recursion_error;
#define FIND(result, name, parameters)                \
  python_api.name = symbols_in_object(object, #name); \
  is_whole &= python_api.name != NULL;
  PYTHON_API(FIND)
}

bool python_api_is_whole(void) { return is_whole; }

static bool define(void *globals, const struct python_function *function) {
  void *object = python_api.PyCFunction_NewEx(function, NULL, NULL);
  bool defined = object && python_api.PyDict_SetItemString(globals, function->name, object) == 0;
  python_api.Py_DecRef(object);
  return defined;
}

/* An import statement would run the program's import hooks. */
static bool lend(void *globals, const char *name, const char *module_name) {
  void *module = python_api.PyImport_AddModule(module_name);
  return module && python_api.PyDict_SetItemString(globals, name, module) == 0;
}

bool python_define(void *globals, const struct python_function *functions) {
  bool ready = lend(globals, "__builtins__", "builtins") && lend(globals, "sys", "sys");
  for (; ready && functions->name; functions++) ready = define(globals, functions);
  return ready;
}

void *python_run(const char *source, const struct python_function *functions) {
  void *globals = python_api.PyDict_New();
  void *result =
      globals && python_define(globals, functions)
          ? python_api.PyRun_StringFlags(source, PYTHON_FILE_INPUT, globals, globals, NULL)
          : NULL;
  python_api.Py_DecRef(result ? result : globals);
  return result ? globals : NULL;
}

void python_wrap_builtin(const char *module, const char *name, python_call *wrapper,
                         python_call **real) {
  void *owner = python_api.PyDict_GetItemString(python_api.PyImport_GetModuleDict(), module);
  void *function = owner ? python_api.PyObject_GetAttrString(owner, name) : NULL;
  python_call *call = function ? python_api.PyCFunction_GetFunction(function) : NULL;
  if (call && call != wrapper) {
    /* The field after the object's type leads to its definition, which is in writable memory. */
    struct python_function *definition =
        *(struct python_function **)((char *)function + python_layout.object_type + sizeof(void *));
    if (strcmp(definition->name, name) == 0 &&
        !(definition->flags & ~(PYTHON_NOARGS | PYTHON_ONE_ARGUMENT | PYTHON_VARARGS))) {
      *real = call;
      PUBLISH(definition->call, wrapper);
    }
  }
  python_api.Py_DecRef(function);
  python_api.PyErr_Clear();
}
