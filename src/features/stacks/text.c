/* A row is a place: the first function past the allocators, and its caller. Stacks that differ only
 * further out share a row. */
#include <string.h>

#include "base/number.h"
#include "features/stacks/model.h"
#include "features/stacks/section.h"
#include "report/render/page.h"

struct place {
  struct report_site_figures figures;
  const char *site, *caller; /* the second may be "" */
};

static const char *describe(struct arena *arena, const struct report_frame *frame) {
  struct report_place place = report_frame_place(frame);
  return report_place_in_function(arena, &place);
}

static struct place place_of(struct arena *arena, const struct report_stack *stack) {
  const struct report_frame *site = &stack->frames[stack->allocator_frames];
  const struct report_frame *end = stack->frames + stack->frame_count, *caller = site + 1;
  /* As the caller, a named function further out is more useful than an unnamed frame nearby. */
  while (site->function && caller < end && !caller->function && caller->module == site->module)
    caller++;
  if (caller == end || !caller->function) caller = site + 1;
  struct place place = {stack->figures, describe(arena, site), ""};
  if (stack->purpose)
    place.site = arena_printf(arena, "%s: %s", stack->purpose,
                              site->function || !site->module ? place.site : site->module->name);
  /* Stacks with a known purpose show no unnamed caller, whose offset would split their row. */
  if (caller < end && (caller->function || !stack->purpose)) place.caller = describe(arena, caller);
  return place;
}

static int by_name(const void *a, const void *b) {
  const struct place *first = a, *second = b;
  int order = strcmp(first->site, second->site);
  return order ? order : strcmp(first->caller, second->caller);
}

/* Returns how many places are left. */
static size_t merge(struct arena *arena, struct place *places, size_t count) {
  arena_sort(arena, places, count, sizeof *places, by_name);
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (kept && by_name(&places[kept - 1], &places[i]) == 0) {
      report_add_site_figures(&places[kept - 1].figures, &places[i].figures);
    } else {
      places[kept++] = places[i];
    }
  }
  arena_sort(arena, places, kept, sizeof *places, report_by_stack_figures);
  return kept;
}

static void add_row(struct page_table *table, const char *label,
                    const struct report_site_figures *figures) {
  if (!figures->at_peak_bytes && !figures->live_bytes && !figures->allocs) return;
  PAGE_ROW(table, label, number_bytes(figures->at_peak_bytes).text,
           number_bytes(figures->live_bytes).text, number_bytes(figures->total_bytes).text,
           number_count(figures->allocs).text);
}

void stacks_write_text(struct page *page, const struct report_process *process,
                       const struct report_space *space) {
  if (!stacks_are_notable(space)) return;
  struct arena *arena = page->out->arena;
  struct place *places = NULL;
  size_t count = 0;
  struct report_site_figures skipped = {0}, small = {0}, rest = {0};
  for (const struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    if (!op->stacks) continue;
    report_add_site_figures(&skipped, &op->stacks->skipped);
    report_add_site_figures(&small, &op->stacks->small);
    for (size_t i = 0; i < op->stacks->count; i++)
      *ARENA_APPEND(arena, places, count) = place_of(arena, &op->stacks->items[i]);
  }
  count = merge(arena, places, count);
  size_t shown = LESSER(count, page->top_rows);
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Untagged, by call stack", "at peak", "live", "allocated", "allocs");
  for (size_t i = 0; i < shown; i++) {
    size_t before = table.row_count;
    add_row(&table, places[i].site, &places[i].figures);
    if (table.row_count > before && *places[i].caller)
      PAGE_ROW(&table, arena_printf(arena, "  from %s", places[i].caller));
  }
  for (size_t i = shown; i < count; i++) report_add_site_figures(&rest, &places[i].figures);
  add_row(&table, page_more(page, count - shown), &rest);
  add_row(&table, "(no stack: skipped to save time or room)", &skipped);
  add_row(&table,
          arena_printf(arena, "(no stack: blocks under %s)",
                       number_round_bytes(process->modules->min_block_bytes).text),
          &small);
  page_write_table(&table);
}
