/* Runs a command with the library preloaded, follows it from outside, and loads what it left. The
 * functions are in the order of their use. */
#pragma once

#include "cli/watch/child.h"
#include "features/job/model.h"

struct watch {
  char **command;
  const char *folder; /* from watch_folder */
  /* As in struct child_calls. Each may be NULL. */
  void (*before_exec)(void);
  void (*started)(const struct watch *watch);

  /* The functions below fill in the rest. */
  const char *obstacle; /* why the program cannot be watched, or NULL */
  int folder_fd;
  int64_t start_unix_ns;
  struct child child;
  struct report_job *job;
  struct report report;
};

/* Makes the folder for the captures, a temporary one for "", and gives its absolute path. */
const char *watch_folder(struct arena *arena, const char *folder);
/* Puts `path` first in one of the loader's lists. Returns it as it stands there. */
const char *watch_prepend(struct arena *arena, const char *variable, const char *path);
/* Sets the environment. */
void watch_prepare(struct arena *arena, struct watch *watch);
/* Returns 0 once the command has ended. Otherwise it says why that could not start, and returns the
 * errno value. */
int watch_run(struct arena *arena, struct watch *watch);
void watch_load(struct arena *arena, struct watch *watch);
/* Says so if a signal killed it. Only its capture tells whether it shut down on SIGTERM instead. */
void watch_say_how_it_ended(const struct watch *watch);
