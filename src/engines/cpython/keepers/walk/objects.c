/* The only code that is called is a type's tp_traverse, which the collector may call at any time,
 * and a few getters of the C API that return a field. */
#include "engines/cpython/keepers/walk/objects.h"

#include "engines/cpython/keepers/walk/native.h"
#include "engines/cpython/keepers/walk/types.h"
#include "features/keepers/format.h"

enum {
  MAX_RECORD_FIELDS = 8,
  MAX_BODY_BYTES = 512,
  MEMBER_OBJECT = 6,
  MEMBER_OBJECT_OR_ERROR = 16,
  REFERENCE_TAGS = 3, /* from 3.14, the low bits of a local; with both set it is a number */
  ARRAY_OWNS_DATA = 4,
};

/* PyDictValues, from 3.13. */
struct inline_values {
  uint8_t capacity, size, is_embedded, is_valid;
  uintptr_t items[];
};

/* PyDictUnicodeEntry. */
struct shared_key {
  uintptr_t name, unused;
};

static void offer(edge_visitor *visit, uintptr_t child, enum label label, const void *name) {
  if (child) visit((struct edge){child, NODE_OBJECT, label, name});
}

struct traversal {
  edge_visitor *visit;
  enum label label;
  const char *name;
};

static size_t items_left;

static bool take_item(void) {
  if (!items_left) return false;
  items_left--;
  return true;
}

/* Only a traversal with a label has a limit. */
static int on_child(void *child, void *context) {
  const struct traversal *traversal = context;
  if (traversal->label && !take_item()) return 1;
  offer(traversal->visit, (uintptr_t)child, traversal->label, traversal->name);
  return !graph_spend(1);
}

static void each_in_array(uintptr_t object, struct traversal *traversal) {
  const struct array *array = (const void *)(object + object_head_bytes());
  const struct array_element *element = (const void *)(array->element + object_head_bytes());
  offer(traversal->visit, array->base, LABEL_NONE, NULL);
  if (!array->data || !(array->flags & ARRAY_OWNS_DATA) || element->kind != 'O') return;
  size_t count = 1;
  for (int axis = 0; axis < array->axes; axis++) count *= (size_t)array->lengths[axis];
  for (size_t i = 0; i < count && (!traversal->label || take_item()) && graph_spend(1); i++)
    offer(traversal->visit, ((const uintptr_t *)array->data)[i], LABEL_ITEM, NULL);
}

/* An object of an extension may be half made until it is tracked. */
static void traverse(uintptr_t object, const struct type *type, struct traversal traversal) {
  bool is_whole = type->shape == SHAPE_DICT || type->shape == SHAPE_TUPLE ||
                  python_api.PyObject_GC_IsTracked((void *)object);
  if (is_whole && type->slots->traverse)
    type->slots->traverse((void *)object, on_child, &traversal);
  if (type->shape == SHAPE_ARRAY) each_in_array(object, &traversal);
}

void object_each_reference(uintptr_t object, edge_visitor *visit) {
  struct type type = *type_of(object);
  traverse(object, &type, (struct traversal){visit});
}

/* From 3.11 an instance's dict, or the values that stand for it, is kept before the object. */
static uintptr_t managed_word(uintptr_t object, const struct type_slots *slots) {
  if (python_layout.minor < 11 || !(slots->flags & TYPE_MANAGED_DICT)) return 0;
  return word_at(object - (python_layout.free_threaded ? 1 : 3) * sizeof(void *));
}

uintptr_t object_dict(uintptr_t object) {
  const struct type_slots *slots = type_of(object)->slots;
  if (slots->dict_offset > 0) return word_at(object + (size_t)slots->dict_offset);
  uintptr_t word = managed_word(object, slots);
  return word & 1 ? 0 : word;
}

/* The attributes of an instance that has no dict yet, or NULL. */
static const uintptr_t *values_of(uintptr_t object, const struct type_slots *slots,
                                  size_t *capacity) {
  if (python_layout.minor < 11 || !(slots->flags & TYPE_MANAGED_DICT)) return NULL;
  *capacity = SIZE_MAX;
  if (python_layout.minor == 11) return (const uintptr_t *)word_at(object - 4 * sizeof(void *));
  uintptr_t word = managed_word(object, slots);
  if (python_layout.minor == 12) return word & 1 ? (const uintptr_t *)(word + 1) : NULL;
  if (!(slots->flags & TYPE_INLINE_VALUES)) return NULL;
  const struct inline_values *values = (const void *)(object + (size_t)slots->basic_bytes);
  *capacity = values->capacity;
  return values->is_valid ? values->items : NULL;
}

