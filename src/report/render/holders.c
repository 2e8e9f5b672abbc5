/* The default table of ops. It shows a framework's operator together with the helpers that it
 * calls, and start-up apart from the running program. */
#include "report/render/holders.h"

#include <string.h>

#include "base/number.h"
#include "report/model/sum.h"

enum { STARTUP_ROWS = 4 };

/* Rows that are shown as one. */
struct holder {
  struct report_path path;
  const char *library;
  size_t repeats; /* layers that differ only in their numbers; 0 for one */
  struct report_sum sum;
};

struct holders {
  struct holder *items;
  size_t count;
  int64_t at_peak_bytes;
};

static int by_path(const void *a, const void *b) {
  struct report_path first = ((const struct holder *)a)->path;
  struct report_path second = ((const struct holder *)b)->path;
  int order = COMPARE(first.depth, second.depth);
  for (size_t i = 0; i < first.depth && !order; i++)
    if (first.names[i] != second.names[i]) order = strcmp(first.names[i], second.names[i]);
  return order;
}

static int by_weight(const void *a, const void *b) {
  const int64_t *first = ((const struct holder *)a)->sum.figures;
  const int64_t *second = ((const struct holder *)b)->sum.figures;
  int order = COMPARE(second[FIGURE_AT_PEAK], first[FIGURE_AT_PEAK]);
  if (!order) order = COMPARE(second[FIGURE_OWN_PEAK], first[FIGURE_OWN_PEAK]);
  return order ? order : COMPARE(second[FIGURE_ALLOCATED], first[FIGURE_ALLOCATED]);
}

static int by_resident(const void *a, const void *b) {
  const struct holder *first = a, *second = b;
  int order = COMPARE(report_sum_resident(&second->sum), report_sum_resident(&first->sum));
  return order ? order : by_weight(a, b);
}

static void rank(struct arena *arena, const struct report_space *space, struct holders *holders) {
  arena_sort(arena, holders->items, holders->count, sizeof *holders->items,
             report_is_sparse(space) ? by_resident : by_weight);
}

struct repeat {
  struct holder starred; /* its path has stars for numbers */
  struct report_path path;
};

static void fold_repeats(struct arena *arena, struct holders *holders) {
  size_t count = holders->count;
  struct repeat *all = ARENA_NEW(arena, struct repeat, count);
  for (size_t i = 0; i < count; i++) {
    struct report_path path = holders->items[i].path;
    const char **names = ARENA_NEW(arena, const char *, path.depth);
    for (size_t at = 0; at < path.depth; at++) names[at] = report_fold_label(arena, path.names[at]);
    all[i] = (struct repeat){holders->items[i], path};
    all[i].starred.path.names = names;
  }
  arena_sort(arena, all, count, sizeof *all, by_path);
  holders->count = 0;
  for (const struct repeat *first = all, *end; first < all + count; first = end) {
    struct holder sum = first->starred;
    for (end = first + 1; end < all + count && sum.path.depth && by_path(first, end) == 0; end++)
      report_sum_add(&sum.sum, end->starred.sum);
    if (end - first > 1) {
      sum.repeats = (size_t)(end - first);
    } else {
      sum.path = first->path;
    }
    holders->items[holders->count++] = sum;
  }
}

/* Leaves room for one more holder. */
static struct holders fold(const struct page *page, const struct report_space *space,
                           bool startup) {
  struct arena *arena = page->out->arena;
  struct holder *items = ARENA_NEW(arena, struct holder, space->op_count + 1);
  size_t count = 0;
  for (const struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    if (op->startup != startup) continue;
    items[count++] =
        (struct holder){report_without_helpers(op->path), op->library, .sum = report_sum_of(op)};
  }
  arena_sort(arena, items, count, sizeof *items, by_path);

  struct holders holders = {items};
  for (const struct holder *at = items; at < items + count; at++) {
    holders.at_peak_bytes += at->sum.figures[FIGURE_AT_PEAK];
    if (holders.count && at->path.depth && by_path(&items[holders.count - 1], at) == 0) {
      report_sum_add(&items[holders.count - 1].sum, at->sum);
    } else {
      items[holders.count++] = *at;
    }
  }
  if (!page->unfolded) fold_repeats(arena, &holders);
  rank(arena, space, &holders);
  return holders;
}

static const char *own_peak(struct arena *arena, const struct report_sum *sum) {
  struct number least = number_bytes(sum->figures[FIGURE_OWN_PEAK]);
  bool is_known = sum->sum_of_peaks <= sum->figures[FIGURE_OWN_PEAK] ||
                  strcmp(least.text, number_bytes(sum->sum_of_peaks).text) == 0;
  return page_at_least(arena, !is_known || sum->sampled, least.text);
}

static void write_table(struct page *page, const struct report_space *space, const char *title,
                        const struct holders *holders, size_t rows) {
  struct arena *arena = page->out->arena;
  struct page_table table = {.page = page};
  bool is_sparse = report_is_sparse(space);
  PAGE_ROW(&table, title, "at peak", "share", "own peak", "allocated", "allocs",
           is_sparse ? "resident" : NULL);
  size_t shown = LESSER(holders->count, rows);
  int64_t rest_bytes = holders->at_peak_bytes;
  for (const struct holder *at = holders->items; at < holders->items + shown; at++) {
    const int64_t *figures = at->sum.figures;
    const char *label =
        report_op_label(arena, &(struct report_op){.path = at->path, .library = at->library});
    PAGE_ROW(&table, at->repeats ? report_repeated(arena, label, at->repeats) : label,
             number_bytes(figures[FIGURE_AT_PEAK]).text,
             number_percent(report_ratio(figures[FIGURE_AT_PEAK], space->at_peak_bytes)).text,
             own_peak(arena, &at->sum),
             page_at_least(arena, at->sum.sampled, number_bytes(figures[FIGURE_ALLOCATED]).text),
             page_at_least(arena, at->sum.sampled, number_count(figures[FIGURE_ALLOCS]).text),
             is_sparse ? number_bytes(report_sum_resident(&at->sum)).text : NULL);
    rest_bytes -= figures[FIGURE_AT_PEAK];
  }
  if (shown < holders->count)
    PAGE_ROW(&table, page_more(page, holders->count - shown), number_bytes(rest_bytes).text,
             number_percent(report_ratio(rest_bytes, space->at_peak_bytes)).text);
  page_write_table(&table);
}

void holders_write(struct page *page, const struct report_space *space) {
  struct arena *arena = page->out->arena;
  struct holders running = fold(page, space, false), startup = fold(page, space, true);
  if (startup.count) {
    static const char *name = "(start-up)";
    struct holder *whole = &running.items[running.count++];
    *whole = (struct holder){.path = {&name, 1}};
    for (size_t i = 0; i < startup.count; i++) report_sum_add(&whole->sum, startup.items[i].sum);
    running.at_peak_bytes += startup.at_peak_bytes;
    rank(arena, space, &running);
  }
  write_table(page, space, "Held at the peak", &running, page->top_rows);
  size_t startup_rows = LESSER(page->top_rows, GREATER(page->top_rows / 3, STARTUP_ROWS));
  write_table(page, space, "Within start-up", &startup, startup_rows);
}
