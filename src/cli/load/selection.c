#include "cli/load/selection.h"

#include <strings.h>

#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/load/own.h"
#include "cli/load/runs.h"

static int64_t read_run(const char *text) {
  if (strcasecmp(text, "all") == 0) return RUN_ALL;
  return strcasecmp(text, "latest") == 0 ? RUN_LATEST : choice_number("--run", text, 1);
}

void selection_take_option(struct selection *selection, int option) {
  switch (option) {
    case 'p':
      selection->pid = choice_number("--pid", optarg, 1);
      break;
    case 'r':
      selection->rank = choice_number("--rank", optarg, 0);
      break;
    case 'R':
      selection->load.run = read_run(optarg);
      break;
    case 's':
      selection->space = optarg;
      break;
    default:
      break;
  }
}

void selection_take_paths(struct selection *selection, int argc, char **argv) {
  selection->load.paths = argv + optind;
  selection->load.path_count = (size_t)(argc - optind);
}

size_t selection_load(struct arena *arena, const struct selection *selection,
                      struct report *report) {
  size_t failures = load_chosen(arena, &selection->load, report);
  own_check(report, 1);
  choice_keep_processes(report, *selection->load.paths, selection->pid, selection->rank);
  const char *space = selection->space;
  const char *others = space ? choice_other_spaces(arena, report, space) : NULL;
  if (others) cli_fail("the run has no space %s; it has %s", space, others);
  return failures;
}