/* Their names are kept once for the class. */
static void each_value(uintptr_t object, const struct type *type, edge_visitor *visit) {
  size_t capacity;
  const uintptr_t *values = values_of(object, type->slots, &capacity);
  if (!values || !(type->slots->flags & TYPE_IN_HEAP)) return;
  uintptr_t keys = word_at(type->address + python_layout.type_keys);
  if (!keys) return;
  size_t index_bytes = (size_t)1 << *(const uint8_t *)(keys + python_layout.keys_index_bits);
  const struct shared_key *entries = (const void *)(keys + python_layout.keys_index + index_bytes);
  size_t count = LESSER(word_at(keys + python_layout.keys_count), capacity);
  for (size_t i = 0; i < count; i++)
    offer(visit, values[i], LABEL_ATTRIBUTE, (const void *)entries[i].name);
}

/* __weakref__ is sometimes declared as a member. */
static void each_member(uintptr_t object, const struct type *type, edge_visitor *visit) {
  for (uintptr_t base = type->address; base; base = type_slots(base)->base)
    for (const struct type_member *at = type_slots(base)->members; at && at->name; at++)
      if ((at->type == MEMBER_OBJECT || at->type == MEMBER_OBJECT_OR_ERROR) && at->offset > 0 &&
          at->offset < type->slots->basic_bytes && at->offset != type->slots->weak_list_offset)
        offer(visit, word_at(object + (size_t)at->offset), LABEL_MEMBER, at->name);
}

static void each_in_dict(uintptr_t dict, bool holds_variables, edge_visitor *visit) {
  bool is_record = python_api.PyDict_Size((void *)dict) <= MAX_RECORD_FIELDS;
  enum label named = holds_variables ? LABEL_ATTRIBUTE : is_record ? LABEL_FIELD_KEY : LABEL_KEY;
  void *key, *value;
  for (ssize_t at = 0; python_api.PyDict_Next((void *)dict, &at, &key, &value) && graph_spend(2);) {
    if (!holds_variables && !take_item()) return;
    offer(visit, (uintptr_t)value, object_is_text((uintptr_t)key) ? named : LABEL_ITEM, key);
    offer(visit, (uintptr_t)key, LABEL_ITEM, NULL);
  }
}

static void each_in_tuple(uintptr_t tuple, edge_visitor *visit) {
  size_t count;
  const uintptr_t *items = tuple_items(tuple, &count);
  for (size_t i = 0; i < count && count <= MAX_RECORD_FIELDS; i++)
    offer(visit, items[i], LABEL_INDEX, (const void *)i);
}

/* Up to 3.10, a code object has three lists of names: locals, cells and free variables. */
static const uintptr_t *names_in(uintptr_t code, size_t list, size_t *count) {
  const uint16_t offsets[] = {python_layout.code_locals, python_layout.code_cells,
                              python_layout.code_free};
  *count = 0;
  return offsets[list] ? tuple_items(word_at(code + offsets[list]), count) : NULL;
}

void frame_each_local(uintptr_t frame, enum label label, edge_visitor *visit) {
  uintptr_t code = word_at(frame + python_layout.frame_code) & ~(uintptr_t)REFERENCE_TAGS;
  const uintptr_t *local = (const uintptr_t *)(frame + python_layout.frame_locals);
  for (size_t list = 0, count; list < 3; list++) {
    const uintptr_t *names = names_in(code, list, &count);
    for (size_t i = 0; i < count; i++, local++)
      if ((*local & REFERENCE_TAGS) != REFERENCE_TAGS)
        offer(visit, *local & ~(uintptr_t)REFERENCE_TAGS, label, (const void *)names[i]);
  }
}

uintptr_t frame_stack(uintptr_t frame) {
  uintptr_t code = word_at(frame + python_layout.frame_code) & ~(uintptr_t)REFERENCE_TAGS;
  size_t locals = 0;
  for (size_t list = 0, count; list < 3; list++) {
    names_in(code, list, &count);
    locals += count;
  }
  return frame + python_layout.frame_locals + locals * sizeof(void *);
}

static void each_in_function(uintptr_t function, edge_visitor *visit) {
  void *object = (void *)function;
  offer(visit, (uintptr_t)python_api.PyFunction_GetDefaults(object), LABEL_MEMBER, "__defaults__");
  offer(visit, (uintptr_t)python_api.PyFunction_GetKwDefaults(object), LABEL_MEMBER,
        "__kwdefaults__");
  uintptr_t closure = (uintptr_t)python_api.PyFunction_GetClosure(object);
  if (!closure) return;
  size_t cell_count, name_count;
  const uintptr_t *cells = tuple_items(closure, &cell_count);
  const uintptr_t *names = names_in((uintptr_t)python_api.PyFunction_GetCode(object),
                                    python_layout.code_free ? 2 : 0, &name_count);
  for (size_t i = 0; i < cell_count && cell_count <= name_count; i++)
    offer(visit, cells[i], LABEL_CLOSURE, (const void *)names[name_count - cell_count + i]);
}

/* A suspended frame's locals may be stale, so they only give names to what the traversal finds. */
static struct {
  uintptr_t frame, child;
  const void *name;
  edge_visitor *visit;
} suspended;

static void match_local(struct edge local) {
  if (local.to == suspended.child && !suspended.name) suspended.name = local.name;
}

