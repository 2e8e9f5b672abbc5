#include "cli/dry_run/confine/kept.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "cli/dry_run/confine/paths.h"

static struct { const char *folder, *pattern; } rules[8];
static size_t rule_count;
static struct path_set owned;

void kept_allow(const char *folder, const char *pattern) {
  if (rule_count == COUNT_OF(rules)) abort();
  rules[rule_count].folder = folder;
  rules[rule_count++].pattern = pattern;
}

void kept_own(const char *folder) {
  kept_allow(folder, "*");
  path_set_add(&owned, folder);
}

const char *kept_folder(size_t index) { return index < rule_count ? rules[index].folder : NULL; }

bool kept_claim(const char *path, bool is_folder) {
  bool is_on_the_way = false;
  for (size_t i = 0; i < rule_count; i++) {
    const char *rest = path_below(path, rules[i].folder);
    if (rest && *rest &&
        fnmatch(rules[i].pattern, rest + 1, FNM_PATHNAME | FNM_LEADING_DIR | FNM_EXTMATCH) == 0) {
      path_set_add(&owned, path);
      return true;
    }
    is_on_the_way |= is_folder && path_below(rules[i].folder, path);
  }
  return is_on_the_way;
}

bool kept_owns(const char *path) { return path_set_has(&owned, path); }
