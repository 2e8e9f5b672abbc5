/* CPython's C API, found at run time. An object is a `void *`. */
#pragma once

#include <link.h>
#include <stdarg.h>
#include <sys/types.h>

#include "base/base.h"

typedef void *python_call(void *self, void *arguments);

/* PyMethodDef, PyMemAllocatorEx and PyObjectArenaAllocator. */
struct python_function {
  const char *name;
  python_call *call;
  int flags;
  const char *help;
};
enum { PYTHON_VARARGS = 1, PYTHON_KEYWORDS = 2, PYTHON_NOARGS = 4, PYTHON_ONE_ARGUMENT = 8 };
enum { PYTHON_FASTCALL = 0x80 };

/* Py_TPFLAGS_LIST_SUBCLASS and its neighbours, in the stable ABI. */
enum { PYTHON_IS_LIST = 1 << 25, PYTHON_IS_TUPLE = 1 << 26, PYTHON_IS_DICT = 1 << 29 };

/* An object's head ends with its type, and is longer in a free-threaded build. */
enum { PYTHON_MAX_HEAD_WORDS = 6 };

struct python_allocator {
  void *context;
  void *(*malloc)(void *context, size_t bytes);
  void *(*calloc)(void *context, size_t count, size_t bytes);
  void *(*realloc)(void *context, void *block, size_t bytes);
  void (*free)(void *context, void *block);
};
enum python_domain { PYTHON_RAW, PYTHON_MEM, PYTHON_OBJ, PYTHON_DOMAINS };

struct python_arena_allocator {
  void *context;
  void *(*alloc)(void *context, size_t bytes);
  void (*free)(void *context, void *arena, size_t bytes);
};

/* Every supported version exports all of these. */
#define PYTHON_API(X)                                                                \
  X(int, Py_AddPendingCall, (int (*)(void *), void *))                               \
  X(void *, Py_BuildValue, (const char *, ...))                                      \
  X(void *, Py_CompileStringExFlags, (const char *, const char *, int, void *, int)) \
  X(void, Py_DecRef, (void *))                                                       \
  X(const char *, Py_GetVersion, (void))                                             \
  X(void, Py_IncRef, (void *))                                                       \
  X(int, Py_IsInitialized, (void))                                                   \
  X(void *, Py_VaBuildValue, (const char *, va_list))                                \
  X(int, PyArg_ParseTuple, (void *, const char *, ...))                              \
  X(void *, PyBool_FromLong, (long))                                                 \
  X(char *, PyBytes_AsString, (void *))                                              \
  X(void *, PyBytes_FromStringAndSize, (const char *, ssize_t))                      \
  X(python_call *, PyCFunction_GetFunction, (void *))                                \
  X(void *, PyCFunction_NewEx, (const struct python_function *, void *, void *))     \
  X(int, PyContext_Enter, (void *))                                                  \
  X(int, PyContext_Exit, (void *))                                                   \
  X(void *, PyContext_New, (void))                                                   \
  X(int, PyContextVar_Get, (void *, void *, void **))                                \
  X(void *, PyContextVar_New, (const char *, void *))                                \
  X(void *, PyContextVar_Set, (void *, void *))                                      \
  X(void, PyDict_Clear, (void *))                                                    \
  X(void *, PyDict_GetItemString, (void *, const char *))                            \
  X(void *, PyDict_New, (void))                                                      \
  X(int, PyDict_Next, (void *, ssize_t *, void **, void **))                         \
  X(int, PyDict_SetItem, (void *, void *, void *))                                   \
  X(int, PyDict_SetItemString, (void *, const char *, void *))                       \
  X(ssize_t, PyDict_Size, (void *))                                                  \
  X(void *, PyDict_Values, (void *))                                                 \
  X(void, PyErr_Clear, (void))                                                       \
  X(int, PyErr_ExceptionMatches, (void *))                                           \
  X(void, PyErr_Fetch, (void **, void **, void **))                                  \
  X(void, PyErr_NormalizeException, (void **, void **, void **))                     \
  X(void *, PyErr_Occurred, (void))                                                  \
  X(void, PyErr_Restore, (void *, void *, void *))                                   \
  X(void *, PyEval_EvalCode, (void *, void *, void *))                               \
  X(void *, PyEval_GetFrame, (void))                                                 \
  X(void, PyEval_RestoreThread, (void *))                                            \
  X(void *, PyEval_SaveThread, (void))                                               \
  X(void *, PyException_GetTraceback, (void *))                                      \
  X(void, PyException_SetContext, (void *, void *))                                  \
  X(int, PyException_SetTraceback, (void *, void *))                                 \
  X(void *, PyFunction_GetClosure, (void *))                                         \
  X(void *, PyFunction_GetCode, (void *))                                            \
  X(void *, PyFunction_GetDefaults, (void *))                                        \
  X(void *, PyFunction_GetKwDefaults, (void *))                                      \
  X(void *, PyGILState_GetThisThreadState, (void))                                   \
  X(void *, PyImport_AddModule, (const char *))                                      \
  X(void *, PyImport_GetModuleDict, (void))                                          \
  X(void *, PyInterpreterState_Get, (void))                                          \
  X(void *, PyInterpreterState_Main, (void))                                         \
  X(void *, PyInterpreterState_ThreadHead, (void *))                                 \
  X(int, PyList_Append, (void *, void *))                                            \
  X(void *, PyList_GetItem, (void *, ssize_t))                                       \
  X(void *, PyList_GetSlice, (void *, ssize_t, ssize_t))                             \
  X(ssize_t, PyList_Size, (void *))                                                  \
  X(void *, PyLong_FromVoidPtr, (void *))                                            \
  X(void, PyMem_GetAllocator, (enum python_domain, struct python_allocator *))       \
  X(void, PyMem_SetAllocator, (enum python_domain, struct python_allocator *))       \
  X(void *, PyMethod_New, (void *, void *))                                          \
  X(void *, PyModule_GetDict, (void *))                                              \
  X(void *, PyObject_Call, (void *, void *, void *))                                 \
  X(void *, PyObject_CallFunction, (void *, const char *, ...))                      \
  X(void *, PyObject_CallMethod, (void *, const char *, const char *, ...))          \
  X(void, PyObject_Free, (void *))                                                   \
  X(int, PyObject_GC_IsTracked, (void *))                                            \
  X(void *, PyObject_GenericGetDict, (void *, void *))                               \
  X(void, PyObject_GetArenaAllocator, (struct python_arena_allocator *))             \
  X(void *, PyObject_GetAttr, (void *, void *))                                      \
  X(void *, PyObject_GetAttrString, (void *, const char *))                          \
  X(void *, PyObject_GetItem, (void *, void *))                                      \
  X(int, PyObject_IsTrue, (void *))                                                  \
  X(void *, PyObject_Malloc, (size_t))                                               \
  X(void *, PyObject_Repr, (void *))                                                 \
  X(void, PyObject_SetArenaAllocator, (struct python_arena_allocator *))             \
  X(int, PyObject_SetAttr, (void *, void *, void *))                                 \
  X(void *, PyObject_Type, (void *))                                                 \
  X(void *, PyObject_VectorcallDict, (void *, void *const *, size_t, void *))        \
  X(void *, PyRun_StringFlags, (const char *, int, void *, void *, void *))          \
  X(int, PySequence_Contains, (void *, void *))                                      \
  X(void *, PyThreadState_Get, (void))                                               \
  X(int, PyTraceMalloc_Untrack, (unsigned, uintptr_t))                               \
  X(ssize_t, PyTuple_Size, (void *))                                                 \
  X(void *, PyTuple_GetItem, (void *, ssize_t))                                      \
  X(void *, PyType_FromSpec, (const void *))                                         \
  X(void *, PyType_GenericAlloc, (void *, ssize_t))                                  \
  X(unsigned long, PyType_GetFlags, (void *))                                        \
  X(int, PyType_IsSubtype, (void *, void *))                                         \
  X(const char *, PyUnicode_AsUTF8, (void *))                                        \
  X(void *, PyUnicode_InternFromString, (const char *))                              \
  X(void *, PyVectorcall_Call, (void *, void *, void *))                             \
  X(void *, PyWeakref_NewRef, (void *, void *))

