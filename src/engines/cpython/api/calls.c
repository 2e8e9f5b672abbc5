#include "engines/cpython/api/calls.h"

#include <string.h>

#include "engines/cpython/api/layouts.h"

/* A PyTypeObject, after the head that every object has. */
struct type_fields {
  ssize_t size;
  const char *name;
  ssize_t basic_bytes, item_bytes;
  void *dealloc;
  ssize_t entry_offset;
};

/* 0 if its type is not where it should be. */
static size_t head_words(void *object) {
  void *type = python_api.PyObject_Type(object);
  python_api.Py_DecRef(type); /* the object keeps it alive */
  for (size_t word = 0; word < PYTHON_MAX_HEAD_WORDS; word++)
    if (((void **)object)[word] == type) return word + 1;
  return 0;
}

static const struct type_fields *fields_of_type(void *object) {
  size_t words = head_words(object);
  return words ? (struct type_fields *)(((void ***)object)[words - 1] + words) : NULL;
}

bool python_wrap_fast_builtin(void *function, python_entry *entry, python_entry **original) {
  const struct type_fields *type = fields_of_type(function);
  if (!type || strcmp(type->name, "builtin_function_or_method") != 0) return false;
  struct python_function *definition = ((void **)function)[head_words(function)];
  void **slot = (void **)&definition->call;
  if (definition->flags != (PYTHON_FASTCALL | PYTHON_KEYWORDS)) return false;
  if (*slot == entry) return true;
  *original = *slot;
  PUBLISH(*slot, entry);
  return true;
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

bool python_divert_alike(void *function, python_entry *entry, python_entry **original) {
  const struct type_fields *type = fields_of_type(function);
  if (!type || type->entry_offset <= 0 || type->entry_offset >= type->basic_bytes) return false;
  python_entry **slot = (python_entry **)((char *)function + type->entry_offset);
  if (!*slot || (*original && *slot != *original)) return *slot == entry;
  *original = *slot;
  *slot = entry;
  return true;
}

/* Python reports no event while it is inside a trace function, which this counter says. */
static void add_to_tracing(int change) {
  if (python_layout.is_checked)
    *(int *)((char *)python_api.PyThreadState_Get() + python_layout.thread_tracing) += change;
}

static void *judge;

/* The earlier one is not released: its interpreter has ended. */
void python_set_judge(void *function) {
  python_api.Py_IncRef(function);
  judge = function;
}

/* Clears the exception that is set, and gives it as one object. */
static void *take_exception(void) {
  void *type, *error, *traceback;
  python_api.PyErr_Fetch(&type, &error, &traceback);
  python_api.PyErr_NormalizeException(&type, &error, &traceback);
  if (traceback) python_api.PyException_SetTraceback(error, traceback);
  python_api.Py_DecRef(type);
  python_api.Py_DecRef(traceback);
  return error;
}

/* It takes over the reference. */
static void raise_again(void *error) {
  python_api.PyErr_Restore(python_api.PyObject_Type(error), error,
                           python_api.PyException_GetTraceback(error));
}

bool python_settle(void) {
  if (!python_api.PyErr_Occurred()) return true;
  if (!python_api.PyErr_ExceptionMatches(*python_api.exception_type)) return false;
  void *error = take_exception(), *verdict = NULL;
  if (judge && python_api.Py_IsInitialized())
    verdict = python_api.PyObject_CallFunction(judge, "(O)", error);
  bool is_ours = !verdict || python_api.PyObject_IsTrue(verdict);
  python_api.Py_DecRef(verdict);
  is_ours ? python_api.Py_DecRef(error) : raise_again(error);
  /* Near the limit of recursion the judge fails too. Anything else has interrupted it. */
  if (is_ours && python_api.PyErr_ExceptionMatches(*python_api.recursion_error))
    python_api.PyErr_Clear();
  return !python_api.PyErr_Occurred();
}

static void *end_unseen(void *result) {
  if (!result) python_settle();
  add_to_tracing(-1);
  return result;
}

void *python_apply_unseen(void *function, void *const *arguments, size_t count, void *keywords) {
  add_to_tracing(1);
  return end_unseen(python_api.PyObject_VectorcallDict(function, arguments, count, keywords));
}

static void *apply_tuple_unseen(void *function, void *arguments) {
  add_to_tracing(1);
  return end_unseen(python_api.PyObject_Call(function, arguments, NULL));
}

void *python_call_unseen(void *function, const char *format, ...) {
  va_list values;
  va_start(values, format);
  void *arguments = python_api.Py_VaBuildValue(format, values);
  va_end(values);
  void *result = arguments ? apply_tuple_unseen(function, arguments) : NULL;
  python_api.Py_DecRef(arguments);
  return result;
}

void *python_call_after(void *result, void *function, void *const *arguments, size_t count) {
  void *error = result ? NULL : take_exception();
  python_api.Py_DecRef(python_apply_unseen(function, arguments, count, NULL));
  if (!python_api.PyErr_Occurred()) {
    if (error) raise_again(error);
    return result;
  }
  void *interruption = take_exception();
  if (error) python_api.PyException_SetContext(interruption, error);
  python_api.Py_DecRef(result);
  raise_again(interruption);
  return NULL;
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
  python_api.Py_DecRef(apply_tuple_unseen(python_api.PyTuple_GetItem(parts, BEFORE), arguments));
  if (python_api.PyErr_Occurred()) return NULL;
  void *result =
      python_api.PyObject_Call(python_api.PyTuple_GetItem(parts, CALL), arguments, keywords);
  void *succeeded = python_api.PyBool_FromLong(result != NULL);
  result = python_call_after(result, python_api.PyTuple_GetItem(parts, AFTER), &succeeded, 1);
  python_api.Py_DecRef(succeeded);
  return result;
}

void *python_around(void *self, void *parts) {
  static const struct python_function between = {
      "around", (void *(*)(void *, void *))(void (*)(void))call_between,
      PYTHON_VARARGS | PYTHON_KEYWORDS};
  (void)self;
  if (!python_api.PyTuple_GetItem(parts, AFTER)) return NULL;
  return python_api.PyCFunction_NewEx(&between, parts, NULL);
}
