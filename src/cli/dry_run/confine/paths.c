#include "cli/dry_run/confine/paths.h"

#include <errno.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool path_print(char to[PATH_MAX], const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  bool fits = vsnprintf(to, PATH_MAX, format, arguments) < PATH_MAX;
  va_end(arguments);
  if (fits) return true;
  *to = '\0'; /* the start of a path may name another file */
  errno = ENAMETOOLONG;
  return false;
}

bool path_join(char to[PATH_MAX], const char *folder, const char *name) {
  return path_print(to, "%s/%s", folder[1] ? folder : "", name);
}

void path_up(char *path) {
  char *slash = strrchr(path, '/');
  slash[slash == path] = '\0';
}

const char *path_below(const char *path, const char *folder) {
  if (strcmp(folder, "/") == 0) return path[1] ? path : "";
  size_t length = strlen(folder);
  bool is_below = length && strncmp(path, folder, length) == 0;
  return is_below && (!path[length] || path[length] == '/') ? path + length : NULL;
}

bool path_read_link(const char *link, char target[PATH_MAX]) {
  ssize_t length = readlink(link, target, PATH_MAX - 1);
  target[GREATER(length, 0)] = '\0';
  return length > 0;
}

static int compare(const void *a, const void *b) { return strcmp(a, b); }

void path_set_add(struct path_set *set, const char *path) {
  if (path_set_has(set, path)) return;
  char *copy = strdup(path);
  if (!copy || !tsearch(copy, &set->root, compare)) abort(); /* the job dies with its tracer */
}

bool path_set_has(const struct path_set *set, const char *path) {
  return tfind(path, &set->root, compare);
}
