#include "features/lines/text.h"

#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "features/lines/section.h"

enum {
  LABEL_COLUMNS = 52,
  RESIDENT_COLUMNS = 8,
  MIN_PLACE_COLUMNS = 26,
  TEXT_COLUMNS = 20,
  MIN_SOURCE_COLUMNS = 12
};

const char *lines_label_with(struct arena *arena, const struct report_line *line,
                             const char *remark, size_t columns) {
  const struct report_place *place = &line->place;
  const char *label = report_place_label(arena, place);
  /* A long file name leaves some room for the text. */
  if (line->source)
    label =
        utf8_fit(arena, label, GREATER(columns, MIN_PLACE_COLUMNS + TEXT_COLUMNS) - TEXT_COLUMNS);
  /* A native line says little without its function. */
  if (place->file && place->function && !(place->python && line->source))
    label = arena_printf(arena, "%s in %s", label, place->function);
  if (remark) label = arena_printf(arena, "%s (%s)", label, remark);
  if (line->is_import && !(line->source && strstr(line->source, "import")))
    label = arena_printf(arena, "%s (import)", label);
  if (line->inferred) label = arena_printf(arena, "%s (inferred)", label);
  size_t used = utf8_width(utf8_printable(arena, label)) + 2;
  if (!line->source || used + MIN_SOURCE_COLUMNS > columns) return label;
  const char *text = utf8_printable(arena, line->source);
  if (used + utf8_width(text) <= columns) return arena_printf(arena, "%s  %s", label, text);
  return arena_printf(arena, "%s  %.*s...", label, (int)utf8_cut(text, columns - used - 3), text);
}

const char *lines_label(struct arena *arena, const struct report_line *line, size_t columns) {
  return lines_label_with(arena, line, NULL, columns);
}

static int64_t resident_bytes(const struct report_site_figures *figures) {
  return figures->at_peak_bytes -
         LESSER(GREATER(figures->untouched_bytes, 0), figures->at_peak_bytes);
}

/* For lines, which start with their figures. */
static int by_resident_bytes(const void *a, const void *b) {
  return COMPARE(resident_bytes(b), resident_bytes(a));
}

static int by_held_bytes(const void *a, const void *b) {
  return COMPARE(report_site_figure(b, FIGURE_LIVE), report_site_figure(a, FIGURE_LIVE));
}

static int by_total_bytes(const void *a, const void *b) {
  return COMPARE(report_site_figure(b, FIGURE_ALLOCATED), report_site_figure(a, FIGURE_ALLOCATED));
}

static const struct report_line *ranked_lines(struct arena *arena, const struct report_space *space,
                                              enum figure sort) {
  if (sort == FIGURE_AT_PEAK && !report_is_sparse(space)) return space->lines;
  struct report_line *lines = ARENA_NEW(arena, struct report_line, space->line_count);
  for (size_t i = 0; i < space->line_count; i++) lines[i] = space->lines[i];
  arena_sort(arena, lines, space->line_count, sizeof *lines,
             sort == FIGURE_AT_PEAK ? by_resident_bytes
             : sort == FIGURE_LIVE  ? by_held_bytes
                                    : by_total_bytes);
  return lines;
}

static void add_row(struct page_table *table, const struct report_space *space, const char *label,
                    const struct report_site_figures *figures, bool estimated) {
  if (!figures->at_peak_bytes && !figures->held_bytes && !figures->total_bytes) return;
  struct arena *arena = table->page->out->arena;
  const int64_t bytes[] = {figures->at_peak_bytes, figures->held_bytes, figures->total_bytes};
  const char *cells[COUNT_OF(bytes)];
  for (size_t i = 0; i < COUNT_OF(bytes); i++)
    cells[i] =
        arena_printf(arena, "%s%s", estimated && bytes[i] ? "~" : "", number_bytes(bytes[i]).text);
  PAGE_ROW(table, label, cells[0],
           number_percent(report_ratio(figures->at_peak_bytes, space->at_peak_bytes)).text,
           cells[1], cells[2],
           report_is_sparse(space) ? number_bytes(resident_bytes(figures)).text : NULL);
}

/* An installed file is known by its path in the package. Others lose the middle of theirs before
 * the function loses any of its name. */
