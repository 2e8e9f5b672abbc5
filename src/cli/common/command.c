#include "cli/common/command.h"

#include <stdlib.h>
#include <string.h>

#include "cli/common/cli.h"
#include "cli/common/output.h"

enum { HELP_COLUMNS = 100, OPTION_COLUMNS = 27 };

/* Writes from `column` on, and starts further lines at that column too. */
static void put_wrapped(FILE *to, const char *text, int column) {
  size_t room = (size_t)(HELP_COLUMNS - column);
  for (const char *end; strlen(text) > room && (end = memrchr(text, ' ', room + 1)); text = end + 1)
    (void)fprintf(to, "%.*s\n%*s", (int)(end - text), text, column, "");
  (void)fprintf(to, "%s\n", text);
}

static void put_lines(FILE *to, const char *first_lead, const char *lead, const char *lines) {
  for (const char *at = lines, *end; *at; at = end + (*end != 0)) {
    end = strchrnul(at, '\n');
    (void)fprintf(to, "%s%.*s\n", at == lines ? first_lead : lead, (int)(end - at), at);
  }
}

static void put_option(FILE *to, const struct command_option *option) {
  const char short_form[] = {'-', option->key, ',', 0};
  int used = fprintf(to, "  %-4s--%s %s", option->is_short ? short_form : "", option->name,
                     option->value ? option->value : "");
  int gap = GREATER(OPTION_COLUMNS - used, 2);
  (void)fprintf(to, "%*s", gap, "");
  put_wrapped(to, option->help, used + gap);
}

void command_print_help(const struct command *command) {
  struct arena arena = cli_arena();
  FILE *to = output_open(NULL);
  put_lines(to, arena_printf(&arena, "Usage: memspy %s ", command->name),
            arena_printf(&arena, "       memspy %s ", command->name), command->usage);
  (void)fputc('\n', to);
  put_wrapped(to, command->about, 0);
  for (const struct command_option *at = command->options; at->name; at++) {
    if (at->heading || at == command->options) (void)fputc('\n', to);
    if (at->heading && *at->heading) put_wrapped(to, at->heading, 0);
    put_option(to, at);
  }
  if (command->notes) {
    (void)fputc('\n', to);
    put_wrapped(to, command->notes, 0);
  }
  put_lines(to, "\nExamples:\n  ", "  ", command->examples);
  output_close(to);
  arena_free(&arena);
}

const struct command_option *command_option(const struct command *command, int key) {
  const struct command_option *at = command->options;
  while (at->name && at->key != key) at++;
  return at;
}

/* A mistyped --name=value is shown without its value, which may be a secret. */
_Noreturn static void refuse(const struct command *command, int fault, const char *word) {
  /* Inside a word such as -top, getopt has not moved on to the next argument yet. */
  const char letter[] = {'-', (char)optopt, 0};
  if (fault == '?' && optopt && strncmp(word, "--", 2) != 0) word = letter;
  bool has_unwanted_value = optopt && strchr(word, '=');
  cli_fail("%.*s: %s; see memspy %s --help", (int)strcspn(word, "="), word,
           fault == ':'         ? "this option needs a value"
           : has_unwanted_value ? "this option takes no value"
                                : "unknown option",
           command->name);
}

int command_next_option(const struct command *command, int argc, char **argv) {
  static const char *const modes[] = {
      [OPERANDS_ANYWHERE] = ":h", [OPERANDS_LAST] = "+:h", [OPERANDS_IN_TURN] = "-:h"};
  struct arena arena = cli_arena();
  struct buffer letters = {.arena = &arena};
  buffer_puts(&letters, modes[command->operands]);
  struct option *names = NULL;
  size_t count = 0;
  for (const struct command_option *at = command->options; at->name; at++) {
    *ARENA_APPEND(&arena, names, count) =
        (struct option){at->name, at->value ? required_argument : no_argument, NULL, at->key};
    if (at->is_short) buffer_printf(&letters, "%c%s", at->key, at->value ? ":" : "");
  }
  *ARENA_APPEND(&arena, names, count) = (struct option){"help", no_argument, NULL, 'h'};
  *ARENA_APPEND(&arena, names, count) = (struct option){0};
  int key = getopt_long(argc, argv, letters.text, names, NULL);
  arena_free(&arena);
  if (key == '?' || key == ':') refuse(command, key, argv[optind - 1]);
  if (key != 'h') return key;
  command_print_help(command);
  exit(EXIT_SUCCESS);
}
