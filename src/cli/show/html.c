/* The page is the JSON report, and the scripts in html/ that draw it. */
#include "cli/show/html.h"

#include <string.h>

#include "cli/common/cli.h"
#include "cli/show/ranks.h"
#include "report/render/json_writer.h"
#include "report/render/tables.h"

static const unsigned char style[] = {
#include "style.inc"
};

static const unsigned char script[] = {
#include "script.inc"
};

/* In JSON, '<' occurs only inside strings. With none left, no name can end the element. */
static void write_escaped(FILE *to, const char *json) {
  for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1)
    (void)fprintf(to, "%.*s\\u003c", (int)(bracket - json), json);
  (void)fputs(json, to);
}

static void put_label(void *json, const struct field *field, bool optional) {
  (void)optional;
  if (field->label) put_string(json, field->key, field->label);
}

static void write_labels(FILE *to) {
  struct arena arena = cli_arena();
  struct buffer labels = {.arena = &arena};
  struct json_writer json = {.out = &labels};
  size_t count;
  const struct field_table **tables = tables_with_names(&arena, &count);
  put_open(&json, NULL, '{');
  for (size_t i = 0; i < count; i++) {
    put_open(&json, tables[i]->name, '{');
    table_each_key(tables[i], put_label, &json);
    put_close(&json, '}');
  }
  put_close(&json, '}');
  write_escaped(to, labels.text);
  arena_free(&arena);
}

void html_write(FILE *to, const struct report *report, const char *json, const char *screens) {
  (void)fprintf(to,
                "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<title>memspy</title>\n<style>\n%.*s</style>\n<main></main>\n"
                "<noscript>This page needs JavaScript.</noscript>\n<div id=\"tip\" hidden></div>\n"
                "<script type=\"application/json\" id=\"report\">",
                (int)sizeof style, style);
  write_escaped(to, json);
  (void)fputs("</script>\n<script type=\"application/json\" id=\"screens\">", to);
  write_escaped(to, screens);
  (void)fputs("</script>\n<script type=\"application/json\" id=\"labels\">", to);
  write_labels(to);
  (void)fputs("</script>\n<script type=\"application/json\" id=\"minor\">[", to);
  for (size_t i = 0; i < report->process_count; i++)
    (void)fprintf(to, "%s%s", i ? "," : "",
                  process_is_minor(&report->processes[i]) ? "true" : "false");
  (void)fprintf(to, "]</script>\n<script>\n%.*s</script>\n</html>\n", (int)sizeof script, script);
}
