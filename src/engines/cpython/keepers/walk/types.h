/* What an object's type says about where its references are. */
#pragma once

#include "engines/cpython/api/api.h"
#include "engines/cpython/api/layouts.h"

/* PyMemberDef. */
struct type_member {
  const char *name;
  int type;
  ssize_t offset;
  int flags;
  const char *help;
};

/* A PyTypeObject from its name on, which is the same in every version. */
struct type_slots {
  const char *name;
  ssize_t basic_bytes, item_bytes;
  void *dealloc, *before_flags[14];
  unsigned long flags;
  const char *help;
  int (*traverse)(void *object, int (*visit)(void *child, void *context), void *context);
  void *clear, *compare;
  ssize_t weak_list_offset;
  void *iter, *next, *methods;
  const struct type_member *members;
  void *properties;
  uintptr_t base, dict;
  void *get, *set;
  ssize_t dict_offset;
  void *init, *alloc, *create;
};

enum {
  TYPE_INLINE_VALUES = 1 << 2,
  TYPE_MANAGED_WEAK_LIST = 1 << 3,
  TYPE_MANAGED_DICT = 1 << 4,
  TYPE_IN_HEAP = 1 << 9,
  TYPE_COLLECTED = 1 << 14,
  TYPE_OF_TEXT = 1 << 28,
};

enum shape {
  SHAPE_OTHER,
  SHAPE_ATOM, /* it refers to nothing */
  SHAPE_DICT,
  SHAPE_TUPLE,
  SHAPE_COLLECTION,
  SHAPE_BUFFER,
  SHAPE_CLASS,
  SHAPE_MODULE,
  SHAPE_FUNCTION,
  SHAPE_CELL,
  SHAPE_GENERATOR,
  SHAPE_FRAME,
  SHAPE_WEAK,
  SHAPE_LRU_CACHE,
  SHAPE_ARRAY,
};

struct type {
  uintptr_t address;
  const struct type_slots *slots;
  const struct native_engine *engine; /* if it wraps one of that engine's objects */
  enum shape shape;
  bool has_native_blocks; /* its words may lead to blocks whose layout is not known */
  bool has_members;
  uint8_t header_bytes; /* from the start of an object's block */
};

/* A type may have been freed since the last look. */
void types_forget(void);

/* Valid until the next call. */
const struct type *type_of(uintptr_t object);

static inline uintptr_t word_at(uintptr_t address) { return *(const uintptr_t *)address; }

static inline const struct type_slots *type_slots(uintptr_t type) {
  return (const struct type_slots *)(type + python_layout.type_name);
}

static inline size_t object_head_bytes(void) { return python_layout.object_type + sizeof(void *); }

static inline bool object_is_text(uintptr_t object) {
  return type_of(object)->slots->flags & TYPE_OF_TEXT;
}

/* The items of a tuple. */
const uintptr_t *tuple_items(uintptr_t tuple, size_t *count);
