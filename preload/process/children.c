#include "process/children.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/options.h"
#include "capture/writer.h"
#include "common/next.h"
#include "features/growth/record.h"
#include "loader/environment.h"

#define EACH_FUNCTION(X) X(posix_spawn) X(posix_spawnp) X(system) X(popen)

NEXT_FUNCTIONS(EACH_FUNCTION)

static const char *our_name; /* NULL unless LD_PRELOAD brought memspy in */
static bool had_capture;

static bool preloads(char *const *environment, const char *name) {
  const char *libraries = options_find(environment, "LD_PRELOAD");
  return libraries && strstr(libraries, name);
}

static bool has_capture(char *const *environment) {
  const char *folder = options_find(environment, "MEMSPY_CAPTURE");
  return folder && *folder;
}

__attribute__((constructor)) static void note_our_environment(void) {
  const char *name = symbols_object_name(symbols_object_at(&our_name));
  if (preloads(environment_now(), name)) our_name = name;
  had_capture = has_capture(environment_now());
}

/* A child of fork or vfork may have no capture yet. It then counts in its parent's, which it still
 * has mapped. */
bool children_count_unwatched(const char *path, char *const *environment) {
  growth_note_child();
  if (!our_name || !capture_header) return false;
  if (preloads(environment, our_name) && (!had_capture || has_capture(environment))) return false;
  /* Python's ctypes lists the libraries this way whenever a package looks for one. */
  if (path && strcmp(basename(path), "ldconfig") == 0) return false;
  capture_lose(LOSS_UNWATCHED_PROGRAM);
  return true;
}

void children_uncount(void) { SHARED_ADD(capture_header->losses[LOSS_UNWATCHED_PROGRAM], -1); }

HOOK int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
  int error = NEXT(posix_spawn)(pid, path, actions, attributes, argv, envp);
  if (!error) children_count_unwatched(path, envp);
  return error;
}

HOOK int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                      const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) {
  int error = NEXT(posix_spawnp)(pid, file, actions, attributes, argv, envp);
  if (!error) children_count_unwatched(file, envp);
  return error;
}

HOOK int system(const char *command) {
  if (command) children_count_unwatched(NULL, environ);
  return NEXT(system)(command);
}

HOOK FILE *popen(const char *command, const char *mode) {
  FILE *stream = NEXT(popen)(command, mode);
  if (stream) children_count_unwatched(NULL, environ);
  return stream;
}
