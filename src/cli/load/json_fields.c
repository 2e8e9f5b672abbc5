/* The first fault is kept, and reading carries on with harmless values. Only a table's `finish`
 * relies on the values, so it is not called after a fault. */
#include "cli/load/json_fields.h"

#include <string.h>

#include "base/buffer.h"
#include "base/secrets.h"
#include "report/model/section.h"

struct document {
  struct arena *arena;
  const char *problem;
  bool keys_are_checked;
};

/* A value and the way to it. */
struct saved {
  struct document *document;
  const json_t *value; /* NULL if it is missing or null */
  const struct saved *parent;
  const char *key; /* NULL in an array */
  size_t index;
};

static void write_place(struct buffer *out, const struct saved *at) {
  if (!at->parent) return;
  write_place(out, at->parent);
  if (at->key) {
    buffer_printf(out, "%s%s", out->length ? "." : "", at->key);
  } else {
    buffer_printf(out, "[%zu]", at->index);
  }
}

static void fault(const struct saved *at, const char *expected) {
  if (at->document->problem) return;
  struct buffer problem = {.arena = at->document->arena};
  write_place(&problem, at);
  buffer_printf(&problem, " %s be %s", at->value ? "should" : "is missing; it should", expected);
  at->document->problem = problem.text;
}

static const json_t *unless_null(const json_t *value) { return json_is_null(value) ? NULL : value; }

static struct saved member_of(const struct saved *object, const char *key) {
  return (struct saved){object->document, unless_null(json_object_get(object->value, key)), object,
                        key};
}

static struct saved item_of(const struct saved *list, size_t index) {
  return (struct saved){list->document, unless_null(json_array_get(list->value, index)), list, NULL,
                        index};
}

/* Tools that hold every number as a double write 1024.0 or 1e+16. */
static int64_t as_integer(const struct saved *at) {
  if (json_is_integer(at->value)) return json_integer_value(at->value);
  double real = json_real_value(at->value);
  if (json_is_real(at->value) && real > -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real)
    return (int64_t)real;
  fault(at, "a whole number");
  return 0;
}

static int64_t as_count(const struct saved *at) {
  int64_t count = as_integer(at);
  if (count < 0) fault(at, "0 or more");
  return count;
}

static double as_real(const struct saved *at) {
  if (!json_is_number(at->value) || json_number_value(at->value) < 0)
    fault(at, "a number, 0 or more");
  return json_number_value(at->value);
}

/* What an older memspy saved is masked as it would be today. Advice repeats a leak's chain. */
static const char *masked(const struct saved *at, const char *text) {
  const char *key = at->key ? at->key : "";
  bool may_hold_chain = strcmp(key, "kept_by") == 0 || strcmp(key, "text") == 0;
  if (may_hold_chain && !at->document->keys_are_checked)
    text = secrets_mask(at->document->arena, text, SECRETS_IN_OLD_CHAIN);
  return secrets_mask(at->document->arena, text,
                      strcmp(key, "command") == 0  ? SECRETS_IN_COMMAND
                      : strcmp(key, "source") == 0 ? SECRETS_IN_SOURCE
                                                   : SECRETS_IN_NAME);
}

static const char *as_text(const struct saved *at) {
  if (!json_is_string(at->value)) fault(at, "a string");
  const char *text = json_string_value(at->value);
  return text ? masked(at, arena_printf(at->document->arena, "%s", text)) : "";
}

/* Gives word_count for an unknown word, which a newer memspy may have written. */
static uint32_t find_word(const struct saved *at, const struct field *field) {
  const char *text = as_text(at);
  uint32_t word = 0;
  while (word < field->word_count && (!field->words[word] || strcmp(text, field->words[word]) != 0))
    word++;
  return word;
}

static uint32_t as_word(const struct saved *at, const struct field *field) {
  uint32_t word = find_word(at, field);
  if (word < field->word_count) return word;
  if (!field->required) return 0;
  struct buffer words = {.arena = at->document->arena};
  for (size_t i = 0; i < field->word_count; i++)
    if (field->words[i])
      buffer_printf(&words, "%s%s",
                    !words.length               ? ""
                    : i + 1 < field->word_count ? ", "
                                                : " or ",
                    field->words[i]);
  fault(at, words.text);
  return 0;
}

static uint32_t as_word_set(const struct saved *at, const struct field *field) {
  if (!json_is_array(at->value)) fault(at, "a list");
  uint32_t set = 0;
  for (size_t i = 0; i < json_array_size(at->value); i++) {
    struct saved item = item_of(at, i);
    uint32_t word = find_word(&item, field);
    if (word < field->word_count) set |= 1U << word;
  }
  return set;
}

