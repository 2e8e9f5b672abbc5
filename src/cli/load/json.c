#include "cli/load/json.h"

#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "cli/common/cli.h"
#include "cli/load/json_fields.h"
#include "features/job/analyse.h"
#include "report/model/migration.h"
#include "report/render/tables.h"

#define MAX_FILE_BYTES GIB

static const char *read_report(struct arena *arena, const json_t *root, struct report *report) {
  const json_t *format = json_object_get(root, "format");
  if (!json_is_number(format) || !json_object_get(root, "processes"))
    return "it is JSON, but not a memspy report";
  if (json_number_value(format) > REPORT_FORMAT)
    return "it was written by a newer memspy; upgrade to read it";
  struct report found = {0};
  const char *problem = json_fields_read(arena, root, &report_table, &found);
  if (problem) return problem;
  for (size_t i = 0; i < found.process_count; i++) {
    migrate_process(arena, &found.processes[i]);
    job_complete_ties(arena, &found.processes[i]);
    found.processes[i].dry_run = found.dry_run;
  }
  if (found.job) job_tie_saved(found.job, &found);
  for (size_t i = 0; i < found.process_count; i++)
    *ARENA_APPEND(arena, report->processes, report->process_count) = found.processes[i];
  return NULL;
}

static const char *read_file(const char *path, struct buffer *text) {
  FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "r");
  if (!file) return strerror(errno);
  char block[1 << 16];
  while (!feof(file) && !ferror(file) && text->length <= MAX_FILE_BYTES) {
    buffer_add(text, block, fread(block, 1, sizeof block, file));
    if (text->length && !*text->text) break; /* no text starts so, and /dev/zero never ends */
  }
  const char *problem = ferror(file) ? strerror(errno) : NULL;
  if (file != stdin) (void)fclose(file);
  return text->length > MAX_FILE_BYTES ? "it is larger than the limit of 1 GiB" : problem;
}

static bool starts_with(const struct buffer *text, const char *start) {
  return text->length && strncmp(text->text, start, strlen(start)) == 0;
}

/* PowerShell's > writes UTF-16, with a byte order mark. */
static bool from_utf16(struct buffer *text) {
  size_t in_left = text->length, out_left = 2 * text->length;
  char *in = text->text, *start = arena_alloc(text->arena, out_left + 1, 1), *out = start;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if ((intptr_t)converter == -1) return false;
  bool converted = iconv(converter, &in, &in_left, &out, &out_left) != (size_t)-1;
  iconv_close(converter);
  *text = (struct buffer){text->arena, start, (size_t)(out - start)};
  return converted;
}

static const char *parse(struct arena *arena, struct buffer *text, struct report *report) {
  if ((starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF")) && !from_utf16(text))
    return "it starts as UTF-16, but is not valid UTF-16";
  size_t at = starts_with(text, "\xEF\xBB\xBF") ? 3 : 0;
  if (!text->length || at + strspn(text->text + at, " \t\r\n") == text->length)
    return "it is empty";
  if (starts_with(text, "memspy: ")) return "it is a text report; only JSON can be read back";
  if (starts_with(text, "\x1F\x8B")) return "it is compressed; unpack it first";
  char first = text->text[at + strspn(text->text + at, " \t\r\n")];
  if (first != '{' && first != '[')
    return "it is neither a capture nor a JSON report, which starts with {";

  json_error_t error;
  json_t *root = json_loadb(text->text + at, text->length - at, JSON_REJECT_DUPLICATES, &error);
  /* A cut inside a word or a number makes an invalid token that reaches the end. */
  bool cut_in_token = !root && json_error_code(&error) == json_error_invalid_syntax &&
                      (size_t)error.position == text->length - at &&
                      !strchr("}] \t\r\n", text->text[text->length - 1]);
  if (cut_in_token || (!root && json_error_code(&error) == json_error_premature_end_of_input))
    return arena_printf(arena, "it is truncated, at line %d", error.line);
  if (!root)
    return arena_printf(arena, "invalid JSON at line %d, column %d: %s", error.line, error.column,
                        error.text);
  const char *problem = read_report(arena, root, report);
  json_decref(root);
  return problem;
}

const char *saved_read(struct arena *arena, const char *path, struct report *report) {
  struct arena scratch = cli_arena();
  struct buffer text = {.arena = &scratch};
  const char *problem = read_file(path, &text);
  if (!problem) problem = parse(arena, &text, report);
  arena_free(&scratch);
  return problem;
}
