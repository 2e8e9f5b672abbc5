/* The references of a Python object, with their names. */
#pragma once

#include <sys/types.h>

#include "engines/cpython/keepers/walk/graph.h"

/* PyArrayObject and PyArray_Descr after their heads. Every extension is compiled against these. */
struct array {
  uintptr_t data;
  int axes;
  const ssize_t *lengths, *strides;
  uintptr_t base, element;
  int flags;
};
struct array_element {
  uintptr_t type;
  char kind;
};

/* Visits each strong reference once, without a name. For an object that the collector knows, these
 * are the ones that the collector sees. */
void object_each_reference(uintptr_t object, edge_visitor *visit);

/* Visits the references that have a name, and then all of them. With `holds_variables`, a dict's
 * keys are the names of attributes. */
void object_each_named(uintptr_t object, bool holds_variables, edge_visitor *visit);

/* The same, but it stops after `max_items` of those that are not attributes, and returns how many
 * of them it took. */
size_t object_each_named_up_to(uintptr_t object, bool holds_variables, size_t max_items,
                               edge_visitor *visit);

/* Visits what else its words point at, as NODE_MEMORY or as an engine's object. */
void object_each_native(uintptr_t object, edge_visitor *visit);

/* The edge to the engine's object that it wraps, with a `to` of 0 for none. */
struct edge object_unwrap(uintptr_t object);

/* Its __dict__, or 0 if that has not been made. */
uintptr_t object_dict(uintptr_t object);

/* A frame as python/frames.h has it. */
void frame_each_local(uintptr_t frame, enum label label, edge_visitor *visit);
/* Where its stack of values starts. Where that ends is not kept while the frame runs. */
uintptr_t frame_stack(uintptr_t frame);
