#include "engines/cpython/interpreter/calls.h"

#include <string.h>

#include "engines/cpython/interpreter/layouts.h"

/* A PyTypeObject, after the head that every object has. */
struct type_fields {
  ssize_t size;
  const char *name;
  ssize_t basic_bytes, item_bytes;
  void *dealloc;
  ssize_t entry_offset;
};

/* An object's head ends with its type, and is longer in a free-threaded build. */
static const struct type_fields *fields_of_type(void *object) {
  enum { MAX_HEAD_WORDS = 6 };
  void *type = python_api.PyObject_Type(object);
  python_api.Py_DecRef(type); /* the object keeps it alive */
  for (size_t word = 0; word < MAX_HEAD_WORDS; word++)
    if (((void **)object)[word] == type) return (struct type_fields *)((void **)type + word + 1);
  return NULL;
}

bool python_divert(void *function, python_entry *entry, python_entry **original) {
  const struct type_fields *type = fields_of_type(function);
  if (!type || strcmp(type->name, "function") != 0 || type->entry_offset <= 0 ||
      type->entry_offset >= type->basic_bytes)
    return false;
  python_entry **slot = (python_entry **)((char *)function + type->entry_offset);
  if (*slot == entry) return true;
  *original = *slot;
  if (python_api.set_function_entry) {
    python_api.set_function_entry(function, (void *)entry);
  } else {
    *slot = entry;
  }
  return true;
}

/* Python reports no event while it is inside a trace function, which this counter says. */
static void add_to_tracing(int change) {
  *(int *)((char *)python_api.PyThreadState_Get() + python_layout.thread_tracing) += change;
}

void *python_call_unseen(void *function, const char *format, ...) {
  va_list values;
  va_start(values, format);
  void *arguments = python_api.Py_VaBuildValue(format, values);
  va_end(values);
  if (!arguments) return NULL;
  bool hides = python_layout.is_checked;
  if (hides) add_to_tracing(1);
  void *result = python_api.PyObject_Call(function, arguments, NULL);
  if (hides) add_to_tracing(-1);
  python_api.Py_DecRef(arguments);
  return result;
}

static void (*pause_job)(void);

void python_at_pauses(void (*job)(void)) { STORE(pause_job, job); }

void python_pause(void) {
  void (*job)(void) = LOAD(pause_job);
  if (job) job();
}

enum { BEFORE, CALL, AFTER };

static void *call_between(void *parts, void *arguments, void *keywords) {
  python_pause();
  void *ready = python_call_unseen(python_api.PyTuple_GetItem(parts, BEFORE), "O", arguments);
  if (!ready) return NULL;
  python_api.Py_DecRef(ready);
  void *result =
      python_api.PyObject_Call(python_api.PyTuple_GetItem(parts, CALL), arguments, keywords);
  void *type, *value, *traceback;
  python_api.PyErr_Fetch(&type, &value, &traceback);
  void *done = python_call_unseen(python_api.PyTuple_GetItem(parts, AFTER), "(i)", result != NULL);
  python_api.Py_DecRef(done);
  if (!result) python_api.PyErr_Restore(type, value, traceback);
  if (done) return result;
  python_api.Py_DecRef(result);
  return NULL;
}

void *python_around(void *self, void *parts) {
  static const struct python_function between = {
      "around", (void *(*)(void *, void *))(void (*)(void))call_between,
      PYTHON_VARARGS | PYTHON_KEYWORDS};
  (void)self;
  if (!python_api.PyTuple_GetItem(parts, AFTER)) return NULL;
  return python_api.PyCFunction_NewEx(&between, parts, NULL);
}
