/* The Python code that the library holds, so that nothing on disk or in the environment has to lead
 * an interpreter to it. Call these with the GIL. */
#pragma once

#include "engines/cpython/api/api.h"

/* Runs _memspy.py, which serves the rest and registers `at_exit`. Returns the standard library's
 * folder as a new bytes object, or NULL with an exception set. */
void *python_start_scripts(python_call *at_exit);

/* An engine's functions in C, which its scripts get from `functions_of(name)`. */
struct script_functions {
  const char *name;
  const struct python_function *functions; /* ends with a NULL name */
};

/* engines/script_functions.c defines it. It ends with NULL. */
extern const struct script_functions *const script_functions[];

/* For such a function that takes its arguments as a tuple. */
#define FOR_PYTHON(name) static void *name(__attribute__((unused)) void *self, void *arguments)
#define TAKE(...) \
  if (!python_api.PyArg_ParseTuple(arguments, __VA_ARGS__)) return NULL
/* For one that is called so often that making and parsing a tuple would show. It is listed as
 * QUICK_FUNCTION(name), and `names` is the tuple of its keywords, or NULL. */
#define QUICK_FOR_PYTHON(name)                                                                \
  static void *name(__attribute__((unused)) void *self, void *const *arguments, size_t count, \
                    __attribute__((unused)) void *names)
#define QUICK_FUNCTION(name) \
  { #name, (python_call *)(void (*)(void))(name), PYTHON_FASTCALL | PYTHON_KEYWORDS }
#define NONE python_keep(python_api.none)
