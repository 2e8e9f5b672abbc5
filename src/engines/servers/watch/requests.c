/* A request from its start to its end: the functions in C that this folder's scripts call. Its end
 * is all in C, because it may come in a weak reference's callback, where Python would drop what a
 * signal handler raises. */
#include <string.h>

#include "base/sys.h"
#include "engines/cpython/api/calls.h"
#include "engines/cpython/api/scripts.h"
#include "engines/servers/watch/contexts.h"
#include "engines/servers/watch/patterns.h"
#include "facts/facts.h"
#include "record/ledger/notes.h"
#include "record/ledger/state.h"
#include "record/threads/guard.h"

static struct { void *type, *method, *router, *path, *wsgi_method; } keys;
static bool misses_tasks;
static void *before_wsgi, *on_body_freed;

static void *open_holder(void) {
  void *holder = contexts_holder();
  return holder && LOAD(contexts_request_in(holder)->is_open) ? holder : NULL;
}

/* A client may send any word as the method. */
static const char *known_method(const char *method) {
  static const char *const methods[] = {"GET",     "POST",  "PUT",   "PATCH",   "DELETE",   "HEAD",
                                        "OPTIONS", "QUERY", "TRACE", "CONNECT", "WEBSOCKET"};
  for (size_t i = 0; i < COUNT_OF(methods); i++)
    if (strcmp(method, methods[i]) == 0) return methods[i];
  return "OTHER";
}

static void close_request(void *holder) {
  struct request *request = contexts_request_in(holder);
  if (!__atomic_exchange_n(&request->is_open, false, __ATOMIC_RELAXED)) return;
  contexts_follow();
  if (request->is_step) GUARDED(guard) {
      facts_end_request(guard.thread, LOAD(request->route),
                        sys_clock_ns(CLOCK_MONOTONIC) - request->start_ns);
    }
  python_api.Py_DecRef(request->body_watch); /* this may free the request */
}

/* Gives None inside an application that only passes its request on to this one. */
static void *begin(void *method_name, bool is_step, bool is_wsgi, bool may_be_mounted) {
  const char *method = method_name ? python_api.PyUnicode_AsUTF8(method_name) : "WEBSOCKET";
  if (!method) return NULL;
  void *holder = open_holder();
  const struct request *outer = contexts_request_in(holder);
  if (outer && outer->is_wsgi && outer->body) {
    close_request(holder); /* the server has not closed the last response */
    outer = NULL;
  }
  if (outer && may_be_mounted && !LOAD(outer->is_routed)) return NONE;
  if (is_step) GUARDED(guard) facts_begin_request();
  return contexts_open(&(struct request){.route_before = outer ? LOAD(outer->route) : NULL,
                                         .is_open = true,
                                         .is_step = is_step,
                                         .is_wsgi = is_wsgi,
                                         .start_ns = sys_clock_ns(CLOCK_MONOTONIC),
                                         .method = known_method(method)});
}

/* The second parameter of an application. It is borrowed, and None if it is missing. */
static void *second_of(void *const *arguments, size_t count, void *names, const char *wanted) {
  if (count > 1) return arguments[1];
  for (ssize_t i = names ? python_api.PyTuple_Size(names) : 0; i--;) {
    const char *name = python_api.PyUnicode_AsUTF8(python_api.PyTuple_GetItem(names, i));
    if (!name) return NULL;
    if (strcmp(name, wanted) == 0) return arguments[count + (size_t)i];
  }
  return python_api.none;
}

/* begin_wsgi(application, environ, start_response) */
QUICK_FOR_PYTHON(begin_wsgi) {
  void *first = ACQUIRE(before_wsgi);
  if (first) python_api.Py_DecRef(python_apply_unseen(first, NULL, 0, NULL));
  if (first && python_api.PyErr_Occurred()) return NULL;
  void *variables = second_of(arguments, count, names, "environ");
  void *method = variables ? python_api.PyObject_GetItem(variables, keys.wsgi_method) : NULL;
  void *request = method ? begin(method, true, true, true) : NULL;
  python_api.Py_DecRef(method);
  return request;
}

/* call_before_wsgi(function) */
FOR_PYTHON(call_before_wsgi) {
  void *function;
  TAKE("O", &function);
  PUBLISH(before_wsgi, python_keep(function));
  return NONE;
}

/* begin_asgi(application, scope, receive, send). A WebSocket may stay open for hours, so it has a
 * route but is no step. */
