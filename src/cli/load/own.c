#include "cli/load/own.h"

#include <string.h>

#include "cli/common/cli.h"
#include "features/lines/analyse_own.h"
#include "report/model/place.h"

static struct arena arena;
static struct buffer names = {.arena = &arena};

void own_add(const char *packages) {
  if (!packages[strspn(packages, ", ")] || strchr(packages, '/'))
    cli_fail("--own takes names of packages or libraries, such as transformers,libfoo, not '%s'",
             packages);
  if (!names.text) arena = cli_arena();
  buffer_printf(&names, "%s,", packages);
}

const char *own_packages(void) { return names.text; }

void own_refuse_saved(const char *path) {
  if (names.text)
    cli_fail(
        "--own needs captures, and %s is none. A JSON report keeps the lines that it was "
        "saved with: give --own to memspy report --json",
        path);
}

/* An outline has no frames, so it may have any. */
static bool may_have(const struct report *run, const char *name) {
  for (const struct report_process *at = run->processes; at < run->processes + run->process_count;
       at++) {
    if (at->outline_of) return true;
    for (size_t i = 0; i < at->frame_count; i++)
      if (lines_is_listed(name, at->frames[i].library)) return true;
  }
  return false;
}

void own_check(const struct report *runs, size_t count) {
  for (const char *at = names.text; at && *(at += strspn(at, ", ")); at += strcspn(at, ", ")) {
    const char *name = arena_printf(&arena, "%.*s", (int)strcspn(at, ", "), at);
    bool found = false;
    for (size_t i = 0; i < count; i++) found |= may_have(&runs[i], name);
    if (!found)
      cli_say(
          "--own %s changes nothing: no stack passes through it. Name a package as it is "
          "imported, and a library as its file begins",
          name);
  }
}
