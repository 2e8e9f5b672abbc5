/* Tags each call of a jitted function, and has the functions in C that the script calls. */
#include "engines/cpython/api/calls.h"

#include <stdio.h>

#include "capture/writer.h"
#include "engines/cpython/api/scripts.h"
#include "engines/jax/watch/format.h"
#include "engines/jax/watch/jax.h"
#include "facts/facts.h"
#include "guest/lock.h"
#include "record/ledger/notes.h"
#include "record/ledger/observer.h"
#include "record/sites/sites.h"
#include "record/threads/guard.h"

static python_entry *real_call;
static void *functions, *before, *after;
static THREAD_LOCAL const struct op *last_called;

/* What is called while a function is traced only adds to that function. */
static bool is_inside_jax(const struct thread *thread) {
  enum tag_kind kind = ops_kind(thread->tags.current);
  return kind == TAG_OPERATOR || kind == TAG_COMPILER;
}

/* Gives what `after` is to get, or NULL. */
static void *tell_of_call(void *watcher, void *const *arguments, size_t count, void *keywords) {
  uint32_t stack = 0;
  GUARDED(guard) stack = sites_script_stack();
  void *values = python_api.Py_BuildValue("[]");
  count = python_argument_count(count) + (keywords ? (size_t)python_api.PyTuple_Size(keywords) : 0);
  for (size_t i = 0; values && i < count; i++) python_api.PyList_Append(values, arguments[i]);
  return python_call_unseen(before, "(OINO)", watcher, stack, values,
                            keywords ? keywords : python_api.none);
}

static void *call(void *function, void *const *arguments, size_t count, void *keywords) {
  bool is_outermost = false;
  GUARDED(guard) is_outermost = !is_inside_jax(guard.thread);
  if (!is_outermost) return real_call(function, arguments, count, keywords);
  void *key = python_api.PyLong_FromVoidPtr(function);
  void *entry = key ? python_api.PyObject_GetItem(functions, key) : NULL, *state = NULL;
  python_api.Py_DecRef(key);
  if (!entry) {
    python_api.PyErr_Clear(); /* no code of the program's has run */
    return real_call(function, arguments, count, keywords);
  }
  const char *name = python_api.PyBytes_AsString(python_api.PyTuple_GetItem(entry, 0));
  void *watcher = python_api.PyTuple_GetItem(entry, 1), *result = NULL;
  if (watcher != python_api.none) {
    python_pause();
    state = tell_of_call(watcher, arguments, count, keywords);
  }
  if (state || python_settle()) {
    GUARDED(guard) {
      facts_begin_tag(guard.thread, TAG_OPERATOR, 0, name, (uintptr_t)&key);
      last_called = guard.thread->tags.current;
    }
    result = real_call(function, arguments, count, keywords);
    GUARDED(guard) facts_end_tag(guard.thread, (uintptr_t)&key);
    if (state && result) result = python_call_after(result, after, (void *[]){state, result}, 2);
  }
  python_api.Py_DecRef(state);
  python_api.Py_DecRef(entry);
  return result;
}

/* start(functions, before, after). The first is a dict, by id, of tuples: a name, and what the
 * other two are given, or None. Returns whether JAX is to be watched. */
FOR_PYTHON(start) {
  TAKE("OOO", &functions, &before, &after);
  python_api.Py_IncRef(arguments);
  bool is_wanted = false;
  GUARDED(guard) is_wanted = recorder_has(FEATURE_JAX);
  return python_api.Py_BuildValue("i", is_wanted);
}

FOR_PYTHON(watch_calls) {
  void *function;
  TAKE("O", &function);
  return python_api.Py_BuildValue("i", python_divert_alike(function, call, &real_call));
}

/* After the first watch_calls. */
FOR_PYTHON(watch_tasks) {
  TAKE("");
  return python_api.Py_BuildValue("i", jax_watch_tasks(real_call));
}

/* begin_stage(function, stage, key). A function that is compiled ahead of time has no call open. */
FOR_PYTHON(begin_stage) {
  const char *function, *stage;
  unsigned long key;
  TAKE("yyk", &function, &stage, &key);
  GUARDED(guard) {
    if (ops_kind(guard.thread->tags.current) == TAG_COMPILER) continue;
    if (!is_inside_jax(guard.thread))
      tags_begin_borrowed(guard.thread,
                          uses_find(&guard.thread->tags.uses, guard.thread->tags.current,
                                    ops_stated(TAG_OPERATOR), function)
                              ->op,
                          key + 1, false);
    facts_begin_tag(guard.thread, TAG_COMPILER, 0, stage, key);
  }
  return NONE;
}

FOR_PYTHON(end_stage) {
  unsigned long key;
  TAKE("k", &key);
  GUARDED(guard) {
    tags_end_layer(guard.thread, key);
    tags_end_layer(guard.thread, key + 1);
  }
  return NONE;
}

FOR_PYTHON(work_began) {
  TAKE("");
  GUARDED(guard) facts_end_startup();
  return NONE;
}

FOR_PYTHON(step) {
  TAKE("");
  jax_owe_step(last_called);
  return NONE;
}

FOR_PYTHON(batch) {
  TAKE("");
  GUARDED(guard) OBSERVERS_TELL(batch, );
  return NONE;
}

/* could_donate(function, arguments, option, bytes) */
FOR_PYTHON(could_donate) {
  const char *function, *names, *option;
  long long bytes;
  TAKE("yssL", &function, &names, &option, &bytes);
  GUARDED(guard) {
    registry_lock();
    struct capture_donation *record = capture_begin(RECORD_DONATION, sizeof *record);
    if (record) {
      record->bytes = bytes;
      (void)snprintf(record->function, sizeof record->function, "%s", function);
      (void)snprintf(record->arguments, sizeof record->arguments, "%s", names);
      (void)snprintf(record->option, sizeof record->option, "%s", option);
      capture_commit();
    }
    registry_unlock();
  }
  return NONE;
}

FOR_PYTHON(attached) {
  const char *version;
  TAKE("s", &version);
  GUARDED(guard) notes_attached("jax %s", version);
  return NONE;
}

FOR_PYTHON(warn) {
  const char *text;
  TAKE("s", &text);
  GUARDED(guard) notes_warn("jax_unseen", "%s", text);
  return NONE;
}

const struct script_functions jax_functions = {
    "jax", (const struct python_function[]){{"attached", attached, PYTHON_VARARGS},
                                            {"batch", batch, PYTHON_VARARGS},
                                            {"begin_stage", begin_stage, PYTHON_VARARGS},
                                            {"could_donate", could_donate, PYTHON_VARARGS},
                                            {"end_stage", end_stage, PYTHON_VARARGS},
                                            {"start", start, PYTHON_VARARGS},
                                            {"step", step, PYTHON_VARARGS},
                                            {"warn", warn, PYTHON_VARARGS},
                                            {"watch_calls", watch_calls, PYTHON_VARARGS},
                                            {"watch_tasks", watch_tasks, PYTHON_VARARGS},
                                            {"work_began", work_began, PYTHON_VARARGS},
                                            {0}}};