QUICK_FOR_PYTHON(begin_asgi) {
  if (LOAD(misses_tasks)) return NONE;
  void *scope = second_of(arguments, count, names, "scope"), *method = NULL, *request = NULL;
  void *type = scope ? python_api.PyObject_GetItem(scope, keys.type) : NULL;
  const char *kind = type ? python_api.PyUnicode_AsUTF8(type) : NULL;
  int has_router = kind ? python_api.PySequence_Contains(scope, keys.router) : -1;
  if (has_router >= 0 && strcmp(kind, "http") == 0) {
    method = python_api.PyObject_GetItem(scope, keys.method);
    if (method) request = begin(method, true, false, has_router);
  } else if (has_router >= 0) {
    request = strcmp(kind, "websocket") == 0 ? begin(NULL, false, false, has_router) : NONE;
  }
  python_api.Py_DecRef(method);
  python_api.Py_DecRef(type);
  return request;
}

/* body_freed(request, watch) */
QUICK_FOR_PYTHON(body_freed) {
  if (count) close_request(*arguments);
  return NONE;
}

/* end_with(request, body). It ends when `body` is freed or closed, or now if that cannot be seen.
 * The body is never wrapped: servers look at its type. */
QUICK_FOR_PYTHON(end_with) {
  void *holder = arguments[0], *body = arguments[count - 1];
  struct request *request = contexts_request_in(holder);
  if (body != python_api.none && !request->body && LOAD(request->is_open)) {
    void *callback = python_api.PyMethod_New(on_body_freed, holder);
    request->body = body;
    request->body_watch = callback ? python_api.PyWeakref_NewRef(body, callback) : NULL;
    python_api.Py_DecRef(callback);
    if (request->body_watch) return NONE;
    python_api.PyErr_Clear(); /* no code of the program's has run */
  }
  close_request(holder);
  return NONE;
}

/* closing(body). Gives the request that ends with it, or None. */
QUICK_FOR_PYTHON(closing) {
  void *holder = count ? open_holder() : NULL;
  return holder && contexts_request_in(holder)->body == *arguments ? python_keep(holder) : NONE;
}

static void append(char *text, size_t capacity, const char *more) {
  size_t used = strlen(text), length = strnlen(more, capacity - 1 - used);
  memcpy(text + used, more, length);
  text[used + length] = 0;
}

/* It is masked before it is cut, since a part of a secret is no longer known for one. */
static void append_pattern(char *text, size_t capacity, const char *pattern) {
  char masked[8 * CAPTURE_MAX_NAME];
  *masked = 0;
  append(masked, sizeof masked, pattern);
  patterns_mask(masked);
  append(text, capacity, masked);
}

/* The request that has yet to find its route. */
static struct request *unrouted(void) {
  struct request *request = contexts_request_in(open_holder());
  return request && !LOAD(request->is_routed) ? request : NULL;
}

/* `text` is None if no route matched. Gives None, or NULL with an exception set. */
static void *set_route(struct request *request, void *text, bool is_final) {
  const char *pattern = text == python_api.none ? NULL : python_api.PyUnicode_AsUTF8(text);
  if (!pattern && text != python_api.none) return NULL;
  char name[2 * CAPTURE_MAX_NAME];
  *name = 0;
  append(name, sizeof name, request->method);
  append(name, sizeof name, " ");
  if (pattern && request->prefix) append(name, sizeof name, request->prefix);
  if (!pattern) pattern = "(no route)";
  char *end = name + strlen(name);
  append(name, sizeof name, pattern);
  GUARDED(guard) {
    /* Masking is slow, and a name that is known as it stands has nothing to mask. */
    struct op *known = facts_known_route(guard.thread, name);
    *end = 0;
    if (!known) append_pattern(name, sizeof name, pattern);
    STORE(request->route, known ?: facts_route(guard.thread, name));
  }
  STORE(request->is_routed, is_final);
  contexts_show(LOAD(request->route));
  return NONE;
}

/* route(pattern, is_final) */
QUICK_FOR_PYTHON(route) {
  struct request *request = count == 2 ? unrouted() : NULL;
  return request ? set_route(request, arguments[0], python_api.PyObject_IsTrue(arguments[1]))
                 : NONE;
}

/* route_by_path(route, ...), for an object whose `path` is the pattern. */
QUICK_FOR_PYTHON(route_by_path) {
  if (!count) return NONE;
  void *path = python_api.PyObject_GetAttr(arguments[0], keys.path);
  if (!path) return NULL;
  struct request *request = unrouted();
  void *result = request ? set_route(request, path, true) : NONE;
  python_api.Py_DecRef(path);
  return result;
}

