#include "engines/cpython/api/scripts.h"

#include <stdio.h>
#include <string.h>

#include "engines/cpython/api/calls.h"
#include "engines/cpython/api/stand_ins.h"
#include "engines/cpython/stacks/format.h"

static const struct script {
  const char *path;
  const unsigned char *source;
} scripts[] = {
#include "python_scripts.inc"
};

static const char awaiting[] = "_memspy_for_", suffix[] = ".py";

static const char *find_source(const char *path) {
  for (size_t i = 0; i < COUNT_OF(scripts); i++)
    if (strcmp(scripts[i].path, path) == 0) return (const char *)scripts[i].source;
  return NULL;
}

static void *compile(const char *path) {
  char name[128];
  (void)snprintf(name, sizeof name, PYTHON_SCRIPTS_FOLDER "%s", path);
  const char *source = find_source(path);
  return python_api.Py_CompileStringExFlags(source ? source : "", name, PYTHON_FILE_INPUT, NULL,
                                            -1);
}

static void *source_of(void *self, void *path) {
  (void)self;
  const char *text = python_api.PyUnicode_AsUTF8(path);
  return text ? python_api.Py_BuildValue("y", find_source(text)) : NULL;
}

static void *code_of(void *self, void *path) {
  (void)self;
  const char *text = python_api.PyUnicode_AsUTF8(path);
  return text ? compile(text) : NULL;
}

static void *table_of(void *self, void *name) {
  (void)self;
  const char *text = python_api.PyUnicode_AsUTF8(name);
  for (const struct script_functions *const *at = script_functions; text && *at; at++)
    if (strcmp((*at)->name, text) == 0) return python_run("", (*at)->functions);
  return text ? python_api.PyDict_New() : NULL;
}

/* The X of each script _memspy_for_X.py, as one text with spaces between them. */
static void list_awaited(char *names, size_t capacity) {
  for (size_t i = 0, used = 0; i < COUNT_OF(scripts) && used < capacity; i++) {
    if (strncmp(scripts[i].path, awaiting, strlen(awaiting)) != 0) continue;
    const char *name = scripts[i].path + strlen(awaiting);
    int length = (int)(strlen(name) - strlen(suffix));
    used += (size_t)snprintf(names + used, capacity - used, "%.*s ", length, name);
  }
}

void *python_start_scripts(python_call *at_exit) {
  static struct python_function functions[] = {{"at_exit", NULL, PYTHON_NOARGS},
                                               {"around", python_around, PYTHON_VARARGS},
                                               {"code_of", code_of, PYTHON_ONE_ARGUMENT},
                                               {"source_of", source_of, PYTHON_ONE_ARGUMENT},
                                               {"stand_in", python_stand_in, PYTHON_VARARGS},
                                               {"table_of", table_of, PYTHON_ONE_ARGUMENT},
                                               {0}};
  functions[0].call = at_exit;
  python_set_judge(NULL);
  python_stand_ins_restart();
  void *module = python_api.PyImport_AddModule("_memspy");
  void *globals = module ? python_api.PyModule_GetDict(module) : NULL;
  void *code = globals && python_define(globals, functions) ? compile("_memspy.py") : NULL;
  void *ran = code ? python_api.PyEval_EvalCode(code, globals, globals) : NULL;
  python_api.Py_DecRef(code);
  python_api.Py_DecRef(ran);
  if (!ran) return NULL;
  python_set_judge(python_api.PyDict_GetItemString(globals, "is_ours"));
  char awaited[256] = "";
  list_awaited(awaited, sizeof awaited);
  return python_api.PyObject_CallMethod(module, "start", "s", awaited);
}
