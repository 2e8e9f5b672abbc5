/* The functions that _memspy_for_onnxruntime.py calls. */
#include "engines/cpython/api/calls.h"
#include "engines/onnxruntime/watch/onnxruntime.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"
#include "record/threads/guard.h"

static void *none(void) { return python_api.Py_BuildValue(""); }

static void *begin_load(void *self, void *arguments) {
  (void)self, (void)arguments;
  GUARDED(guard) ort_begin_load(guard.thread);
  return none();
}

static void *end_load(void *self, void *arguments) {
  (void)self, (void)arguments;
  GUARDED(guard) ort_end_load(guard.thread);
  return none();
}

static void *begin_run(void *self, void *arguments) {
  (void)self, (void)arguments;
  GUARDED(guard) ort_begin_run();
  return none();
}

static void *end_run(void *self, void *arguments) {
  (void)self, (void)arguments;
  GUARDED(guard) ort_end_run(guard.thread);
  return none();
}

static void *may_attach(void *self, void *arguments) {
  (void)self, (void)arguments;
  bool is_wanted = false;
  GUARDED(guard) is_wanted = recorder_has(FEATURE_ONNXRUNTIME);
  return python_api.Py_BuildValue("i", is_wanted);
}

static void *tell_attached(void *self, void *version) {
  (void)self;
  const char *text = python_api.PyUnicode_AsUTF8(version);
  if (!text) return NULL;
  GUARDED(guard) notes_attached("onnxruntime %.40s", text);
  return none();
}

static void *warn_of_runs(void *self, void *arguments) {
  (void)self, (void)arguments;
  GUARDED(guard) {
    notes_warn("runs_unseen",
               "The runs of ONNX Runtime are not steps, and its weights are not named: memspy does "
               "not know this version's Python module.");
  }
  return none();
}

void *ort_python_functions(void) {
  static const struct python_function functions[] = {
      {"around", python_around, PYTHON_VARARGS},
      {"begin_load", begin_load, PYTHON_VARARGS},
      {"begin_run", begin_run, PYTHON_VARARGS},
      {"end_load", end_load, PYTHON_VARARGS},
      {"end_run", end_run, PYTHON_VARARGS},
      {"may_attach", may_attach, PYTHON_VARARGS},
      {"tell_attached", tell_attached, PYTHON_ONE_ARGUMENT},
      {"warn_of_runs", warn_of_runs, PYTHON_VARARGS},
      {0}};
  return python_run("", functions);
}