FOR_PYTHON(mount) {
  const char *pattern;
  TAKE("s", &pattern);
  struct request *request = unrouted();
  char prefix[CAPTURE_MAX_NAME + 1] = "";
  if (request) GUARDED(guard) {
      if (request->prefix) append(prefix, sizeof prefix, request->prefix);
      append_pattern(prefix, sizeof prefix, pattern);
      /* A route's name lasts, and it gets no row until something is charged to it. */
      if (*prefix) request->prefix = facts_route(guard.thread, prefix)->name;
    }
  return NONE;
}

/* This thread's route as a number for `borrow`, or 0. */
FOR_PYTHON(lend) {
  TAKE("");
  return python_api.Py_BuildValue("I", contexts_shown() ? contexts_shown()->id : 0);
}

/* Begins work for a route that is no request of its own. `end_with` ends it. */
FOR_PYTHON(borrow) {
  unsigned id;
  TAKE("I", &id);
  struct request request = {.is_open = true, .is_routed = true};
  GUARDED(guard) request.route = ops_by_id(id);
  return contexts_open(&request);
}

static void *on_switch(void *next, void *arguments) {
  contexts_follow();
  return next == python_api.none ? NONE : python_api.PyObject_Call(next, arguments, NULL);
}

/* follower(next). Gives a function that follows the current context, and then calls `next`. */
FOR_PYTHON(follower) {
  static const struct python_function follow = {"follow", on_switch, PYTHON_VARARGS};
  void *next;
  TAKE("O", &next);
  return python_api.PyCFunction_NewEx(&follow, next, NULL);
}

FOR_PYTHON(is_wanted) {
  bool wanted = false;
  TAKE("");
  GUARDED(guard) wanted = recorder_has(FEATURE_ROUTES);
  return python_api.Py_BuildValue("i", wanted);
}

FOR_PYTHON(watch_contexts) {
  static const struct python_function freed = QUICK_FUNCTION(body_freed);
  TAKE("");
  void *(*const key)(const char *) = python_api.PyUnicode_InternFromString;
  bool is_watched =
      (keys.type = key("type")) && (keys.method = key("method")) && (keys.router = key("router")) &&
      (keys.path = key("path")) && (keys.wsgi_method = key("REQUEST_METHOD")) &&
      (on_body_freed = python_api.PyCFunction_NewEx(&freed, NULL, NULL)) && contexts_watch();
  STORE(misses_tasks, false);
  STORE(before_wsgi, NULL);
  return python_api.PyErr_Occurred() ? NULL : python_api.Py_BuildValue("i", is_watched);
}

/* watch_module(a type that an extension module defines) */
FOR_PYTHON(watch_module) {
  void *type;
  TAKE("O", &type);
  bool is_watched = contexts_watch_module(type);
  if (!is_watched) STORE(misses_tasks, true);
  return python_api.Py_BuildValue("i", is_watched);
}

FOR_PYTHON(attached) {
  const char *name;
  TAKE("s", &name);
  GUARDED(guard) notes_attached("%s routes", name);
  return NONE;
}

FOR_PYTHON(warn) {
  const char *reason;
  TAKE("s", &reason);
  GUARDED(guard) notes_warn("routes_unnamed", "Some or all routes are not named: %s.", reason);
  return NONE;
}

const struct script_functions servers_functions = {
    "servers",
    (const struct python_function[]){{"attached", attached, PYTHON_VARARGS},
                                     QUICK_FUNCTION(begin_asgi),
                                     QUICK_FUNCTION(begin_wsgi),
                                     {"borrow", borrow, PYTHON_VARARGS},
                                     {"call_before_wsgi", call_before_wsgi, PYTHON_VARARGS},
                                     QUICK_FUNCTION(closing),
                                     QUICK_FUNCTION(end_with),
                                     {"follower", follower, PYTHON_VARARGS},
                                     {"is_wanted", is_wanted, PYTHON_VARARGS},
                                     {"lend", lend, PYTHON_VARARGS},
                                     {"mount", mount, PYTHON_VARARGS},
                                     QUICK_FUNCTION(route),
                                     QUICK_FUNCTION(route_by_path),
                                     {"warn", warn, PYTHON_VARARGS},
                                     {"watch_contexts", watch_contexts, PYTHON_VARARGS},
                                     {"watch_module", watch_module, PYTHON_VARARGS},
                                     {0}}};
