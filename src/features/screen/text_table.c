/* The table "Held by". */
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "features/screen/text_parts.h"

enum { FROM_COLUMNS = 44, LABEL_COLUMNS = 44, BYTES_COLUMNS = 12, SHARE_COLUMNS = 7 };

struct listing {
  struct page_table table;
  const struct report_space *space;
  bool has_share, has_end, has_resident, has_from;
};

static const char *bytes_cell(struct arena *arena, int64_t bytes, bool estimated) {
  return arena_printf(arena, "%s%s", estimated && bytes ? "~" : "", number_bytes(bytes).text);
}

static void add_cells(struct listing *listing, struct page_row row, const char *end,
                      const char *resident, const char *from) {
  size_t count = listing->has_share ? 3 : 2;
  row.cells[count] = NULL;
  if (listing->has_resident) row.cells[count++] = resident;
  if (listing->has_end) row.cells[count++] = end;
  if (listing->has_from) {
    listing->table.left_aligned = 1U << count;
    row.cells[count] = from;
  }
  page_add_row(&listing->table, &row);
}

static void add_holder(struct listing *listing, const struct screen_holder *holder) {
  struct arena *arena = listing->table.page->out->arena;
  const struct report_site_figures *figures = &holder->figures;
  struct number share =
      number_percent(report_ratio(figures->at_peak_bytes, listing->space->at_peak_bytes));
  add_cells(
      listing,
      (struct page_row){
          {holder->label, bytes_cell(arena, figures->at_peak_bytes, holder->estimated), share.text},
          .keeps_start = holder->is_source},
      bytes_cell(arena, figures->held_bytes, holder->estimated),
      bytes_cell(arena, figures->at_peak_bytes - figures->untouched_bytes, holder->estimated),
      arena_printf(arena, "%s%s", utf8_fit(arena, holder->from, FROM_COLUMNS),
                   holder->inferred ? "?" : ""));
}

/* In a space that is mostly address space, what is resident counts too. */
static bool is_small(const struct report_space *space, const struct report_site_figures *figures) {
  int64_t resident = space->at_peak_bytes - not_below_zero(space->untouched_bytes);
  return GREATER(figures->at_peak_bytes, figures->held_bytes) < space->at_peak_bytes / 100 &&
         !(report_is_sparse(space) &&
           figures->at_peak_bytes - figures->untouched_bytes >= resident / 100);
}

/* A line's name and text say more than a second figure does. */
static void make_room(struct listing *listing, const struct screen_holder *shown, size_t count) {
  size_t label = 0, from = 0;
  for (size_t i = 0; i < count; i++) {
    label = GREATER(label, LESSER(utf8_width(shown[i].label), LABEL_COLUMNS));
    from = GREATER(from, LESSER(utf8_width(shown[i].from), FROM_COLUMNS));
  }
  size_t columns = label + from + SHARE_COLUMNS +
                   (size_t)BYTES_COLUMNS * (1 + listing->has_resident) + strlen("    ?");
  if (columns + BYTES_COLUMNS > PAGE_COLUMNS) listing->has_end = false;
  if (columns > PAGE_COLUMNS && listing->has_resident) listing->has_share = false;
}

void screen_write_holders(struct page *page, const struct report_process *process,
                          const struct screen_space *of, const char *title, struct screen_rows rows,
                          struct screen_marks *marks) {
  const struct report_space *space = of->space;
  struct listing listing = {.table = {.page = page},
                            .space = space,
                            .has_share = true,
                            .has_end = !screen_has_roles(space),
                            .has_resident = report_is_sparse(space)};
  struct screen_holder *shown = NULL, rest = {.from = ""};
  size_t count = 0, rest_count = 0;
  int64_t estimated_rest = 0;
  for (const struct screen_holder *at = of->holders; at < of->holders + of->holder_count; at++) {
    if (count < rows.most && (rows.even_small || !is_small(space, &at->figures))) {
      *ARENA_APPEND(page->out->arena, shown, count) = *at;
      listing.has_from |= *at->from || at->inferred;
    } else {
      report_add_site_figures(&rest.figures, &at->figures);
      if (at->estimated) estimated_rest = saturated_sum(estimated_rest, at->figures.at_peak_bytes);
      rest_count++;
    }
  }
  rest.label = page_more(page, rest_count);
  rest.estimated = estimated_rest > rest.figures.at_peak_bytes / 50;
  if (rest_count && !is_small(space, &rest.figures))
    *ARENA_APPEND(page->out->arena, shown, count) = rest;

  make_room(&listing, shown, count);
  add_cells(&listing, (struct page_row){{title, "at peak", "share"}},
            process->state == STATE_RUNNING ? "now" : "at the end", "resident", "from");
  for (size_t i = 0; i < count; i++) {
    add_holder(&listing, &shown[i]);
    marks->estimated |= shown[i].estimated;
    marks->inferred |= shown[i].inferred;
  }
  page_write_table(&listing.table);
}
