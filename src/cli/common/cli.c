#include "cli/common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/utf8.h"

static void out_of_memory(struct arena *arena) {
  (void)arena;
  (void)fputs("memspy: out of memory\n", stderr);
  exit(EXIT_TROUBLE);
}

struct arena cli_arena(void) {
  return (struct arena){.exhausted = out_of_memory};
}

const struct options *cli_variables(void) {
  static struct options options;
  static bool are_read;
  if (!are_read) options_read(&options, environ, NULL);
  are_read = true;
  return &options;
}

static struct buffer *diverted;

void cli_divert(struct buffer *to) { diverted = to; }

static void say(const char *format, va_list arguments) {
  struct arena arena = cli_arena();
  struct buffer line = {.arena = &arena};
  buffer_vprintf(&line, format, arguments);
  const char *text = utf8_printable(&arena, line.text);
  if (diverted) {
    buffer_printf(diverted, "%s\n", text);
  } else {
    (void)fprintf(stderr, "memspy: %s\n", text);
  }
  arena_free(&arena);
}

void cli_say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
}

void cli_fail(const char *format, ...) {
  cli_divert(NULL);
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
  exit(EXIT_TROUBLE);
}