static void name_as_local(struct edge edge) {
  suspended.child = edge.to;
  suspended.name = NULL;
  frame_each_local(suspended.frame, LABEL_ATTRIBUTE, match_local);
  if (suspended.name) offer(suspended.visit, edge.to, LABEL_SUSPENDED, suspended.name);
}

static void find_code(struct edge edge) {
  uintptr_t code = word_at(suspended.frame + python_layout.frame_code);
  if (edge.to == (code & ~(uintptr_t)REFERENCE_TAGS) &&
      type_of(edge.to)->address == (uintptr_t)python_api.code_type)
    suspended.child = edge.to;
}

/* A frame's code is valid if the object still refers to it. */
static void each_in_frame(uintptr_t object, const struct type *type, edge_visitor *visit) {
  bool is_generator = type->shape == SHAPE_GENERATOR;
  if (is_generator && !python_layout.generator_frame) return;
  suspended.frame = is_generator               ? object + python_layout.generator_frame
                    : python_layout.frame_data ? word_at(object + python_layout.frame_data)
                                               : object;
  suspended.child = 0;
  suspended.visit = visit;
  traverse(object, type, (struct traversal){find_code});
  if (suspended.child) traverse(object, type, (struct traversal){name_as_local});
}

static void each_named(uintptr_t object, bool holds_variables, edge_visitor *visit) {
  struct type type = *type_of(object);
  struct traversal rest = {visit, LABEL_OTHER};
  offer(visit, object_dict(object), LABEL_VARIABLES, NULL);
  if (type.slots->flags & TYPE_IN_HEAP) offer(visit, type.address, LABEL_MEMBER, "__class__");
  each_value(object, &type, visit);
  switch (type.shape) {
    case SHAPE_DICT:
      each_in_dict(object, holds_variables, visit);
      if (!type.has_members && !(type.slots->flags & TYPE_IN_HEAP)) return;
      break;
    case SHAPE_TUPLE:
      each_in_tuple(object, visit);
      rest.label = LABEL_ITEM;
      break;
    case SHAPE_COLLECTION:
      rest.label = LABEL_ITEM;
      break;
    case SHAPE_CELL:
      rest.label = LABEL_NONE;
      break;
    case SHAPE_FUNCTION:
      each_in_function(object, visit);
      break;
    case SHAPE_GENERATOR:
    case SHAPE_FRAME:
      each_in_frame(object, &type, visit);
      break;
    case SHAPE_LRU_CACHE:
      rest = (struct traversal){visit, LABEL_LAST, KEEPER_CACHE_STEP};
      break;
    default:
      break;
  }
  if (type.has_members) each_member(object, &type, visit);
  traverse(object, &type, rest);
}

size_t object_each_named_up_to(uintptr_t object, bool holds_variables, size_t max_items,
                               edge_visitor *visit) {
  items_left = max_items;
  each_named(object, holds_variables, visit);
  return max_items - items_left;
}

void object_each_named(uintptr_t object, bool holds_variables, edge_visitor *visit) {
  object_each_named_up_to(object, holds_variables, SIZE_MAX, visit);
}

struct edge object_unwrap(uintptr_t object) {
  const struct native_engine *engine = type_of(object)->engine;
  return engine ? engine->unwrap(object + object_head_bytes()) : (struct edge){0};
}

void object_each_native(uintptr_t object, edge_visitor *visit) {
  struct type type = *type_of(object);
  size_t end = LESSER((size_t)type.slots->basic_bytes, MAX_BODY_BYTES), capacity;
  uintptr_t values = (uintptr_t)values_of(object, type.slots, &capacity);
  /* The byte before them is the length of their block's header. */
  if (values && python_layout.minor <= 12)
    visit((struct edge){values - *(const uint8_t *)(values - 1), NODE_MEMORY});
  struct edge wrapped = object_unwrap(object);
  if (wrapped.to) {
    visit(wrapped);
    return;
  }
  switch (type.shape) {
    case SHAPE_ARRAY: {
      const struct array *array = (const void *)(object + object_head_bytes());
      /* A library may lend its own block, through a base that shows no way to it. */
      bool owns = array->flags & ARRAY_OWNS_DATA;
      if (owns || (array->base && type_of(array->base)->shape != SHAPE_ARRAY))
        visit((struct edge){array->data, NODE_MEMORY, .is_shared = !owns});
      visit((struct edge){(uintptr_t)array->lengths, NODE_MEMORY});
      return;
    }
    case SHAPE_OTHER:
    case SHAPE_BUFFER:
    case SHAPE_DICT:
    case SHAPE_COLLECTION:
      break;
    default:
      return;
  }
  for (size_t at = object_head_bytes(); at + sizeof(void *) <= end; at += sizeof(void *))
    if ((ssize_t)at != type.slots->weak_list_offset && word_at(object + at))
      visit(
          (struct edge){word_at(object + at), NODE_MEMORY, .is_shared = type.shape == SHAPE_OTHER});
}
