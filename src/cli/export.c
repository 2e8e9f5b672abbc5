#include "cli/cli.h"

static int export(struct arena *arena, int argc, char **argv) {
  (void)arena, (void)argc, (void)argv;
  cli_fail("export is not built yet");
}

const struct command export_command = {"export", "not built yet", "", export};
