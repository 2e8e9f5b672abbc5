/* Follows a trial through its captures, to tell when more steps would show nothing new. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"

struct progress {
  struct arena *arena;
  const char *folder; /* it may hold earlier runs */
  int64_t start_unix_ns;
  int64_t steps;      /* the least that a process must make */
  bool waits_for_rss; /* to stop rising, for a few steps more */
  struct follower *followers;
  size_t follower_count;
  /* What the last look found. */
  pid_t finisher;         /* a process that has shown enough, or 0 */
  pid_t largest;          /* the process with the highest peak of RSS so far, or 0 */
  int64_t peak_rss_bytes; /* of that one */
};

void progress_look(struct progress *progress);
