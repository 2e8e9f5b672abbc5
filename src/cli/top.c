#include "cli/cli.h"

static int top(struct arena *arena, int argc, char **argv) {
  (void)arena, (void)argc, (void)argv;
  cli_fail("top is not built yet");
}

const struct command top_command = {"top", "not built yet", "", top};
