/* --pid, --rank, --run and --space, and the paths of the run that they choose from. */
#pragma once

#include "cli/common/command.h"
#include "cli/load/load.h"

struct selection {
  int64_t pid, rank; /* negative for any */
  const char *space; /* a pattern, or NULL for all */
  struct load_request load;
};
#define SELECTION_OF_ALL \
  { .pid = -1, .rank = -1 }

/* Entries for a command's table of options. */
/* clang-format off */
#define RANK_OPTION {"rank", 'r', "N", "only this rank"}
#define SPACE_OPTION {"space", 's', "NAME", "only this space; 'cuda:*' matches several"}
#define SELECTION_OPTIONS \
  {"run", 'R', "N|all", "the Nth run in the folder, oldest first (default: the latest)", \
   .heading = ""}, \
  RANK_OPTION, {"pid", 'p', "N", "only this process"}, SPACE_OPTION
/* clang-format on */

/* Takes what command_next_option returned for one of those. */
void selection_take_option(struct selection *selection, int option);
/* Takes the arguments that getopt_long left, of which there is at least one. */
void selection_take_paths(struct selection *selection, int argc, char **argv);

/* Loads the chosen processes, with all of their spaces. Ends the program with one line if no
 * process or no space matches. Returns how many files could not be read. */
size_t selection_load(struct arena *arena, const struct selection *selection,
                      struct report *report);
