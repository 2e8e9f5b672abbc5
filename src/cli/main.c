#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "cli/cli.h"

static const struct command *const commands[] = {&run_command,  &report_command, &top_command,
                                                 &diff_command, &check_command,  &export_command};

static void print_help(FILE *to) {
  (void)fputs("Usage: memspy COMMAND [OPTIONS]\n\nCommands:\n", to);
  for (size_t i = 0; i < COUNT_OF(commands); i++)
    (void)fprintf(to, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
  (void)fputs("\nVariables that the watched program reads:\n", to);
  for (const struct option_entry *at = options_table; at < options_table + options_table_count;
       at++)
    if (at->parse)
      (void)fprintf(to, "  %-20s %s\n  %20s %s\n  %20s default: %s\n", at->name, at->help, "",
                    at->expected, "", at->initial);
  (void)fputs("\nmemspy COMMAND --help describes a command, with examples.\n", to);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    print_help(stderr);
    return EXIT_TROUBLE;
  }
  if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
    print_help(stdout);
    return EXIT_SUCCESS;
  }
  if (!strcmp(argv[1], "--version")) return puts("memspy " MEMSPY_VERSION) < 0;
  struct arena arena = cli_arena();
  for (size_t i = 0; i < COUNT_OF(commands); i++)
    if (!strcmp(argv[1], commands[i]->name)) return commands[i]->run(&arena, argc - 1, argv + 1);
  cli_fail("%s is not a command; see memspy --help", argv[1]);
}
