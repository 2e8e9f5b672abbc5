/* Keeps a thread's tag at the route of the request that it is working for.
 *
 * A request lives in a context variable, which Python hands on to tasks, callbacks and the threads
 * of asynchronous frameworks. memspy keeps tags by thread, so each change of context is watched.
 * Call these with the GIL, outside a guard. */
#pragma once

#include "record/ledger/ops.h"

/* It lies in a bytes object that only memspy reads, so Python frees it with the last context. */
struct request {
  struct op *route; /* NULL until it is known */
  /* What outlives a request may go on to work for others: a connection, or a task that it started.
   * So from its end, its contexts have the route that they had before it. */
  struct op *route_before;
  bool is_open, is_routed, is_step, is_wsgi;
  int64_t start_ns;
  const char *method;
  const void *body; /* the coroutine or the iterable whose end is the request's; not kept alive */
  void *body_watch; /* a weak reference to that */
  char prefix[CAPTURE_MAX_NAME + 1]; /* the patterns under which the application is mounted */
};

/* Returns false if this Python's contexts cannot be watched. */
bool contexts_watch(void);
/* Watches those that the extension module which holds `address` enters through the C API. */
bool contexts_watch_module(const void *address);

/* A new reference to the object that holds the current context's request, or NULL. */
void *contexts_request(void);
/* Returns false with an exception set. */
bool contexts_set_request(void *holder);

/* Brings this thread's tag up to date. */
void contexts_follow(void);
struct op *contexts_shown(void);
