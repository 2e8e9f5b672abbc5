/* Writes JSON as it goes. `key` is NULL inside an array. Each object in an array starts a line,
 * so that a report can be read with grep and diff. */
#pragma once

#include "base/buffer.h"
#include "report/model/model.h"

struct json_writer {
  struct buffer *out;
  int depth;
  bool needs_comma;
};

/* `bracket` is '{' or '[', and then '}' or ']'. */
void put_open(struct json_writer *json, const char *key, char bracket);
void put_close(struct json_writer *json, char bracket);

void put_null(struct json_writer *json, const char *key);
void put_bool(struct json_writer *json, const char *key, bool value);
void put_integer(struct json_writer *json, const char *key, int64_t value);
/* These three write null for a negative value or NULL. `text` is valid UTF-8. */
void put_measured(struct json_writer *json, const char *key, int64_t value);
void put_real(struct json_writer *json, const char *key, double value);
void put_string(struct json_writer *json, const char *key, const char *text);

void put_strings(struct json_writer *json, const char *key, const char *const *texts, size_t count);
/* Writes "path" and "library". */
void put_op_name(struct json_writer *json, const struct report_op *op);

/* Writes the integer `from->field` under the field's name. */
#define PUT_FIELD(json, from, field) put_integer(json, #field, (from)->field)
