#include "cli/cli.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/utf8.h"

static void out_of_memory(struct arena *arena) {
  (void)arena;
  (void)fputs("memspy: out of memory\n", stderr);
  exit(EXIT_TROUBLE);
}

struct arena cli_arena(void) {
  return (struct arena){.exhausted = out_of_memory};
}

static void say(const char *format, va_list arguments) {
  struct arena arena = cli_arena();
  struct buffer line = {.arena = &arena};
  buffer_vprintf(&line, format, arguments);
  (void)fprintf(stderr, "memspy: %s\n", utf8_printable(&arena, line.text));
  arena_free(&arena);
}

void cli_say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
}

void cli_fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
  exit(EXIT_TROUBLE);
}

void cli_other_option(const struct command *command, int option, char **argv) {
  if (option == 'h') {
    (void)fputs(command->help, stdout);
    exit(EXIT_SUCCESS);
  }
  cli_fail("%s: %s; see memspy %s --help", argv[optind - 1],
           option == ':' ? "this option needs a value" : "unknown option", command->name);
}
