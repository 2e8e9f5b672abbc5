/* How an engine tells the walk to follow its native objects. Its functions only read memory,
 * through native.h, since native threads go on running meanwhile. */
#pragma once

#include "engines/cpython/keepers/walk/graph.h"

struct native_class {
  void (*each_edge)(uintptr_t object, edge_visitor *visit);
  uint32_t (*references)(uintptr_t object); /* strong ones; 0 if they cannot be read */
  /* For a view of a block, such as a tensor: how much of it that takes. It may be NULL. */
  int64_t (*viewed_bytes)(uintptr_t object);
};

struct native_engine {
  const char *const *wrapper_types; /* the names of Python types, up to a NULL */
  /* The edge to what a wrapper holds, with a `to` of 0 if that is not recognised. `body` follows
   * the head of the Python object. */
  struct edge (*unwrap)(uintptr_t body);
  bool (*holds_wrapper)(uintptr_t object); /* whether it owns a reference to its wrapper */
  void (*forget)(void); /* a library may have been unloaded since the last look */
};

/* It ends with NULL. */
extern const struct native_engine *const native_engines[];
