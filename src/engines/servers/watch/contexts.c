#include "engines/servers/watch/contexts.h"

#include <string.h>

#include "engines/cpython/api/calls.h"
#include "loader/objects.h"
#include "loader/patch.h"
#include "record/threads/guard.h"
#include "record/threads/tags.h"

static void *variable;
static size_t request_offset; /* in a holder; 0 until any context has one */
static THREAD_LOCAL struct {
  struct op *shown;
  bool nests; /* an extension has entered a context from one that has a route */
} mine;

void contexts_show(struct op *route) {
  if (route == mine.shown) return;
  GUARDED(guard) {
    if (mine.shown) tags_end_layer(guard.thread, (uintptr_t)&mine);
    if (route) tags_begin_borrowed(guard.thread, route, (uintptr_t)&mine, false);
    mine.shown = route;
  }
}

struct request *contexts_request_in(void *holder) {
  return holder ? (struct request *)((char *)holder + LOAD(request_offset)) : NULL;
}

static struct op *route_in(void *holder) {
  const struct request *request = contexts_request_in(holder);
  return !request ? NULL : LOAD(request->is_open) ? LOAD(request->route) : request->route_before;
}

void *contexts_holder(void) {
  void *holder = NULL;
  if (LOAD(request_offset)) python_api.PyContextVar_Get(variable, NULL, &holder);
  if (holder) python_api.Py_DecRef(holder);
  return holder;
}

void *contexts_open(const struct request *request) {
  char *holder = python_api.PyBytes_FromStringAndSize((const char *)request, sizeof *request);
  if (!holder) return NULL;
  if (UNLIKELY(!LOAD(request_offset)))
    STORE(request_offset, (size_t)(python_api.PyBytes_AsString(holder) - holder));
  void *token = python_api.PyContextVar_Set(variable, holder);
  python_api.Py_DecRef(token ?: holder);
  if (!token) return NULL;
  contexts_show(request->route);
  return holder;
}

void contexts_follow(void) { contexts_show(route_in(contexts_holder())); }

struct op *contexts_shown(void) {
  return mine.shown;
}

static python_entry *real_run;

/* Context.run. A context without a route runs for whatever the thread was working on. */
static void *run(void *context, void *const *arguments, size_t count, void *keywords) {
  struct op *before = mine.shown;
  if (LOAD(request_offset) && python_api.PySequence_Contains(context, variable) > 0) {
    void *holder = python_api.PyObject_GetItem(context, variable);
    contexts_show(route_in(holder) ?: before);
    python_api.Py_DecRef(holder);
  }
  void *result = real_run(context, arguments, count, keywords);
  contexts_show(before);
  return result;
}

bool contexts_watch(void) {
  void *context = python_api.PyContext_New();
  void *method = context ? python_api.PyObject_GetAttrString(context, "run") : NULL;
  bool is_watched = method && (variable = python_api.PyContextVar_New("memspy_request", NULL)) &&
                    python_wrap_fast_builtin(method, run, &real_run);
  python_api.Py_DecRef(method);
  python_api.Py_DecRef(context);
  return is_watched;
}

static int enter(void *context) {
  int status = python_api.PyContext_Enter(context);
  mine.nests |= mine.shown != NULL;
  contexts_follow();
  return status;
}

static int leave(void *context) {
  int status = python_api.PyContext_Exit(context);
  contexts_show(mine.nests ? route_in(contexts_holder()) : NULL);
  return status;
}

static void redirect(struct patch_import import, void *count) {
  void *hook = strcmp(import.name, "PyContext_Enter") == 0  ? enter
               : strcmp(import.name, "PyContext_Exit") == 0 ? leave
                                                            : NULL;
  if (hook) STORE(*import.slot, hook);
  *(int *)count += hook != NULL;
}

bool contexts_watch_module(const void *address) {
  const struct link_map *object = symbols_object_at(address);
  if (!object) return false;
  struct patch_image image = patch_image_of(object);
  int count = 0;
  if (!patch_unseal(&image)) return false;
  patch_each_import(object, redirect, &count);
  patch_seal(&image);
  return count >= 2;
}
