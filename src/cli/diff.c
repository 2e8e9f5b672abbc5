#include "cli/cli.h"

static int diff(struct arena *arena, int argc, char **argv) {
  (void)arena, (void)argc, (void)argv;
  cli_fail("diff is not built yet");
}

const struct command diff_command = {"diff", "not built yet", "", diff};
