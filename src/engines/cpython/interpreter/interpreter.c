/* A library's first large block shows whether that library is a Python. Slow paths then ask if it
 * has started, and queue a pending call, which does the rest with the GIL.
 *
 *   ABSENT -> STARTING -> QUEUED -> ATTACHED -> ENDING -> STARTING ...
 *                  `----------`---> REFUSED */
#include "engines/cpython/interpreter/interpreter.h"

#include <stdlib.h>

#include "engines/cpython/api/calls.h"
#include "engines/cpython/api/scripts.h"
#include "engines/cpython/interpreter/check.h"
#include "engines/cpython/interpreter/frames.h"
#include "engines/cpython/interpreter/objects.h"
#include "engines/cpython/interpreter/stacks.h"
#include "engines/cpython/stacks/record.h"
#include "loader/symbols.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"

enum state { ABSENT, FINDING, STARTING, QUEUED, ATTACHED, ENDING, REFUSED };

/* A script may begin a few small blocks after the interpreter has started, so every call is watched
 * until then. The limit is for a program that loads Python and does not start it. */
enum { START_CALLS = 100000 };

static enum state state;
static const struct link_map *library;
static struct python_job *exit_jobs;
static const void *youngest_generation;

static bool move(enum state from, enum state to) {
  /* Whoever next sees the state also sees python_api. */
  return __atomic_compare_exchange_n(&state, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/* Up to 3.11, a pending call goes to the interpreter that was running when it was queued. */
static bool in_main_interpreter(void) {
  return python_api.PyInterpreterState_Get() == python_api.PyInterpreterState_Main();
}

static int run_job(void *context) {
  struct python_job *job = context;
  STORE(job->is_queued, false);
  if (ACQUIRE(state) != ATTACHED || !in_main_interpreter()) return 0;
  job->run();
  return python_settle() ? 0 : -1;
}

static int queue(struct python_job *job) {
  if (job->on_any_thread && python_layout.minor >= 12 && python_api.add_pending_call)
    return python_api.add_pending_call(python_api.PyInterpreterState_Main(), run_job, job, false);
  return python_api.Py_AddPendingCall(run_job, job);
}

bool python_soon(struct python_job *job) {
  if (ACQUIRE(state) != ATTACHED || !python_api.Py_IsInitialized()) return false;
  if (__atomic_exchange_n(&job->is_queued, true, __ATOMIC_RELAXED) || queue(job) == 0) return true;
  STORE(job->is_queued, false);
  return false;
}

void python_at_exit(struct python_job *job) {
  if (__atomic_exchange_n(&job->is_listed, true, __ATOMIC_RELAXED)) return;
  job->next = LOAD(exit_jobs);
  while (!__atomic_compare_exchange_n(&exit_jobs, &job->next, job, true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED)) {
  }
}

bool python_layout_is_checked(void) {
  return ACQUIRE(state) == ATTACHED && python_layout.is_checked;
}

bool python_may_read_objects(void) {
  return python_layout_is_checked() && python_api.Py_IsInitialized() && in_main_interpreter();
}

const void *python_youngest_generation(void) {
  return python_layout_is_checked() ? youngest_generation : NULL;
}

/* A new object is linked in just before the list's head. Making one later could start a collection.
 */
static const void *find_youngest_generation(void) {
  void **list = python_layout.free_threaded ? NULL : python_api.Py_BuildValue("[]");
  uintptr_t next = list ? (uintptr_t)list[-2] : 0;
  python_api.Py_DecRef(list);
  return (const void *)(next & ~(uintptr_t)3);
}

/* With a frame, the caller is a program that runs its atexit functions early, and goes on. */
static void *on_exit_function(void *self, void *arguments) {
  (void)self, (void)arguments;
  if (python_api.PyEval_GetFrame() || ACQUIRE(state) != ATTACHED)
    return python_api.Py_BuildValue("");
  /* A library's thread may still need the GIL to finish, and would be ended if it asked later. If
   * memspy has held that thread up, this gives it as long again. */
  void *thread = python_api.PyEval_SaveThread();
  recorder_end_work();
  python_api.PyEval_RestoreThread(thread);
  for (struct python_job *job = ACQUIRE(exit_jobs); job; job = job->next) {
    job->run();
    python_api.PyErr_Clear();
  }
  python_stacks_stop();
  move(ATTACHED, ENDING);
  return python_api.Py_BuildValue("");
}

static int version_length(void) { return (int)strcspn(python_api.Py_GetVersion(), " "); }

static bool is_free_threaded(void) { return strstr(python_api.Py_GetVersion(), "free-threading"); }

static void warn_of_version(void) {
  if (recorder_has(FEATURE_PYTHON))
    notes_warn(
        "python_version",
        "Python's lines are not named: this is Python %.*s%s, and memspy reads CPython 3.%d to "
        "3.%d, and the free-threaded 3.13 and 3.14.",
        version_length(), python_api.Py_GetVersion(), is_free_threaded() ? " (free-threaded)" : "",
        python_layouts[0].minor, python_layouts[python_layout_count - 1].minor);
}

static bool choose_layout(void) {
  const char *version = python_api.Py_GetVersion();
  long minor = strncmp(version, "3.", 2) == 0 ? strtol(version + 2, NULL, 10) : 0;
  for (size_t i = 0; i < python_layout_count; i++) {
    if (python_layouts[i].minor != minor || python_layouts[i].free_threaded != is_free_threaded())
      continue;
    python_layout = python_layouts[i];
    return true;
  }
  return false;
}

/* `folder` is the standard library's. */
static void start_lines(const char *folder) {
  if (!choose_layout()) {
    GUARDED(guard) warn_of_version();
    return;
  }
  bool passed = python_check_layout(), started = false;
  GUARDED(guard) {
    started = passed && python_record_start(folder);
    if (started)
      notes_attached("python %.*s%s", version_length(), python_api.Py_GetVersion(),
                     python_layout.free_threaded ? " (free-threaded)" : "");
    if (!passed)
      notes_warn("python_check_failed",
                 "Python's lines are not named: this build of Python %.*s did not pass memspy's "
                 "check of how it lays out its frames.",
                 version_length(), python_api.Py_GetVersion());
  }
  if (!started) return;
  python_layout.is_checked = true;
  youngest_generation = find_youngest_generation();
  python_stacks_start();
  if (recorder.heap) python_objects_start();
}

/* Jobs need only the stable API, so they run even where lines cannot be read. */
static int attach(void *unused) {
  (void)unused;
  if (!in_main_interpreter() || !python_api.Py_IsInitialized()) {
    move(QUEUED, STARTING);
    return 0;
  }
  bool before = guard_begin_own_calls();
  python_layout.is_checked = false;
  void *folder = python_start_scripts(on_exit_function);
  if (folder && recorder_has(FEATURE_PYTHON)) start_lines(python_api.PyBytes_AsString(folder));
  python_api.Py_DecRef(folder);
  int result = python_settle() ? 0 : -1;
  guard_end_own_calls(before);
  if (!folder && result == 0) GUARDED(guard)
  notes_warn("python_not_attached",
             "Python's lines are not named: the interpreter refused to run memspy's set-up.");
  move(QUEUED, folder ? ATTACHED : result < 0 ? STARTING : REFUSED);
  return result;
}

/* A program may unload libpython before it starts the interpreter, or after the end. */
static bool is_loaded(void) {
  return !callers_have_unloaded() || symbols_object_at(python_api.Py_IsInitialized) == library;
}

static void on_tick(void) {
  enum state now = ACQUIRE(state);
  if (now == ABSENT || now == FINDING || now == REFUSED || callers_are_unloading()) return;
  if (!is_loaded()) {
    python_stacks_stop();
    move(now, ABSENT);
  } else if (!python_api.Py_IsInitialized()) {
    if (now == ATTACHED) python_stacks_stop();
    if (now != STARTING) move(now, STARTING);
  } else if (now == STARTING && move(STARTING, QUEUED)) {
    local.slow_calls = 0;
    if (!python_api_is_whole()) {
      warn_of_version();
      move(QUEUED, REFUSED);
    } else if (python_api.Py_AddPendingCall(attach, NULL) != 0) {
      move(QUEUED, STARTING);
    }
  }
}

static void on_large_alloc(const void *caller) {
  static struct page_cache not_python;
  if (ACQUIRE(state) != ABSENT || page_cache_get(&not_python, caller)) return;
  const struct link_map *object = symbols_object_at(caller);
  if (!object || !python_api_is_in(object)) {
    page_cache_put(&not_python, caller, 1);
  } else if (move(ABSENT, FINDING)) {
    library = object;
    python_api_find(object);
    move(FINDING, STARTING);
    local.slow_calls = START_CALLS;
  }
}

void python_notice(const void *caller) {
  on_large_alloc(caller);
  on_tick();
}

const struct python_host python_host = {.stack = python_stacks_current,
                                        .large_alloc = on_large_alloc,
                                        .tick = on_tick,
                                        .restart = python_stacks_restart};
