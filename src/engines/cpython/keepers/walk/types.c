#include "engines/cpython/keepers/walk/types.h"

#include <string.h>

#include "engines/cpython/keepers/walk/engine.h"
#include "loader/symbols.h"

enum { COLLECTOR_HEADER_BYTES = 16, MANAGED_HEADER_BYTES = 16 };

static const struct {
  const char *name;
  enum shape shape;
} known_shapes[] = {
    {"int", SHAPE_ATOM},
    {"float", SHAPE_ATOM},
    {"str", SHAPE_ATOM},
    {"bytes", SHAPE_ATOM},
    {"NoneType", SHAPE_ATOM},
    {"dict", SHAPE_DICT},
    {"frozendict", SHAPE_DICT},
    {"tuple", SHAPE_TUPLE},
    {"list", SHAPE_COLLECTION},
    {"set", SHAPE_COLLECTION},
    {"frozenset", SHAPE_COLLECTION},
    {"collections.deque", SHAPE_COLLECTION},
    {"bytearray", SHAPE_BUFFER},
    {"array.array", SHAPE_BUFFER},
    {"type", SHAPE_CLASS},
    {"module", SHAPE_MODULE},
    {"function", SHAPE_FUNCTION},
    {"cell", SHAPE_CELL},
    {"generator", SHAPE_GENERATOR},
    {"coroutine", SHAPE_GENERATOR},
    {"async_generator", SHAPE_GENERATOR},
    {"frame", SHAPE_FRAME},
    {"weakref", SHAPE_WEAK},
    {"weakproxy", SHAPE_WEAK},
    {"weakcallableproxy", SHAPE_WEAK},
    {"weakref.ReferenceType", SHAPE_WEAK},
    {"weakref.ProxyType", SHAPE_WEAK},
    {"weakref.CallableProxyType", SHAPE_WEAK},
    {"functools._lru_cache_wrapper", SHAPE_LRU_CACHE},
    {"numpy.ndarray", SHAPE_ARRAY},
};

static struct type types[1024];

void types_forget(void) { memset(types, 0, sizeof types); }

static bool is_foreign(const void *function) {
  return function && symbols_object_at(function) != symbols_object_at(python_api.PyDict_Next);
}

static bool is_named_by_c_code(const struct type_slots *slots) {
  return !(slots->flags & TYPE_IN_HEAP) || is_foreign(slots->dealloc);
}

/* A class of the program's may bear any name. So a name decides how an object is read only if its
 * type is static, or if a wrong guess would change no more than a label. */
static enum shape shape_of(const struct type_slots *slots) {
  for (size_t i = 0; i < COUNT_OF(known_shapes); i++) {
    enum shape shape = known_shapes[i].shape;
    if (*slots->name != *known_shapes[i].name || strcmp(slots->name, known_shapes[i].name) != 0)
      continue;
    if (is_named_by_c_code(slots)) return shape;
    if (strchr(slots->name, '.') &&
        (shape == SHAPE_COLLECTION || shape == SHAPE_BUFFER || shape == SHAPE_LRU_CACHE))
      return shape;
  }
  return SHAPE_OTHER;
}

static const struct native_engine *engine_of(const char *type_name) {
  for (const struct native_engine *const *at = native_engines; *at; at++)
    for (const char *const *name = (*at)->wrapper_types; *name; name++)
      if (strcmp(*name, type_name) == 0) return *at;
  return NULL;
}

static void learn(struct type *type, uintptr_t address) {
  *type = (struct type){address, type_slots(address)};
  for (uintptr_t base = address; base; base = type_slots(base)->base) {
    const struct type_slots *slots = type_slots(base);
    if (!type->shape) type->shape = shape_of(slots);
    const struct native_engine *engine = engine_of(slots->name);
    if (engine && is_named_by_c_code(slots)) type->engine = engine;
    type->has_members |= slots->members && slots->members->name;
  }
  unsigned long flags = type->slots->flags;
  if (type->shape == SHAPE_ATOM && flags & TYPE_COLLECTED) type->shape = SHAPE_OTHER;
  type->has_native_blocks = type->shape == SHAPE_OTHER || type->shape == SHAPE_COLLECTION;
  if (flags & TYPE_COLLECTED && !python_layout.free_threaded)
    type->header_bytes += COLLECTOR_HEADER_BYTES;
  if (python_layout.minor >= 11 && flags & (TYPE_MANAGED_DICT | TYPE_MANAGED_WEAK_LIST))
    type->header_bytes += MANAGED_HEADER_BYTES;
}

const struct type *type_of(uintptr_t object) {
  uintptr_t address = word_at(object + python_layout.object_type);
  struct type *type = &types[(address * 0x9E3779B97F4A7C15 >> 40) % COUNT_OF(types)];
  if (UNLIKELY(type->address != address)) learn(type, address);
  return type;
}

const uintptr_t *tuple_items(uintptr_t tuple, size_t *count) {
  *count = word_at(tuple + object_head_bytes());
  return (const uintptr_t *)(tuple + python_layout.tuple_items);
}
