/* Attaches to CPython, and runs memspy's jobs in it. */
#pragma once

#include "engines/cpython/api/api.h"

/* For where the heap is not watched: `caller` may be an interpreter's code. Inside a guard. */
void python_notice(const void *caller);

/* A job runs with the GIL, outside any guard. An exception that it leaves is cleared, unless it is
 * the program's. Keep a job in static memory. */
struct python_job {
  void (*run)(void);
  bool on_any_thread; /* where Python allows that, which is from 3.12 */
  bool is_queued, is_listed;
  struct python_job *next;
};

/* Runs `job` once, on the main thread, between two instructions of Python code. It may be asked
 * for inside a hook, with no lock held. Returns false if no interpreter is attached. */
bool python_soon(struct python_job *job);

/* Runs `job` each time an interpreter ends: after the program's threads and atexit functions, and
 * before anything is torn down. The job that was listed last runs first. */
void python_at_exit(struct python_job *job);

/* Whether an interpreter is attached, and is laid out as python_layout says. */
bool python_layout_is_checked(void);
/* With the GIL: the same, and the caller runs in that interpreter. */
bool python_may_read_objects(void);

/* The first of the collector's lists of objects. NULL unless the layout is checked, and in a
 * free-threaded build. */
const void *python_youngest_generation(void);