static const char *describe(struct arena *arena, struct report_place frame) {
  enum { MIN_FILE_COLUMNS = 32, PUNCTUATION_COLUMNS = 20 };
  const char *installed = frame.file ? strstr(frame.file, "-packages/") : NULL;
  if (installed) frame.file = installed + strlen("-packages/");
  size_t taken = PUNCTUATION_COLUMNS + (frame.function ? utf8_width(frame.function) : 0);
  if (frame.file)
    frame.file =
        utf8_fit(arena, frame.file, PAGE_COLUMNS - LESSER(taken, PAGE_COLUMNS - MIN_FILE_COLUMNS));
  return report_place_describe(arena, &frame);
}

/* The stack of the line's largest site, innermost first. A recursion is written once. */
static void write_stack(struct page *page, const struct report_line *line) {
  struct arena *arena = page->out->arena;
  for (size_t at = 0, next = 0; at < line->stack_depth; at = next) {
    const struct report_place *frame = &line->stack[at];
    while (next < line->stack_depth && report_by_place(frame, &line->stack[next]) == 0) next++;
    const char *text = describe(arena, *frame);
    if (next - at > 1) text = arena_printf(arena, "%s x%zu", text, next - at);
    buffer_printf(page->out, "  %c %s\n", report_by_place(frame, &line->place) ? ' ' : '>',
                  utf8_fit(arena, text, PAGE_COLUMNS - 4));
  }
  if (line->sites->truncated) buffer_puts(page->out, "    ...\n");
}

static void write_largest_site(struct page *page, const struct report_line *line) {
  struct arena *arena = page->out->arena;
  page_heading(page, "%s", lines_label(arena, line, PAGE_COLUMNS));
  const struct report_line_site *site = line->sites;
  page_line(page, "%s%s at the peak, in %s%s:", site->estimated ? "~" : "",
            number_bytes(site->figures.at_peak_bytes).text, report_op_label(arena, site->op),
            line->site_count > 1
                ? arena_printf(arena, " (the largest of %zu stacks)", line->site_count)
                : "");
  write_stack(page, line);
}

void lines_write_table(struct page *page, const struct report_process *process,
                       const struct report_space *space, struct lines_layout layout) {
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "By line", "at peak", "share",
           process->state == STATE_RUNNING ? "now" : "at the end", "allocated",
           report_is_sparse(space) ? "resident" : NULL);
  size_t columns = LABEL_COLUMNS - (report_is_sparse(space) ? RESIDENT_COLUMNS : 0);
  struct report_line imports = {0}, rest = {0};
  size_t shown = 0, rest_count = 0;
  bool estimated = false, inferred = false;
  const struct report_line *lines = ranked_lines(page->out->arena, space, layout.sort);
  for (const struct report_line *line = lines; line < lines + space->line_count; line++) {
    bool is_folded = line->is_import && layout.folds_imports;
    if (!is_folded && shown < page->top_rows) {
      add_row(&table, space, lines_label(page->out->arena, line, columns), &line->figures,
              line->estimated);
      shown++;
      inferred |= line->inferred;
    } else {
      struct report_line *sum = is_folded ? &imports : &rest;
      report_add_site_figures(&sum->figures, &line->figures);
      sum->estimated |= line->estimated;
      rest_count += !is_folded;
    }
    estimated |= line->estimated;
  }
  add_row(&table, space, page_more(page, rest_count), &rest.figures, rest.estimated);
  add_row(&table, space, REPORT_IMPORTS, &imports.figures, imports.estimated);
  add_row(&table, space, "(no line)", space->no_line, false);
  page_write_table(&table);
  if (estimated) page_line(page, "~ Small blocks are sampled, so this is an estimate.");
  if (inferred)
    page_line(page, "Inferred: allocated by a thread that this line started or waited for.");
  for (size_t i = 0, written = 0; layout.stacks && written < shown; i++) {
    if (lines[i].is_import && layout.folds_imports) continue;
    write_largest_site(page, &lines[i]);
    written++;
  }
}

void lines_write_text(struct page *page, const struct report_process *process,
                      const struct report_space *space) {
  if (space->line_count)
    lines_write_table(page, process, space, (struct lines_layout){.folds_imports = true});
}
