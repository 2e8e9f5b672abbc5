/* The page is the JSON report, and the scripts in html/ that draw it. */
#include "cli/html.h"

#include <string.h>

#include "report/json.h"
#include "report/json_writer.h"

static const unsigned char style[] = {
#include "style.css.inc"
};

static const unsigned char script[] = {
#include "text.js.inc"
/* These need text.js as they load. */
#include "flame.js.inc"
#include "resident.js.inc"
#include "table.js.inc"
#include "tables.js.inc"
#include "timeline.js.inc"
/* This one runs at once, and needs the others. */
#include "page.js.inc"
};

/* In JSON, '<' occurs only inside strings. With none left, no name can end the element. */
static void add_data(struct buffer *out, const char *id, const char *json) {
  buffer_printf(out, "<script type=\"application/json\" id=\"%s\">", id);
  for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
    buffer_add(out, json, (size_t)(bracket - json));
    buffer_puts(out, "\\u003c");
  }
  buffer_puts(out, json);
  buffer_puts(out, "</script>\n");
}

void html_write(struct buffer *out, const struct report *report) {
  struct buffer data = {.arena = out->arena}, minor = data;
  report_write_json(&data, report);
  struct json_writer json = {.out = &minor};
  put_open(&json, NULL, '[');
  for (size_t i = 0; i < report->process_count; i++)
    put_bool(&json, NULL, report_is_minor(&report->processes[i]));
  put_close(&json, ']');

  buffer_puts(out,
              "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
              "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
              "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
              "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
              "<title>memspy</title>\n<style>\n");
  buffer_add(out, (const char *)style, sizeof style);
  buffer_puts(out,
              "</style>\n<main></main>\n<noscript>This page needs JavaScript.</noscript>\n<div "
              "id=\"tip\" hidden></div>\n");
  add_data(out, "report", data.text);
  add_data(out, "minor", minor.text);
  buffer_puts(out, "<script>\n");
  buffer_add(out, (const char *)script, sizeof script);
  buffer_puts(out, "</script>\n</html>\n");
}