#define PYTHON_API_MEMBER(result, name, parameters) result(*name) parameters; /* NOLINT */

extern INTERNAL struct python_api {
  PYTHON_API(PYTHON_API_MEMBER)
  void *(*thread_with_gil)(void); /* up to 3.11; later it gives only the caller's state */
  void (*set_function_entry)(void *function, void *entry);                         /* from 3.12 */
  void (*visit_objects)(int (*visit)(void *object, void *context), void *context); /* from 3.12 */
  /* With these four parameters from 3.12. */
  int (*add_pending_call)(void *interpreter, int (*call)(void *), void *context, int only_main);
  int (*collects)(void); /* gc.isenabled, from 3.10 */
  char *code_type;
  void *none;
  void **exception_type, **recursion_error;
} python_api;

/* A new reference to `object`, which may be NULL. */
static inline void *python_keep(void *object) {
  python_api.Py_IncRef(object);
  return object;
}

/* These take no lock. A version that is not supported may lack some of the API, but it has
 * Py_IsInitialized and Py_GetVersion. */
bool python_api_is_in(const struct link_map *object);
void python_api_find(const struct link_map *object);
bool python_api_is_whole(void);

enum { PYTHON_FILE_INPUT = 257 };

/* With the GIL: puts `sys` and `functions`, a list that ends with a NULL name, into `globals`. */
bool python_define(void *globals, const struct python_function *functions);

/* With the GIL: runs `source` in new globals that python_define has filled.
 * Returns a new reference to the globals, or NULL with an exception set. */
void *python_run(const char *source, const struct python_function *functions);

/* With the GIL, once the layout is checked: makes a built-in function of a loaded module call
 * `wrapper`, and leaves what it called in `real`. The function's object stays the same. */
void python_wrap_builtin(const char *module, const char *name, python_call *wrapper,
                         python_call **real);
