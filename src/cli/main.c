#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "cli/common/cli.h"
#include "cli/common/command.h"
#include "cli/name_frames/name_frames.h"
#include "features/stacks/model_handover.h"

static const struct command *const commands[] = {&run_command,     &report_command, &top_command,
                                                 &diff_command,    &check_command,  &fit_command,
                                                 &dry_run_command, &export_command, NULL};

static void print_help(FILE *to) {
  (void)fputs("Usage: memspy COMMAND [OPTIONS]\n       memspy --help | --version\n\nCommands:\n",
              to);
  for (size_t i = 0; commands[i]; i++)
    (void)fprintf(to, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
  (void)fputs("\nVariables that the watched program reads:\n", to);
  for (const struct option_entry *at = options_table; at < options_table + options_table_count;
       at++)
    if (at->parse)
      (void)fprintf(to, "  %s: %s\n      %s\n      default: %s\n", at->name, at->expected, at->help,
                    at->initial);
  (void)fputs(
      "\nExamples:\n"
      "  memspy run -o out -- python train.py\n"
      "  memspy report --html -o report.html out\n"
      "\nmemspy COMMAND --help describes a command, and man memspy all of them.\n",
      to);
}

static const struct command *find_command(const char *name) {
  for (size_t i = 0; commands[i]; i++)
    if (!strcmp(name, commands[i]->name)) return commands[i];
  cli_fail("%s is not a command; see memspy --help", name);
}

int main(int argc, char **argv) {
  if (argc < 2) {
    print_help(stderr);
    return EXIT_TROUBLE;
  }
  if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
    if (argc > 2) {
      command_print_help(find_command(argv[2]));
    } else {
      print_help(stdout);
    }
    return EXIT_SUCCESS;
  }
  if (!strcmp(argv[1], "--version")) return puts("memspy " MEMSPY_VERSION) < 0;
  struct arena arena = cli_arena();
  if (!strcmp(argv[1], HANDOVER_COMMAND)) return name_frames_run(&arena, argc > 2);
  return find_command(argv[1])->run(&arena, argc - 1, argv + 1);
}
