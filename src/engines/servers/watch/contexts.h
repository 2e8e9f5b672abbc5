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
  const void *body;   /* the coroutine or the iterable whose end is the request's; not kept alive */
  void *body_watch;   /* a weak reference to that */
  const char *prefix; /* the patterns under which the application is mounted, or NULL */
};

/* Returns false if this Python's contexts cannot be watched. */
bool contexts_watch(void);
/* Watches those that the extension module which holds `address` enters through the C API. */
bool contexts_watch_module(const void *address);

/* The request in `holder`, which may be NULL. */
struct request *contexts_request_in(void *holder);
/* The object that holds the current context's request, or NULL. The context keeps it alive. */
void *contexts_holder(void);
/* Makes `request` the current context's. Gives a new reference to its holder, or NULL with an
 * exception set. */
void *contexts_open(const struct request *request);

/* Brings this thread's tag up to date. */
void contexts_follow(void);
/* The same, for a caller that knows the current context's route. */
void contexts_show(struct op *route);
struct op *contexts_shown(void);
