/* The table of what was resident near the peak of RSS. */
#include <string.h>

#include "base/number.h"
#include "features/resident/text.h"
#include "features/screen/text_parts.h"

enum {
  MIN_PART = 100,     /* a row has one part in this many of RSS, */
  MIN_WORK_PART = 50, /* or in this many of what the program's own work holds */
  OFFSET_PART = 10,   /* from one part in this many, a row without a name earns a hint */
  MIN_WORK_BYTES = 64 << 10,
  MIN_UNTOUCHED_BYTES = 16 << 20,
  MIN_UNTOUCHED_PART = 10 /* of RSS; less is not worth a footnote */
};

#define EACH_HOLDER(at, process)                                                     \
  for (const struct report_rss_holder *at = /* NOLINT(bugprone-macro-parentheses) */ \
       (process)->rss_holders;                                                       \
       (at) < (process)->rss_holders + (process)->rss_holder_count; (at)++)

int64_t screen_resident_work(const struct report_process *process, const char *space) {
  int64_t bytes = 0;
  EACH_HOLDER(at, process)
  if (!at->is_overhead && (!space || (at->space && strcmp(at->space, space) == 0)))
    bytes = saturated_sum(bytes, at->resident_bytes);
  return bytes;
}

static int64_t rss_of(const struct report_process *process) {
  int64_t bytes = 0;
  EACH_HOLDER(at, process) bytes = saturated_sum(bytes, at->resident_bytes);
  return bytes;
}

static int64_t resident_bytes(const struct screen_holder *row) {
  return not_below_zero(row->figures.at_peak_bytes - row->figures.untouched_bytes);
}

static bool is_much(int64_t untouched_bytes, int64_t rss_bytes) {
  return untouched_bytes >= GREATER(MIN_UNTOUCHED_BYTES, rss_bytes / MIN_UNTOUCHED_PART);
}

/* What one line holds in several spaces is one row. `is_imports` marks all overhead. */
static struct screen_holders find_rows(struct arena *arena, const struct report_process *process) {
  struct screen_holders pieces = {0};
  EACH_HOLDER(at, process) {
    int64_t size = GREATER(at->size_bytes, at->resident_bytes);
    const struct report_place *place = at->place.file || at->place.library ? &at->place : NULL;
    *ARENA_APPEND(arena, pieces.items, pieces.count) = (struct screen_holder){
        .figures = {.at_peak_bytes = size, .untouched_bytes = size - at->resident_bytes},
        .label = at->what,
        .key = place ? screen_key(arena, at->what, place) : at->what,
        .place = place,
        .is_source = at->is_source,
        .is_imports = at->is_overhead,
        .estimated = at->estimated,
        .inferred = at->inferred};
  }
  struct screen_holders rows = screen_sum_up(arena, pieces);
  arena_sort(arena, rows.items, rows.count, sizeof *rows.items, screen_by_resident_bytes);
  return rows;
}

static struct screen_holders choose_rows(struct page *page, const struct report_process *process,
                                         struct screen_rows room, int64_t rss_bytes,
                                         struct screen_marks *marks) {
  struct arena *arena = page->out->arena;
  struct screen_holders all = find_rows(arena, process), shown = {0}, rest = {0};
  int64_t left = rss_bytes, work = screen_resident_work(process, NULL);
  for (const struct screen_holder *at = all.items; at < all.items + all.count; at++) {
    int64_t bytes = resident_bytes(at);
    bool is_large = room.even_small || bytes >= rss_bytes / MIN_PART ||
                    (!at->is_imports && bytes >= GREATER(work / MIN_WORK_PART, MIN_WORK_BYTES));
    if (!bytes) continue;
    struct screen_holders *to =
        is_large && screen_has_room(room, shown.count, left, rss_bytes) ? &shown : &rest;
    *ARENA_APPEND(arena, to->items, to->count) = *at;
    if (to == &shown) left = not_below_zero(left - bytes);
  }
  screen_note_left_out(marks, left, rss_bytes);
  rest = screen_fold_rest(page, rest, rss_bytes);
  for (size_t i = 0; i < rest.count; i++)
    *ARENA_APPEND(arena, shown.items, shown.count) = rest.items[i];
  return shown;
}

void screen_write_resident(struct page *page, const struct report_process *process,
                           struct screen_rows rows, struct screen_marks *marks) {
  struct arena *arena = page->out->arena;
  int64_t rss_bytes = rss_of(process);
  struct screen_holders shown = choose_rows(page, process, rows, rss_bytes, marks);
  bool has_from = false;
  for (size_t i = 0; i < shown.count; i++) has_from |= *screen_from_cell(arena, &shown.items[i]);
  struct page_table table = {.page = page, .left_aligned = 1U << 3};
  PAGE_ROW(&table, "Resident near the peak", number_bytes(rss_bytes).text, "share",
           has_from ? "from" : NULL);
  for (const struct screen_holder *at = shown.items; at < shown.items + shown.count; at++) {
    page_add_row(
        &table,
        &(struct page_row){{at->label, screen_bytes_cell(arena, resident_bytes(at), at->estimated),
                            number_percent(report_ratio(resident_bytes(at), rss_bytes)).text,
                            has_from ? screen_from_cell(arena, at) : NULL},
                           .keeps_start = at->is_source || strstr(at->label, ": ")});
    marks->estimated |= at->estimated;
    marks->inferred |= at->inferred;
    marks->has_offsets |=
        at->place && at->place->offset >= 0 && resident_bytes(at) >= rss_bytes / OFFSET_PART;
  }
  page_write_table(&table);
  resident_write_shortfall(page, process);
}

void screen_write_untouched(struct page *page, const struct report_process *process) {
  struct arena *arena = page->out->arena;
  const struct report_rss_holder *most = NULL;
  int64_t bytes = 0;
  EACH_HOLDER(at, process) {
    if (at->is_overhead || at->size_bytes <= at->resident_bytes) continue;
    bytes = saturated_sum(bytes, at->size_bytes - at->resident_bytes);
    if (!most || at->size_bytes - at->resident_bytes > most->size_bytes - most->resident_bytes)
      most = at;
  }
  if (!most || !is_much(bytes, rss_of(process))) return;
  const char *who = most->place.file ? report_place_label(arena, &most->place) : most->what;
  int64_t own_bytes = most->size_bytes - most->resident_bytes;
  bool has_others = is_much(bytes - own_bytes, rss_of(process));
  page_text(page, "Untouched, so not in RSS: %s has %s%s%s.", who, number_bytes(own_bytes).text,
            most->place.file && most->resident_bytes >= MIB
                ? arena_printf(arena, " of its %s", number_bytes(most->size_bytes).text)
                : "",
            has_others
                ? arena_printf(arena, ", and others %s", number_bytes(bytes - own_bytes).text)
                : "");
}
