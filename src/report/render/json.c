/* Writes the model as its field tables describe it. */
#include "report/render/json.h"

#include "capture/format.h"
#include "report/model/section.h"
#include "report/render/tables.h"

struct walk {
  struct json_writer *json;
  const struct report_process *process;
};

static void write_keys(struct walk walk, const struct field_table *table, const void *owner);

static void write_object(struct walk walk, const char *key, const struct field_table *table,
                         const void *owner) {
  if (table->is_bare) {
    struct field list = *table->fields;
    list.key = key;
    write_keys(walk, &(struct field_table){.fields = &list, .field_count = 1}, owner);
    return;
  }
  if (table == &report_process_table) walk.process = owner;
  put_open(walk.json, key, '{');
  write_keys(walk, table, owner);
  put_close(walk.json, '}');
}

static void write_word_set(struct json_writer *json, const struct field *field, uint32_t set) {
  put_open(json, field->key, '[');
  for (size_t i = 0; i < field->word_count; i++)
    if (set >> i & 1) put_string(json, NULL, field->words[i]);
  put_close(json, ']');
}

/* `place` holds a member of `owner`, or an item of one of its lists. */
static void write_value(struct walk walk, const struct field *field, const void *owner,
                        const void *place) {
  struct json_writer *json = walk.json;
  const char *key = field->is_list ? NULL : field->key;
  switch (field->kind) {
    case KIND_COUNT: {
      int64_t value =
          field->count_of ? field->count_of(owner, walk.process) : *(const int64_t *)place;
      bool is_null = value < 0 && !field->required;
      is_null ? put_null(json, key) : put_integer(json, key, value);
      break;
    }
    case KIND_REAL:
      put_real(json, key, field->real_of ? field->real_of(owner) : *(const double *)place);
      break;
    case KIND_FLAG:
      put_bool(json, key, *(const bool *)place);
      break;
    case KIND_TEXT:
      put_string(json, key, field->text_of ? field->text_of(owner) : *(const char *const *)place);
      break;
    case KIND_WORD: {
      uint32_t word = *(const uint32_t *)place;
      put_string(json, key, word < field->word_count ? field->words[word] : NULL);
      break;
    }
    case KIND_WORD_SET:
      write_word_set(json, field, *(const uint32_t *)place);
      break;
    default:
      write_object(walk, key, field->table, place);
  }
}

static void write_null(void *json, const struct field *field, bool optional) {
  (void)optional;
  put_null(json, field->key);
}

static void write_field(struct walk walk, const struct field *field, const char *owner) {
  const char *place = owner + field->offset;
  if (field->is_pointer || field->is_list) place = *(const char *const *)place;
  static const enum tag_kind all_the_users[CAPTURE_MAX_DEPTH];
  if (!place && field->is_parallel && field->kind == KIND_WORD) place = (const char *)all_the_users;
  bool is_present = !field->is_present || field->is_present(owner);
  if (!is_present && field->omit_if_absent) return;
  if (field->kind == KIND_INLINE) {
    if (!place) place = field->table->stand_in;
    if (!is_present) table_each_key(field->table, write_null, walk.json);
    if (is_present && place) write_keys(walk, field->table, place);
  } else if (!is_present || (!place && (field->is_pointer || field->nullable))) {
    put_null(walk.json, field->key);
  } else if (field->is_list) {
    put_open(walk.json, field->key, '[');
    size_t length = place ? *(const size_t *)(owner + field->length_offset) : 0;
    for (size_t i = 0; i < length; i++)
      write_value(walk, field, owner, place + i * field_item_bytes(field));
    put_close(walk.json, ']');
  } else {
    write_value(walk, field, owner, place);
  }
}

static void write_keys(struct walk walk, const struct field_table *table, const void *owner) {
  for (const struct field *at = table->fields; at < table->fields + table->field_count; at++) {
    if (at->kind != KIND_SECTIONS) {
      write_field(walk, at, owner);
      continue;
    }
    SECTIONS_EACH(section)
      if (section_table(section, at)) write_keys(walk, section_table(section, at), owner);
  }
}

void report_json_object(struct json_writer *json, const char *key, const struct field_table *table,
                        const void *owner) {
  write_object((struct walk){json}, key, table, owner);
}

void report_json_process(struct json_writer *json, const struct report_process *process) {
  report_json_object(json, NULL, &report_process_table, process);
}

void report_json_begin(struct json_writer *json, const struct report *report) {
  put_open(json, NULL, '{');
  put_integer(json, "format", REPORT_FORMAT);
  put_integer(json, "masking", REPORT_MASKING);
  SECTIONS_EACH(section)
    if (section->report_fields) write_keys((struct walk){json}, section->report_fields, report);
  put_open(json, "processes", '[');
}

void report_json_end(struct json_writer *json) {
  put_close(json, ']');
  put_close(json, '}');
  buffer_puts(json->out, "\n");
}

void report_write_json(struct buffer *out, const struct report *report) {
  report_json_object(&(struct json_writer){.out = out}, NULL, &report_table, report);
  buffer_puts(out, "\n");
}
