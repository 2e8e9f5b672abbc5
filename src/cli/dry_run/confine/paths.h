/* Paths as text, and sets of them. All are absolute, with no links, dots or spare slashes. */
#pragma once

#include <limits.h>

#include "base/base.h"

/* False if it does not fit. `to` is none of the arguments. */
PRINTF_LIKE(2) bool path_print(char to[PATH_MAX], const char *format, ...);
bool path_join(char to[PATH_MAX], const char *folder, const char *name);
/* Cuts off the last name. The root stays as it is. */
void path_up(char *path);
/* What follows `folder` in `path`: "" or "/...". NULL if the path lies elsewhere. */
const char *path_below(const char *path, const char *folder);
bool path_read_link(const char *link, char target[PATH_MAX]);

struct path_set {
  void *root; /* of tsearch */
};
void path_set_add(struct path_set *set, const char *path);
bool path_set_has(const struct path_set *set, const char *path);
