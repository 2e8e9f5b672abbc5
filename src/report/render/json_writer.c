#include "report/render/json_writer.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

static void add_quoted(struct buffer *out, const char *text) {
  buffer_puts(out, "\"");
  while (*text) {
    size_t plain = 0;
    while ((unsigned char)text[plain] >= ' ' && text[plain] != 0x7F && text[plain] != '"' &&
           text[plain] != '\\')
      plain++;
    buffer_add(out, text, plain);
    text += plain;
    if (*text)
      buffer_printf(out, *text == '"' || *text == '\\' ? "\\%c" : "\\u%04x", *text), text++;
  }
  buffer_puts(out, "\"");
}

static void begin_value(struct json_writer *json, const char *key, bool on_new_line) {
  if (json->needs_comma) buffer_puts(json->out, on_new_line ? "," : ", ");
  if (on_new_line) buffer_printf(json->out, "\n%*s", json->depth, "");
  json->needs_comma = true;
  if (!key) return;
  add_quoted(json->out, key);
  buffer_puts(json->out, ": ");
}

void put_open(struct json_writer *json, const char *key, char bracket) {
  begin_value(json, key, !key && bracket == '{' && json->depth);
  buffer_add(json->out, &bracket, 1);
  json->depth++;
  json->needs_comma = false;
}

void put_close(struct json_writer *json, char bracket) {
  buffer_add(json->out, &bracket, 1);
  json->depth--;
  json->needs_comma = true;
}

static void put_word(struct json_writer *json, const char *key, const char *word) {
  begin_value(json, key, false);
  buffer_puts(json->out, word);
}

void put_null(struct json_writer *json, const char *key) { put_word(json, key, "null"); }

void put_bool(struct json_writer *json, const char *key, bool value) {
  put_word(json, key, value ? "true" : "false");
}

void put_integer(struct json_writer *json, const char *key, int64_t value) {
  begin_value(json, key, false);
  buffer_printf(json->out, "%" PRId64, value);
}

void put_measured(struct json_writer *json, const char *key, int64_t value) {
  if (value < 0) {
    put_null(json, key);
  } else {
    put_integer(json, key, value);
  }
}

void put_real(struct json_writer *json, const char *key, double value) {
  struct number number = number_fixed(value, 9);
  char *last = number.text + strlen(number.text) - 1;
  while (*last == '0' && last[-1] != '.') *last-- = 0;
  put_word(json, key, value >= 0 ? number.text : "null");
}

void put_string(struct json_writer *json, const char *key, const char *text) {
  put_word(json, key, text ? "" : "null");
  if (text) add_quoted(json->out, text);
}

void put_strings(struct json_writer *json, const char *key, const char *const *texts,
                 size_t count) {
  put_open(json, key, '[');
  for (size_t i = 0; i < count; i++) put_string(json, NULL, texts[i]);
  put_close(json, ']');
}

void put_op_name(struct json_writer *json, const struct report_op *op) {
  put_strings(json, "path", op->path.names, op->path.depth);
  put_string(json, "library", op->library);
}
