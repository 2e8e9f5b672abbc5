#include "cli/cli.h"

static int check(struct arena *arena, int argc, char **argv) {
  (void)arena, (void)argc, (void)argv;
  cli_fail("check is not built yet");
}

const struct command check_command = {"check", "not built yet", "", check};
