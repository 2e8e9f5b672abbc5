/* A command, with the one table of its options. The parser and --help read that table, and
 * scripts/manual-page makes the manual page from --help. */
#pragma once

#include <getopt.h>
#include <stdio.h>

#include "base/arena.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that tables read best */
struct command_option {
  const char *name;    /* without its dashes; NULL ends the table */
  char key;            /* what command_next_option returns; not 'h' */
  const char *value;   /* its name in the help, or NULL for a flag */
  const char *help;    /* a phrase */
  bool is_short;       /* the key is also its short form */
  const char *heading; /* starts a group in the help; may be empty */
};

enum command_operands {
  OPERANDS_ANYWHERE, /* they are moved behind the options */
  OPERANDS_LAST,     /* the first one ends the options, as a program to run must */
  OPERANDS_IN_TURN,  /* each is returned as COMMAND_OPERAND */
};
enum { COMMAND_OPERAND = 1 };

struct command {
  const char *name, *summary;
  int (*run)(struct arena *arena, int argc, char **argv);
  const struct command_option *options;
  enum command_operands operands;
  const char *usage;         /* a line for each form, without "memspy NAME" */
  const char *about, *notes; /* paragraphs before and after the options; `notes` may be NULL */
  const char *examples;      /* a line each */
};

extern const struct command run_command, report_command, top_command, diff_command, check_command,
    fit_command, export_command, dry_run_command;

/* Gives the key of the next option and leaves its value in optarg, or gives -1 and leaves the first
 * operand at optind. --help, and an option that is wrong, end the program. */
int command_next_option(const struct command *command, int argc, char **argv);

/* The entry with this key. */
const struct command_option *command_option(const struct command *command, int key);

void command_print_help(const struct command *command);
