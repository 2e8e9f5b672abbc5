/* Ways to run code around a call of Python's, with no frame of memspy's on Python's stack. A frame
 * there would move warnings' stacklevel, show in tracebacks and count towards the recursion limit.
 * Call these with the GIL. */
#pragma once

#include "engines/cpython/api/api.h"

/* vectorcallfunc. The top bit of `count` is a flag. */
typedef void *python_entry(void *function, void *const *arguments, size_t count, void *keywords);

static inline size_t python_argument_count(size_t count) { return count & SIZE_MAX >> 1; }

/* Sends calls of a function written in Python to `entry`, which goes on to `*original`. The
 * function stays the object that it was. Python 3.11 enters a function directly from `f(x)`, so
 * choose one that is called as `f(*x)`. Returns false, and changes nothing, if it cannot be done.
 */
bool python_divert(void *function, python_entry *entry, python_entry **original);

/* Like python_divert, for the objects of an extension's type that each hold their entry. All of
 * them must have had the same `*original`. */
bool python_divert_alike(void *function, python_entry *entry, python_entry **original);

/* Like python_divert, for a built-in function or bound method that takes its arguments as an array.
 * `entry` gets its `self` first, and serves all objects of its class. */
bool python_wrap_fast_builtin(void *function, python_entry *entry, python_entry **original);

/* Calls a function of memspy's own, out of sight of the program's profiler, tracer or debugger.
 * `format` is Py_BuildValue's, and must make a tuple. If it gives NULL, python_settle has run. */
void *python_call_unseen(void *function, const char *format, ...);
/* The same, and quicker. `keywords` is a dict or NULL. */
void *python_apply_unseen(void *function, void *const *arguments, size_t count, void *keywords);

/* python_apply_unseen, after a call of the program's that gave `result`, or NULL with an exception.
 * Gives the same, unless another exception of the program's comes in between. */
void *python_call_after(void *result, void *function, void *const *arguments, size_t count);

/* After memspy's own code has run: drops the exception that is set, unless it is the program's,
 * such as one from a signal handler. Returns false if one is left. */
bool python_settle(void);
/* `judge(error)` is to say whether an exception is ours. With NULL, every Exception is. */
void python_set_judge(void *judge);

/* `instances_of(base, gc.get_objects)` for Python: a list of the instances of that class. */
void *python_instances_of(void *self, void *arguments);

/* A search for the instances of `base` within a value, which are appended to the list `found`. It
 * enters lists, tuples and dictionaries. With `leaf_types`, a tuple, it also enters the attributes
 * of objects of any other type. */
struct python_within {
  void *base, *found, *leaf_types;
  ssize_t max_parts; /* of one container */
};
/* Returns false with an exception set. */
bool python_find_within(const struct python_within *search, void *value, int depth);
/* `instances_within(value, depth, base, leaf_types)` for Python. */
void *python_instances_within(void *self, void *arguments);

/* `around(before, call, after)` for Python. It makes a function that runs `before(*arguments)`,
 * then `call`, and then `after(succeeded)`. */
void *python_around(void *self, void *parts);

/* Has `job` called, with the GIL, whenever a thread enters time.sleep or a function that
 * python_around made. There is room for one job, which must be quick to find that it has no work.
 */
void python_at_pauses(void (*job)(void));
void python_pause(void);
