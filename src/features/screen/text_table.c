/* The table "Held by", and what it shares with the table of RSS. */
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "features/screen/text.h"
#include "features/screen/text_parts.h"

enum { LABEL_COLUMNS = 44, BYTES_COLUMNS = 12, SHARE_COLUMNS = 7 };

enum {
  REST_PART = 8,     /* a table goes on while it leaves out more than one part in this many */
  SQUEEZED_PART = 4, /* and is squeezed if it leaves out that much in the end */
  FOLDED_PART = 20   /* a line whose holders were left out gets a row for one part in this many */
};

struct listing {
  struct page_table table;
  const struct report_space *space;
  bool has_share, has_end, has_resident, has_from;
};

const char *screen_bytes_cell(struct arena *arena, int64_t bytes, bool estimated) {
  return arena_printf(arena, "%s%s", estimated && bytes ? "~" : "", number_bytes(bytes).text);
}

const char *screen_from_cell(struct arena *arena, const struct screen_holder *holder) {
  const char *from = screen_from(arena, holder->label, holder->place);
  return arena_printf(arena, "%s%s", page_fit_label(arena, from, SCREEN_FROM_COLUMNS),
                      holder->inferred ? "?" : "");
}

bool screen_has_room(struct screen_rows rows, size_t count, int64_t left_bytes,
                     int64_t whole_bytes) {
  return count < rows.usual || (count < rows.most && left_bytes > whole_bytes / REST_PART);
}

void screen_note_left_out(struct screen_marks *marks, int64_t left_bytes, int64_t whole_bytes) {
  if (!marks->table_count++) marks->is_squeezed = left_bytes > whole_bytes / SQUEEZED_PART;
}

static int64_t resident_bytes(const struct screen_holder *holder) {
  return holder->figures.at_peak_bytes - holder->figures.untouched_bytes;
}

static bool is_at(const struct screen_holder *holder, const struct report_place *place) {
  return holder->place && report_by_place(holder->place, place) == 0;
}

/* Takes the holders at `place` out of `rest`, or with NULL all of them. */
static struct screen_holder fold(struct page *page, struct screen_holders *rest,
                                 const struct report_place *place) {
  struct screen_holder sum = {.place = place}, last = {0};
  int64_t estimated = 0, largest = 0;
  size_t kept = 0;
  for (size_t i = 0; i < rest->count; i++) {
    struct screen_holder at = rest->items[i];
    if (place && !is_at(&at, place)) {
      rest->items[kept++] = at;
      continue;
    }
    report_add_site_figures(&sum.figures, &at.figures);
    if (at.estimated) estimated = saturated_sum(estimated, at.figures.at_peak_bytes);
    largest = GREATER(largest, resident_bytes(&at));
    last = at;
  }
  size_t count = rest->count - kept;
  rest->count = kept;
  if (count == 1) return last;
  sum.estimated = estimated > sum.figures.at_peak_bytes / 50;
  sum.label = arena_printf(page->out->arena, "%s, of up to %s each", page_more(page, count),
                           number_bytes(largest).text);
  return sum;
}

struct screen_holders screen_fold_rest(struct page *page, struct screen_holders rest,
                                       int64_t whole_bytes) {
  struct arena *arena = page->out->arena;
  struct screen_holders by_line = {0}, rows = {0};
  for (const struct screen_holder *at = rest.items; at < rest.items + rest.count; at++) {
    if (!at->place || !at->place->file) continue;
    struct screen_holder *piece = ARENA_APPEND(arena, by_line.items, by_line.count);
    *piece = screen_named(report_place_describe(arena, at->place));
    piece->figures = at->figures;
    piece->place = at->place;
  }
  by_line = screen_sum_up(arena, by_line);
  arena_sort(arena, by_line.items, by_line.count, sizeof *by_line.items, screen_by_resident_bytes);
  size_t lines = page->top_rows < SCREEN_ROWS ? 0 : 2; /* the user has asked for few rows */
  for (size_t i = 0; i < LESSER(by_line.count, lines); i++)
    if (resident_bytes(&by_line.items[i]) > whole_bytes / FOLDED_PART)
      *ARENA_APPEND(arena, rows.items, rows.count) = fold(page, &rest, by_line.items[i].place);
  if (rest.count) *ARENA_APPEND(arena, rows.items, rows.count) = fold(page, &rest, NULL);
  return rows;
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
  add_cells(listing,
            (struct page_row){
                {holder->label, screen_bytes_cell(arena, figures->at_peak_bytes, holder->estimated),
                 share.text},
                .keeps_start = holder->is_source},
            screen_bytes_cell(arena, figures->held_bytes, holder->estimated),
            screen_bytes_cell(arena, figures->at_peak_bytes - figures->untouched_bytes,
                              holder->estimated),
            screen_from_cell(arena, holder));
}

