#include "engines/servers/watch/contexts.h"

#include <string.h>

#include "engines/cpython/api/calls.h"
#include "loader/objects.h"
#include "loader/patch.h"
#include "record/threads/guard.h"
#include "record/threads/tags.h"

static void *variable;
static bool is_set; /* in any context, ever */
static THREAD_LOCAL struct op *shown;

static void show(struct op *route) {
  if (route == shown) return;
  GUARDED(guard) {
    if (shown) tags_end_layer(guard.thread, (uintptr_t)&shown);
    if (route) tags_begin_borrowed(guard.thread, route, (uintptr_t)&shown, false);
    shown = route;
  }
}

/* It takes over the reference, which may be NULL. */
static struct op *route_in(void *holder) {
  if (!holder) return NULL;
  const struct request *request = (void *)python_api.PyBytes_AsString(holder);
  struct op *route = LOAD(request->is_open) ? LOAD(request->route) : request->route_before;
  python_api.Py_DecRef(holder);
  return route;
}

void *contexts_request(void) {
  void *holder = NULL;
  if (LOAD(is_set)) python_api.PyContextVar_Get(variable, NULL, &holder);
  return holder;
}

bool contexts_set_request(void *holder) {
  void *token = python_api.PyContextVar_Set(variable, holder);
  if (!LOAD(is_set)) STORE(is_set, true);
  python_api.Py_DecRef(token);
  return token;
}

void contexts_follow(void) { show(route_in(contexts_request())); }

struct op *contexts_shown(void) {
  return shown;
}

static python_entry *real_run;

/* Context.run. A context without a route runs for whatever the thread was working on. */
static void *run(void *context, void *const *arguments, size_t count, void *keywords) {
  struct op *before = shown, *route = NULL;
  if (LOAD(is_set) && python_api.PySequence_Contains(context, variable) > 0)
    route = route_in(python_api.PyObject_GetItem(context, variable));
  if (route) show(route);
  void *result = real_run(context, arguments, count, keywords);
  show(before);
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
  contexts_follow();
  return status;
}

static int leave(void *context) {
  int status = python_api.PyContext_Exit(context);
  contexts_follow();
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