static void read_keys(const struct saved *object, const struct field_table *table, void *owner);
static void read_list(const struct saved *list, const struct field *field, char *owner);

/* An object that is missing has its keys read too, so that its figures become unmeasured. */
static void read_value(const struct saved *at, const struct field *field, bool required,
                       void *place) {
  bool has = at->value || required;
  switch (field->kind) {
    case KIND_COUNT:
      *(int64_t *)place = has ? as_count(at) : field->zero_if_missing ? 0 : REPORT_UNMEASURED;
      break;
    case KIND_REAL:
      *(double *)place = has ? as_real(at) : REPORT_UNMEASURED;
      break;
    case KIND_FLAG:
      if (has && !json_is_boolean(at->value)) fault(at, "true or false");
      *(bool *)place = json_is_true(at->value);
      break;
    case KIND_TEXT:
      *(const char **)place = has ? as_text(at) : NULL;
      break;
    case KIND_WORD:
      *(uint32_t *)place = has ? as_word(at, field) : 0;
      break;
    case KIND_WORD_SET:
      *(uint32_t *)place = has ? as_word_set(at, field) : 0;
      break;
    default:
      if (field->table->is_bare) {
        read_list(at, field->table->fields, place);
        break;
      }
      if (has && !json_is_object(at->value)) fault(at, "an object");
      read_keys(at, field->table, place);
  }
}

static void read_list(const struct saved *list, const struct field *field, char *owner) {
  if (!list->value && !field->required) return;
  if (!json_is_array(list->value)) fault(list, "a list");
  size_t length = json_array_size(list->value), capacity = 1;
  if (field->is_parallel && length != *(size_t *)(owner + field->length_offset)) return;
  while (capacity < length) capacity *= 2; /* as ARENA_APPEND builds it */
  char *items = arena_alloc(list->document->arena, capacity, field_item_bytes(field));
  *(void **)(owner + field->offset) = items;
  *(size_t *)(owner + field->length_offset) = length;
  bool required = field->kind == KIND_OBJECT || field->kind == KIND_TEXT;
  for (size_t i = 0; i < length; i++) {
    struct saved item = item_of(list, i);
    read_value(&item, field, required, items + i * field_item_bytes(field));
  }
}

static void *new_struct(const struct saved *at, const struct field *field, void *pointer) {
  return *(void **)pointer = arena_alloc(at->document->arena, 1, field->table->struct_bytes);
}

static bool has_first_key(const struct saved *object, const struct field_table *table) {
  while (table->fields->kind == KIND_INLINE) table = table->fields->table;
  return member_of(object, table->fields->key).value;
}

static void read_inline(const struct saved *object, const struct field *field, void *place) {
  bool may_be_absent = (field->is_pointer || field->is_present) && !field->required;
  if (field->is_pointer && field->table->stand_in) {
    place = *(void **)place;
  } else if (may_be_absent && !has_first_key(object, field->table)) {
    place = NULL;
  } else if (field->is_pointer) {
    place = new_struct(object, field, place);
  }
  if (place) read_keys(object, field->table, place);
}

static void read_member(const struct saved *object, const struct field *field, char *owner) {
  struct saved member = member_of(object, field->key);
  void *place = owner + field->offset;
  bool may_be_null = field->kind == KIND_OBJECT && (field->is_pointer || field->is_present);
  if (field->is_list) {
    read_list(&member, field, owner);
  } else if (member.value || field->required || !may_be_null) {
    if (field->is_pointer) place = new_struct(&member, field, place);
    read_value(&member, field, field->required, place);
  }
}

static void read_keys(const struct saved *object, const struct field_table *table, void *owner) {
  for (const struct field *at = table->fields; at < table->fields + table->field_count; at++) {
    if (at->kind == KIND_SECTIONS) {
      SECTIONS_EACH(section)
        if (section_table(section, at)) read_keys(object, section_table(section, at), owner);
    } else if (at->kind == KIND_INLINE) {
      read_inline(object, at, (char *)owner + at->offset);
    } else if (!at->is_derived) {
      read_member(object, at, owner);
    }
  }
  if (!table->finish || object->document->problem) return;
  const char *expected = table->finish(object->document->arena, owner);
  if (expected) fault(object, expected);
}

const char *json_fields_read(struct arena *arena, const json_t *object,
                             const struct field_table *table, void *owner) {
  struct document document = {arena, .keys_are_checked = json_object_get(object, "masking")};
  read_keys(&(struct saved){&document, object}, table, owner);
  return document.problem;
}