/* In a space that is mostly address space, what is resident counts too. */
static bool is_small(const struct report_space *space, const struct report_site_figures *figures) {
  int64_t resident = space->at_peak_bytes - not_below_zero(space->untouched_bytes);
  return GREATER(figures->at_peak_bytes, figures->held_bytes) <
             GREATER(space->at_peak_bytes / 100, 1) &&
         !(report_is_sparse(space) &&
           figures->at_peak_bytes - figures->untouched_bytes > resident / 100);
}

/* A line's name and text say more than a second figure does. */
static void make_room(struct listing *listing, const struct screen_holder *shown, size_t count) {
  size_t label = 0, from = 0;
  for (size_t i = 0; i < count; i++) {
    label = GREATER(label, LESSER(utf8_width(shown[i].label), LABEL_COLUMNS));
    from = GREATER(from, utf8_width(screen_from_cell(listing->table.page->out->arena, &shown[i])));
  }
  size_t columns = label + from + SHARE_COLUMNS +
                   (size_t)BYTES_COLUMNS * (1 + listing->has_resident) + strlen("    ?");
  if (columns + BYTES_COLUMNS > PAGE_COLUMNS) listing->has_end = false;
  if (columns > PAGE_COLUMNS && listing->has_resident) listing->has_share = false;
}

void screen_write_holders(struct page *page, const struct report_process *process,
                          const struct screen_space *of, struct screen_rows rows,
                          struct screen_marks *marks) {
  const struct report_space *space = of->space;
  struct listing listing = {.table = {.page = page},
                            .space = space,
                            .has_share = true,
                            .has_end = !screen_has_roles(space),
                            .has_resident = report_is_sparse(space)};
  struct arena *arena = page->out->arena;
  struct screen_holder *shown = NULL;
  const struct screen_holder *later = NULL; /* the largest that had no part in the peak */
  struct screen_holders rest = {0};
  size_t count = 0;
  int64_t whole = space->at_peak_bytes - not_below_zero(space->untouched_bytes), left = whole;
  for (const struct screen_holder *at = of->holders; at < of->holders + of->holder_count; at++) {
    if (!at->figures.at_peak_bytes) {
      if (!later && !is_small(space, &at->figures)) later = at;
    } else if (screen_has_room(rows, count, left, whole) &&
               (rows.even_small || !is_small(space, &at->figures))) {
      *ARENA_APPEND(arena, shown, count) = *at;
      left = not_below_zero(left - resident_bytes(at));
    } else {
      *ARENA_APPEND(arena, rest.items, rest.count) = *at;
    }
  }
  screen_note_left_out(marks, left, whole);
  rest = screen_fold_rest(page, rest, whole);
  for (size_t i = 0; i < rest.count; i++)
    if (!is_small(space, &rest.items[i].figures))
      *ARENA_APPEND(arena, shown, count) = rest.items[i];
  for (size_t i = 0; i < count; i++) listing.has_from |= *screen_from_cell(arena, &shown[i]) != 0;

  make_room(&listing, shown, count);
  add_cells(&listing, (struct page_row){{"Held by", "at peak", "share"}},
            process->state == STATE_RUNNING ? "now" : "at the end", "resident", "from");
  for (size_t i = 0; i < count; i++) {
    add_holder(&listing, &shown[i]);
    marks->estimated |= shown[i].estimated;
    marks->inferred |= shown[i].inferred;
  }
  page_write_table(&listing.table);
  if (!later) return;
  const char *from = screen_from(arena, later->label, later->place);
  page_line(page, "After the peak, %s came to hold %s.",
            later->is_source && *from ? from : later->label,
            screen_bytes_cell(arena, later->figures.held_bytes, later->estimated));
  marks->estimated |= later->estimated;
}
