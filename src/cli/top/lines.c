/* The rows of `memspy top` for a space's lines. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "cli/top/top.h"
#include "features/lines/text.h"

static int by_place(const void *a, const void *b) {
  const struct report_line *first = a, *second = b;
  int order = COMPARE(first->is_import, second->is_import);
  return order ? order : report_by_place(&first->place, &second->place);
}

struct top_lines top_find_lines(struct arena *arena, const struct report_space *space,
                                const struct report_space *was, const char *search) {
  size_t old_count = was ? was->line_count : 0;
  struct report_line *old_lines = ARENA_NEW(arena, struct report_line, old_count + 1);
  for (size_t i = 0; i < old_count; i++) old_lines[i] = was->lines[i];
  arena_sort(arena, old_lines, old_count, sizeof *old_lines, by_place);
  struct top_lines found = {ARENA_NEW(arena, struct top_user_line, space->line_count + 1)};
  for (size_t i = 0; i < space->line_count; i++) {
    const struct report_line *line = &space->lines[i];
    if (line->is_import && !*search) continue;
    const char *text = arena_printf(arena, "%s %s", report_place_describe(arena, &line->place),
                                    line->source ? line->source : "");
    if (!strcasestr(text, search)) continue;
    const struct report_line *old = bsearch(line, old_lines, old_count, sizeof *old, by_place);
    found.items[found.count++] = (struct top_user_line){line, old ? old->figures.held_bytes : 0};
  }
  struct report_line *imports = ARENA_NEW(arena, struct report_line, 1);
  *imports = report_sum_imports(space);
  if (imports->figures.total_bytes && !*search)
    found.items[found.count++] =
        (struct top_user_line){imports, was ? report_sum_imports(was).figures.held_bytes : 0};
  return found;
}
