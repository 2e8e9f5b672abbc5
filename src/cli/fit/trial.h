/* Runs a command under `memspy run` or `memspy dry-run` for a few steps. */
#pragma once

#include "base/arena.h"

struct trial {
  char **command;     /* "{}" stands for the size */
  const char *folder; /* for all sizes' captures; NULL for a temporary one */
  int64_t steps;      /* before which it is not ended; INT64_MAX for never */
  /* If there are any, it is a dry run with these options, which ends by itself. */
  char **dry_options;
  size_t dry_option_count;
};

struct trial_result {
  char *captures;
  int64_t start_unix_ns;
  int exit_status; /* of a dry run */
  bool was_ended;
  int64_t pid, peak_rss_bytes; /* of the process that stepped, as it was ended; or 0 */
};

/* The command's output goes to stderr. Once this returns, no process that it started is left.
 * A command that fails ends the program, except in a dry run. A temporary folder goes when the
 * program does. */
struct trial_result trial_run(struct arena *arena, struct trial *trial, int64_t size);
