#include "cli/diff/lines.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "cli/diff/line_pairs.h"
#include "cli/show/rows.h"
#include "features/lines/text.h"

enum { BYTE_FIGURES = FIGURE_ALLOCATED + 1, LABEL_COLUMNS = 40 };
/* A table has hundreds of lines, so three standard errors would be passed by chance. */
enum { NOISE_ERRORS = 4 };

struct line_change {
  struct line_pair pair;
  struct line_figure {
    int64_t old, new, noise;
  } figures[BYTE_FIGURES];
  int64_t weight;
};

struct line_changes {
  struct line_change *items; /* largest first */
  size_t count;
  struct line_change rest; /* blocks without a line, and lines that are within their noise */
};

bool diff_has_lines(const struct report_space *old, const struct report_space *new) {
  return (old->no_line || !old->name) && (new->no_line || !new->name);
}

static double variance(const struct report_space *space, int64_t bytes) {
  return space->sites ? (double)GREATER(bytes, 0) * (double)space->sites->window_bytes : 0;
}

int64_t diff_noise(const struct report_space *old, int64_t old_bytes,
                   const struct report_space *new, int64_t new_bytes) {
  return (int64_t)fmin(NOISE_ERRORS * sqrt(variance(old, old_bytes) + variance(new, new_bytes)),
                       0x1p62);
}

static int64_t bytes_of(const struct report_line *line, enum figure figure) {
  return line ? report_site_figure(&line->figures, figure) : 0;
}

static int64_t sampled_bytes(const struct report_line *line, enum figure figure) {
  int64_t bytes = 0;
  for (size_t i = 0; line && i < line->site_count; i++)
    if (line->sites[i].estimated) bytes += report_site_figure(&line->sites[i].figures, figure);
  return bytes;
}

/* 0 if it is within the noise. */
static int64_t change_of(const struct line_figure *figure) {
  return llabs(figure->new - figure->old) > figure->noise ? figure->new - figure->old : 0;
}

static int by_weight(const void *a, const void *b) {
  const struct line_change *first = a, *second = b;
  int order = COMPARE(second->weight, first->weight);
  for (int i = 0; i < BYTE_FIGURES && !order; i++)
    order = COMPARE(llabs(change_of(&second->figures[i])), llabs(change_of(&first->figures[i])));
  return order;
}

static void add_change(struct line_change *sum, const struct line_change *part) {
  for (int i = 0; i < BYTE_FIGURES; i++) {
    sum->figures[i].old += part->figures[i].old;
    sum->figures[i].new += part->figures[i].new;
    sum->figures[i].noise =
        (int64_t)fmin(hypot((double)sum->figures[i].noise, (double)part->figures[i].noise), 0x1p62);
  }
}

/* Which small blocks have no line depends on where the samples fell. */
static struct line_change without_line(const struct report_space *old,
                                       const struct report_space *new) {
  struct line_change change = {0};
  for (int i = 0; i < BYTE_FIGURES; i++) {
    int64_t was = old->no_line ? report_site_figure(old->no_line, i) : 0;
    int64_t is = new->no_line ? report_site_figure(new->no_line, i) : 0;
    change.figures[i] = (struct line_figure){was, is, diff_noise(old, was, new, is)};
  }
  return change;
}

static bool has_changed(const struct line_change *change) {
  bool changed = false;
  for (int i = 0; i < BYTE_FIGURES; i++) changed |= change_of(&change->figures[i]) != 0;
  return changed;
}

static void file_change(struct arena *arena, struct line_changes *changes,
                        struct line_change change, enum figure sort) {
  change.weight = llabs(change_of(&change.figures[sort]));
  if (has_changed(&change)) {
    *ARENA_APPEND(arena, changes->items, changes->count) = change;
  } else {
    add_change(&changes->rest, &change);
  }
}

/* The sum of the imports is a change without a pair. */
static struct line_changes compare(struct arena *arena, const struct report_space *old,
                                   const struct report_space *new, enum figure sort,
                                   bool folds_imports) {
  struct line_changes changes = {.rest = without_line(old, new)};
  struct line_change imports = {0};
  struct line_pairs pairs = line_pairs_find(arena, old, new);
  for (const struct line_pair *pair = pairs.items; pair < pairs.items + pairs.count; pair++) {
    struct line_change change = {*pair};
    for (int i = 0; i < BYTE_FIGURES; i++)
      change.figures[i] = (struct line_figure){
          bytes_of(pair->old, i), bytes_of(pair->new, i),
          diff_noise(old, sampled_bytes(pair->old, i), new, sampled_bytes(pair->new, i))};
    if (folds_imports && (pair->new ? pair->new : pair->old)->is_import) {
      add_change(&imports, &change);
    } else {
      file_change(arena, &changes, change, sort);
    }
  }
  file_change(arena, &changes, imports, sort);
  arena_sort(arena, changes.items, changes.count, sizeof *changes.items, by_weight);
  return changes;
}

