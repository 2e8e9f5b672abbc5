/* Runs a command under `memspy run` or `memspy dry-run` for a few steps. */
#pragma once

#include "base/arena.h"

struct trial {
  char **command;     /* "{}" stands for the size */
  const char *folder; /* for all sizes' captures; NULL for a temporary one */
  int64_t steps;      /* before which it is not ended; INT64_MAX for never */
  bool waits_for_rss; /* it is not ended while its RSS still rises from step to step */
  /* For a size that the user did not name. It is stopped if the host runs short of memory, or if
   * one of its processes passes the cap, unless that is 0. */
  bool is_guarded;
  int64_t rss_cap_bytes;
  /* If there are any, it is a dry run with these options, which ends by itself. */
  char **dry_options;
  size_t dry_option_count;
};

enum trial_end {
  TRIAL_EXITED,
  TRIAL_ENDED, /* it had shown enough */
  TRIAL_OVER_CAP,
  TRIAL_OUT_OF_ROOM,
};

struct trial_result {
  char *captures;
  const char *command;
  int64_t start_unix_ns;
  enum trial_end end;
  int wait_status;             /* if it exited */
  int64_t pid, peak_rss_bytes; /* of the process for which it was stopped; or 0 */
};

/* The command's output goes to stderr. Once this returns, no process that it started is left.
 * A temporary folder goes when the program does. */
struct trial_result trial_run(struct arena *arena, struct trial *trial, int64_t size);

/* "failed with exit status 3", or NULL if it exited well or had shown enough. */
const char *trial_fault(struct arena *arena, const struct trial_result *result);
