/* When one of the user's lines holds nearly everything, the lines beneath it tell its parts. */
#include <string.h>

#include "base/number.h"
#include "features/lines/model.h"
#include "features/screen/text_parts.h"
#include "report/model/engine.h"

/* The line has this much of what is not imports, and a row this much of the line. */
static const double LINE_SHARE = 0.75, ROW_SHARE = 0.04;

/* A call that allocates within fewer frames, as numpy.ones does, is understood from its line. */
enum { MIN_DEPTH = 4 };
enum { MAX_PLACE_BYTES = 20 }; /* in the heading; the table above has the file's name */

static bool is_engines(const char *package) {
  ENGINES_EACH(engine)
    if (engine->package && strcmp(engine->package, package) == 0) return true;
  return false;
}

/* The innermost named frame in the first package or library that the line calls. NULL for none. */
static const struct report_place *find_beneath(const struct report_process *process,
                                               const struct report_line *line,
                                               const struct report_line_site *site) {
  const struct report_place *found = NULL;
  size_t own = 0;
  while (own < site->frame_count &&
         report_by_place(&process->frames[site->frames[own]], &line->place))
    own++;
  for (size_t i = own < site->frame_count && own >= MIN_DEPTH ? own : 0; i-- > 0;) {
    const struct report_place *at = &process->frames[site->frames[i]];
    if (!at->library || !at->function || is_engines(at->library) ||
        (line->place.library && strcmp(at->library, line->place.library) == 0))
      continue;
    if (!found || strcmp(at->library, found->library) == 0) found = at;
  }
  return found;
}

static int64_t resident_bytes(const struct report_site_figures *figures) {
  return not_below_zero(figures->at_peak_bytes - not_below_zero(figures->untouched_bytes));
}

/* NULL if there is none. */
static const struct report_line *find_leading_line(const struct report_space *space) {
  const struct report_line *most = NULL;
  int64_t whole = 0;
  for (size_t i = 0; i < space->line_count; i++) {
    const struct report_line *line = &space->lines[i];
    if (line->is_import) continue;
    whole = saturated_sum(whole, resident_bytes(&line->figures));
    if (!most || resident_bytes(&line->figures) > resident_bytes(&most->figures)) most = line;
  }
  return most && report_ratio(resident_bytes(&most->figures), whole) >= LINE_SHARE ? most : NULL;
}

static struct screen_holders find_rows(struct arena *arena, const struct report_process *process,
                                       const struct report_line *line) {
  struct screen_holders pieces = {0};
  for (size_t i = 0; i < line->site_count; i++) {
    const struct report_place *place = find_beneath(process, line, &line->sites[i]);
    if (!place) continue;
    struct screen_holder piece = screen_name_by_line(arena, place, NULL, NULL);
    piece.figures = line->sites[i].figures;
    piece.estimated = line->sites[i].estimated;
    *ARENA_APPEND(arena, pieces.items, pieces.count) = piece;
  }
  struct screen_holders rows = screen_sum_up(arena, pieces);
  arena_sort(arena, rows.items, rows.count, sizeof *rows.items, screen_by_resident_bytes);
  return rows;
}

void screen_write_beneath(struct page *page, const struct report_process *process,
                          const struct report_space *space, size_t most_rows,
                          struct screen_marks *marks) {
  struct arena *arena = page->out->arena;
  const struct report_line *line = find_leading_line(space);
  if (!line || !most_rows) return;
  struct screen_holders rows = find_rows(arena, process, line);
  int64_t whole = resident_bytes(&line->figures);
  struct page_table table = {.page = page, .left_aligned = 1U << 3};
  const char *where = report_place_label(arena, &line->place);
  if (line->place.file && strlen(where) > MAX_PLACE_BYTES)
    where = arena_printf(arena, "line %lld", (long long)line->place.line);
  /* The table of RSS may be of another moment, and have another figure for the line. */
  const char *heading = arena_printf(arena, "Beneath %s (%s peak)", where, space->name);
  page_add_row(&table, &(struct page_row){{heading, number_bytes(whole).text, "share", "from"},
                                          .keeps_start = true});
  for (size_t i = 0; i < LESSER(rows.count, most_rows); i++) {
    const struct screen_holder *row = &rows.items[i];
    const struct report_place *place = row->place;
    double share = report_ratio(resident_bytes(&row->figures), whole);
    if (share < ROW_SHARE || !place) break;
    const char *from = place->file ? arena_printf(arena, "%s: %s", place->library,
                                                  report_place_label(arena, place))
                                   : place->library;
    PAGE_ROW(&table, row->label,
             screen_bytes_cell(arena, resident_bytes(&row->figures), row->estimated),
             number_percent(share).text, page_fit_label(arena, from, SCREEN_FROM_COLUMNS));
    marks->estimated |= row->estimated;
  }
  page_write_table(&table);
}
