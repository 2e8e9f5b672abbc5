#include "features/measure/text.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "features/roles/model.h"
#include "report/render/json_writer.h"

enum { SOURCE_COLUMNS = 80 };

static const char *signed_bytes(struct arena *arena, int64_t bytes) {
  return arena_printf(arena, "%s%s", bytes < 0 ? "-" : "", number_bytes(llabs(bytes)).text);
}

static const char *line_of(struct arena *arena, const char *text, int64_t number) {
  while (--number > 0 && (text = strchr(text, '\n'))) text++;
  if (!text) return "";
  text += strspn(text, " \t");
  return arena_printf(arena, "%.*s", (int)strcspn(text, "\r\n"), text);
}

struct row {
  const char *size, *label, *source;
};

static struct row make_row(struct arena *arena, const struct measured_line *line,
                           const struct measure_cell *cell) {
  struct row row = {arena_printf(arena, "%s%s", line->estimated ? "~" : "",
                                 signed_bytes(arena, line->at_peak_bytes)),
                    line->place ? report_place_label(arena, line->place) : "(no line)",
                    line->source};
  while (line->place && cell->file && strcmp(cell->file, line->place->file) != 0) cell++;
  if (line->place && cell->file) {
    row.label = arena_printf(arena, "%s:%lld", cell->label, (long long)line->place->line);
    row.source = line_of(arena, cell->text, line->place->line);
  }
  row.label = utf8_printable(arena, row.label);
  row.source = utf8_fit(arena, utf8_printable(arena, row.source ? row.source : ""), SOURCE_COLUMNS);
  return row;
}

static void write_roles(struct buffer *out, const struct measured *measured) {
  struct buffer parts = {.arena = out->arena};
  bool says_something = false;
  for (const struct measured_role *at = measured->roles; at < measured->roles + ROLE_COUNT; at++) {
    if (!measured_is_shown(measured, at->at_peak_bytes)) continue;
    buffer_printf(&parts, "%s%s %s", parts.length ? ", " : "", report_role_label(at->role),
                  signed_bytes(out->arena, at->at_peak_bytes));
    says_something |= at->role != ROLE_OTHER;
  }
  if (says_something) buffer_printf(out, "\n  Made of %s.", parts.text);
}

static void write_lines(struct buffer *out, const struct measured *measured,
                        const struct measure_cell *cells) {
  struct arena *arena = out->arena;
  struct row *rows = NULL;
  size_t count = 0, columns = 0;
  int64_t rest = measured->peak_bytes;
  for (size_t i = 0; i < measured->line_count; i++) {
    if (!measured->lines[i].is_leading) continue;
    *ARENA_APPEND(arena, rows, count) = make_row(arena, &measured->lines[i], cells);
    rest -= measured->lines[i].at_peak_bytes;
  }
  const char *more = arena_printf(arena, "%zu more", measured->line_count - count);
  if (measured_is_shown(measured, rest))
    *ARENA_APPEND(arena, rows, count) = (struct row){signed_bytes(arena, rest), more, ""};
  for (size_t i = 0; i < count; i++) columns = GREATER(columns, utf8_width(rows[i].label));
  bool any_estimated = false, any_negative = false;
  for (const struct row *row = rows; row && row < rows + count; row++) {
    int gap = *row->source ? (int)(columns - utf8_width(row->label)) + 2 : 0;
    buffer_printf(out, "\n%12s  %s%*s%s", row->size, row->label, gap, "", row->source);
    any_estimated |= *row->size == '~';
    any_negative |= strchr(row->size, '-') != NULL;
  }
  if (any_estimated) buffer_puts(out, "\n  ~ is estimated from samples.");
  if (any_negative)
    buffer_puts(out, "\n  A negative figure is memory from before the start that was freed.");
}

void measure_write(struct buffer *out, const struct measured *measured,
                   const struct measure_cell *cells) {
  struct arena *arena = out->arena;
  struct json_writer json = {.out = out};
  put_open(&json, NULL, '{');
  put_open(&json, "roles", '{');
  for (const struct measured_role *at = measured->roles; at < measured->roles + ROLE_COUNT; at++)
    put_integer(&json, report_role_names[at->role], at->at_peak_bytes);
  put_close(&json, '}');
  put_open(&json, "lines", '[');
  for (size_t i = 0; i < measured->line_count; i++) {
    const struct measured_line *line = &measured->lines[i];
    struct report_place place = line->place ? *line->place : (struct report_place){.line = -1};
    put_open(&json, NULL, '{');
    put_string(&json, "file", place.file);
    put_measured(&json, "line", place.line);
    put_string(&json, "function", place.function);
    PUT_FIELD(&json, line, at_peak_bytes);
    put_bool(&json, "estimated", line->estimated);
    put_close(&json, '}');
  }
  put_close(&json, ']');
  put_string(&json, "headline",
             arena_printf(arena, "%s peaked %s above its start, and ended %s %s it.",
                          utf8_printable(arena, utf8_valid(arena, measured->space)),
                          number_bytes(measured->peak_bytes).text,
                          number_bytes(llabs(measured->kept_bytes)).text,
                          measured->kept_bytes < 0 ? "below" : "above"));
  struct buffer details = {.arena = arena};
  write_roles(&details, measured);
  write_lines(&details, measured, cells);
  put_string(&json, "details", details.length ? details.text : "");
  put_close(&json, '}');
}
