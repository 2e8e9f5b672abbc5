#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/load.h"
#include "cli/show.h"

static int report(struct arena *arena, int argc, char **argv) {
  static const struct option options[] = {
      {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
  bool as_json = false;
  for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
    if (option != 'j') cli_other_option(&report_command, option, argv);
    as_json = true;
  }
  if (argc - optind != 1) cli_fail("report takes one folder or capture; see memspy report --help");

  struct report loaded = {0};
  size_t failures = load_run(arena, argv[optind], &loaded);
  if (!show_report(arena, &loaded, as_json, stdout))
    cli_fail("cannot write the report: %s", strerror(errno));
  return failures ? EXIT_TROUBLE : EXIT_SUCCESS;
}

const struct command report_command = {"report",
                                       "print the report of finished, dead or running processes",
                                       "Usage: memspy report [--json] DIR|FILE\n"
                                       "\n"
                                       "  --json   print JSON, with every process and every op\n"
                                       "\n"
                                       "Example:\n"
                                       "  memspy report out\n",
                                       report};
