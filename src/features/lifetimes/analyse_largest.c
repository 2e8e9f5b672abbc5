/* The largest blocks that were alive at the peak. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/lifetimes/analyse_parts.h"
#include "features/lifetimes/model.h"
#include "features/lines/model.h"
#include "features/roles/model.h"

enum { MAX_ITEMS = 100 }; /* which keeps the JSON of a model with thousands of tensors small */

struct item {
  struct report_blocks blocks;
  const char *label; /* of the path, with repeated layers folded */
  const char *folded_name;
};

static int by_text(const char *first, const char *second) {
  return first && second ? strcmp(first, second) : COMPARE(first != NULL, second != NULL);
}

static int by_kind(const void *a, const void *b) {
  const struct item *one = a, *other = b;
  const struct report_blocks *first = &one->blocks, *second = &other->blocks;
  int order = COMPARE(first->bytes, second->bytes);
  if (!order) order = COMPARE(first->line, second->line);
  if (!order) order = by_text(first->file, second->file);
  if (!order) order = by_text(one->label, other->label);
  if (!order) order = by_text(first->role, second->role);
  if (!order) order = by_text(first->dtype, second->dtype);
  if (!order) order = COMPARE(first->shape.rank, second->shape.rank);
  for (size_t i = 0; !order && i < first->shape.rank; i++)
    order = COMPARE(first->shape.sizes[i], second->shape.sizes[i]);
  return order;
}

static int by_total(const void *a, const void *b) {
  const struct report_blocks *first = a, *second = b;
  return COMPARE(second->bytes * second->count, first->bytes * first->count);
}

static struct item item_of(const struct analysis *analysis, const struct report_space *space,
                           const struct report_life *life) {
  struct arena *arena = analysis->arena;
  const struct report_place *place = report_site_place(analysis->process, life->site);
  struct report_path path = report_without_helpers(life->op->path);
  const char *name = life_name(life);
  bool has_phases = space->followed && life->freed != LIFE_NEVER;
  return (struct item){{.bytes = life->bytes,
                        .count = 1,
                        .shape = life->shape,
                        .dtype = life->dtype,
                        .name = name,
                        .role = space->roles ? report_role_names[life->role] : NULL,
                        .freed_in = has_phases ? report_phase_names[life->freed_phase] : NULL,
                        .kept_by = life_keeper(life),
                        .file = place ? place->file : NULL,
                        .line = place && place->file ? place->line : REPORT_UNMEASURED,
                        .path = path,
                        .site = life->site},
                       report_fold_label(arena, report_path_label(arena, path)),
                       name ? report_fold_label(arena, name) : NULL};
}

/* What two names have in common at their start and their end: "Net.*.weight". */
static const char *common_name(struct arena *arena, const char *first, const char *second) {
  if (!first || !second || strcmp(first, second) == 0) return first ? first : second;
  size_t start = 0, end = 0, one = strlen(first), other = strlen(second);
  while (first[start] == second[start]) start++;
  while (start && first[start - 1] != '.') start--;
  while (end < LESSER(one, other) - start && first[one - 1 - end] == second[other - 1 - end]) end++;
  while (end && first[one - end] != '.') end--;
  return arena_printf(arena, "%.*s*%s", (int)start, first, first + one - end);
}

static struct report_blocks join(struct arena *arena, const struct item *first,
                                 const struct item *end) {
  struct report_blocks blocks = first->blocks;
  blocks.count = end - first;
  for (const struct item *at = first + 1; at < end; at++) {
    if (by_text(at->blocks.name, blocks.name))
      blocks.name = common_name(arena, blocks.name ? report_fold_label(arena, blocks.name) : NULL,
                                at->folded_name);
    if (by_text(at->blocks.kept_by, blocks.kept_by)) blocks.kept_by = NULL;
    if (!blocks.freed_in) blocks.freed_in = at->blocks.freed_in;
  }
  return blocks;
}

void lifetimes_find_largest(const struct analysis *analysis, struct report_space *space) {
  struct arena *arena = analysis->arena;
  const struct report_life_log *log = space->life_log;
  struct item *items = NULL;
  size_t count = 0;
  LIVES_EACH(log, life) {
    if (life_is_alive(life, log->peak_moment) && !(life->flags & LIFE_REFUSED))
      *ARENA_APPEND(arena, items, count) = item_of(analysis, space, life);
  }
  arena_sort(arena, items, count, sizeof *items, by_kind);
  space->largest_blocks = ARENA_NEW(arena, struct report_blocks, count + 1);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && by_kind(&items[first], &items[end]) == 0) end++;
    space->largest_blocks[space->largest_block_count++] = join(arena, &items[first], &items[end]);
  }
  arena_sort(arena, space->largest_blocks, space->largest_block_count,
             sizeof *space->largest_blocks, by_total);
  space->largest_block_count = LESSER(space->largest_block_count, MAX_ITEMS);
  if (log->dropped_bytes > 0)
    report_note(arena, analysis->process, "lifetimes_full",
                "%s had too many large blocks to follow each. Some of up to %s are missing from "
                "its largest blocks, and from the savings of advice.",
                space->name, number_bytes(log->dropped_bytes).text);
}