static const char *label_of(struct arena *arena, struct line_pair pair) {
  const struct report_line *line = pair.new ? pair.new : pair.old;
  if (!line) return REPORT_IMPORTS;
  const char *remark = !pair.new ? "old" : NULL;
  if (pair.old && pair.new &&pair.old->place.line != pair.new->place.line)
    remark = arena_printf(arena, "was %lld", (long long)pair.old->place.line);
  return lines_label_with(arena, line, remark, LABEL_COLUMNS);
}

static const char *change_text(struct arena *arena, const struct line_figure *figure) {
  bool is_rough = figure->noise > llabs(change_of(figure)) / 10;
  return arena_printf(arena, "%s%s", is_rough ? "~" : "",
                      figure_change_text(arena, FIGURE_AT_PEAK, change_of(figure)));
}

static void add_row(struct page_table *table, const char *label, const struct line_change *change,
                    const enum figure order[BYTE_FIGURES]) {
  struct arena *arena = table->page->out->arena;
  const struct line_figure *first = &change->figures[order[0]];
  struct line_pair pair = change->pair;
  PAGE_ROW(table, label, change_text(arena, first),
           pair.new && !pair.old ? "-" : number_bytes(first->old).text,
           pair.old && !pair.new ? "-" : number_bytes(first->new).text,
           change_text(arena, &change->figures[order[1]]),
           change_text(arena, &change->figures[order[2]]));
}

bool diff_write_lines(struct page *page, const struct report_space *old,
                      const struct report_space *new, enum figure sort) {
  static const char *const titles[BYTE_FIGURES] = {"at peak", "at the end", "allocated"};
  const enum figure order[] = {sort, sort == FIGURE_AT_PEAK ? FIGURE_LIVE : FIGURE_AT_PEAK,
                               sort == FIGURE_ALLOCATED ? FIGURE_LIVE : FIGURE_ALLOCATED};
  struct arena *arena = page->out->arena;
  struct line_changes changes = compare(arena, old, new, sort, !page->unfolded);
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Changes by line", titles[order[0]], "old", "new", titles[order[1]],
           titles[order[2]]);
  size_t shown = LESSER(changes.count, page->top_rows);
  struct line_change more = {0};
  for (size_t i = 0; i < changes.count; i++) {
    if (i < shown)
      add_row(&table, label_of(arena, changes.items[i].pair), &changes.items[i], order);
    if (i >= shown) add_change(&more, &changes.items[i]);
  }
  if (shown < changes.count) add_row(&table, page_more(page, changes.count - shown), &more, order);
  if (has_changed(&changes.rest))
    add_row(&table, "(other lines, and no line)", &changes.rest, order);
  page_write_table(&table);
  bool is_rough = false;
  for (size_t row = 1; row < table.row_count; row++)
    for (size_t i = 1; i < PAGE_MAX_CELLS && table.rows[row].cells[i]; i++)
      is_rough |= *table.rows[row].cells[i] == '~';
  if (is_rough) page_line(page, "~ Estimated from samples. ~0 is within the sampling error.");
  return table.row_count > 1;
}

void diff_put_sides(struct json_writer *json, const char *key, int64_t old, int64_t new) {
  if (old < 0 || new < 0) {
    put_null(json, key);
    return;
  }
  put_open(json, key, '{');
  put_integer(json, "old", old);
  put_integer(json, "new", new);
  put_integer(json, "change", new - old);
  put_close(json, '}');
}

static void put_change(struct json_writer *json, const struct line_change *change) {
  static const char *const keys[BYTE_FIGURES] = {"at_peak_bytes", "live_bytes", "total_bytes"};
  struct line_pair pair = change->pair;
  const struct report_line *line = pair.new ? pair.new : pair.old;
  put_open(json, NULL, '{');
  put_string(json, "file", line->place.file);
  put_measured(json, "line", pair.new ? pair.new->place.line : REPORT_UNMEASURED);
  put_measured(json, "old_line", pair.old ? pair.old->place.line : REPORT_UNMEASURED);
  put_string(json, "function", line->place.function);
  put_string(json, "library", line->place.library);
  put_string(json, "source", line->source);
  put_string(json, "only_in", !pair.old ? "new" : !pair.new ? "old" : NULL);
  put_bool(json, "estimated", line->estimated || (pair.old && pair.old->estimated));
  for (int i = 0; i < BYTE_FIGURES; i++)
    diff_put_sides(json, keys[i], change->figures[i].old, change->figures[i].new);
  put_open(json, "noise", '{');
  for (int i = 0; i < BYTE_FIGURES; i++) put_integer(json, keys[i], change->figures[i].noise);
  put_close(json, '}');
  put_close(json, '}');
}

void diff_put_lines(struct json_writer *json, struct arena *arena, const struct report_space *old,
                    const struct report_space *new, enum figure sort) {
  if (!diff_has_lines(old, new)) {
    put_null(json, "lines");
    return;
  }
  struct line_changes changes = compare(arena, old, new, sort, false);
  put_open(json, "lines", '[');
  for (size_t i = 0; i < changes.count; i++) put_change(json, &changes.items[i]);
  put_close(json, ']');
}
