#include "cli/show/views.h"

#include <string.h>

#include "base/number.h"
#include "report/render/holders.h"

const char *const grouping_names[GROUPING_COUNT] = {"path", "op",   "layer", "library",
                                                    "line", "role", "tensor"};

static const char *const titles[FIGURE_COUNT] = {"Held at the peak", "Live bytes",
                                                 "Bytes allocated", "Allocations", "Own peak"};

/* Where the part of a dotted name that starts at `from` ends. */
static const char *end_of_part(const char *from) { return strchrnul(from + (*from != 0), '.'); }

static const char *layer_label(struct arena *arena, struct report_path path, size_t max_parts) {
  size_t depth = report_layer_depth(path);
  if (!depth) return "(no layer)";
  const char *name = path.names[depth - 1], *end = name;
  for (size_t parts = 0; *end && (!max_parts || parts < max_parts); parts++) end = end_of_part(end);
  return arena_printf(arena, "%.*s", (int)(end - name), name);
}

static const char *library_of(struct arena *arena, const struct report_op *op) {
  (void)arena;
  return op->library ? op->library : op->path.depth ? "(tagged ops)" : "(untagged)";
}

static const char *layer_of(struct arena *arena, const struct report_op *op) {
  return op->path.depth ? layer_label(arena, op->path, 0) : "(untagged)";
}

static const char *operator_of(struct arena *arena, const struct report_op *op) {
  (void)arena;
  return op->path.depth ? report_operator_name(op->path) : "(untagged)";
}

view_labeller *view_labeller_of(enum grouping by) {
  static view_labeller *const labellers[GROUPING_COUNT] = {[BY_PATH] = row_short_label,
                                                           [BY_OP] = operator_of,
                                                           [BY_LAYER] = layer_of,
                                                           [BY_LIBRARY] = library_of};
  return labellers[by];
}

static const char *group_label(struct arena *arena, const struct view *view,
                               const struct report_op *op) {
  struct report_path path = op->path;
  if (view->by == BY_LAYER && path.depth) return layer_label(arena, path, view->depth);
  if (view->by != BY_PATH) return view_labeller_of(view->by)(arena, op);
  if (view->depth && path.depth) {
    path.depth = LESSER(path.depth, view->depth);
    return report_path_label(arena, path);
  }
  const char *label =
      (view->sort == FIGURE_OWN_PEAK ? report_op_label : row_short_label)(arena, op);
  return op->startup && !view->depth ? arena_printf(arena, "%s [start-up]", label) : label;
}

struct listing {
  struct page_table table;
  const struct view *view;
  int64_t at_peak_bytes;
  bool by_resident;
};

/* Every other view sums rows. */
static bool has_own_peaks(const struct view *view) { return view->sort == FIGURE_OWN_PEAK; }

static void add_line(struct listing *listing, const char *label, const struct row *row) {
  const int64_t *figures = row->sum.figures;
  struct number last =
      figures[FIGURE_OWN_PEAK] < 0 ? (struct number){""} : number_bytes(figures[FIGURE_OWN_PEAK]);
  PAGE_ROW(&listing->table, label, number_bytes(figures[FIGURE_AT_PEAK]).text,
           number_percent(report_ratio(figures[FIGURE_AT_PEAK], listing->at_peak_bytes)).text,
           number_bytes(figures[FIGURE_LIVE]).text, number_bytes(figures[FIGURE_ALLOCATED]).text,
           number_count(figures[FIGURE_ALLOCS]).text,
           has_own_peaks(listing->view) ? last.text
           : listing->by_resident       ? number_bytes(report_sum_resident(&row->sum)).text
                                        : NULL);
}

static void add_rest(struct listing *listing, int indent, size_t count, struct row rest) {
  const struct page *page = listing->table.page;
  rest.sum.figures[FIGURE_OWN_PEAK] = REPORT_UNMEASURED;
  if (count)
    add_line(listing, arena_printf(page->out->arena, "%*s%s", indent, "", page_more(page, count)),
             &rest);
}

/* A line of a listing. In a tree its row includes all that is under it. */
struct node {
  struct row row;
  int64_t weight;
  size_t level;
  bool shown;
  struct node *first_child, *sibling;
};

struct ranked {
  struct node *node;
};

static int by_weight(const void *a, const void *b) {
  const struct node *first = ((const struct ranked *)a)->node,
                    *second = ((const struct ranked *)b)->node;
  int order = COMPARE(second->weight, first->weight);
  if (!order) order = COMPARE(first->level, second->level);
  if (!order)
    order = COMPARE(second->row.sum.figures[FIGURE_ALLOCATED],
                    first->row.sum.figures[FIGURE_ALLOCATED]);
  return order ? order : strcmp(first->row.label, second->row.label);
}

static struct node *add_child(struct arena *arena, struct node *parent, struct row row) {
  struct node *child = ARENA_NEW(arena, struct node, 1);
  *child = (struct node){.row = row, .level = parent->level + 1, .sibling = parent->first_child};
  return parent->first_child = child;
}

static void build_list(struct arena *arena, const struct view *view,
                       const struct report_space *space, bool unfolded, struct node *root) {
  struct rows rows = {ARENA_NEW(arena, struct row, space->op_count), space->op_count};
  for (size_t i = 0; i < rows.count; i++)
    rows.items[i] = row_of(group_label(arena, view, &space->ops[i]), &space->ops[i]);
  if (!has_own_peaks(view)) rows_merge(arena, &rows);
  if (!has_own_peaks(view) && !unfolded) rows_fold(arena, &rows);
  for (size_t i = 0; i < rows.count; i++) add_child(arena, root, rows.items[i]);
}

/* The way from the root to an op: its path, with the layer as a.b.c under a.b under a. */
struct branch {
  const struct report_op *op;
  struct step {
    const char *name;
    bool is_prefix;
  } * steps;
  size_t count;
};

static struct branch branch_of(struct arena *arena, const struct report_op *op, bool with_helpers) {
  struct branch branch = {op};
  size_t layer = report_layer_depth(op->path);
  size_t depth = with_helpers ? op->path.depth : report_without_helpers(op->path).depth;
  for (size_t i = 0; i < depth; i++) {
    const char *name = op->path.names[i];
    for (const char *end = end_of_part(name); i + 1 == layer && *end && end - name < UINT8_MAX;
         end = end_of_part(end))
      *ARENA_APPEND(arena, branch.steps, branch.count) =
          (struct step){arena_printf(arena, "%.*s", (int)(end - name), name), true};
    ARENA_APPEND(arena, branch.steps, branch.count)->name = name;
  }
  if (!op->path.depth) ARENA_APPEND(arena, branch.steps, branch.count)->name = "(untagged)";
  if (op->library) ARENA_APPEND(arena, branch.steps, branch.count)->name = op->library;
  return branch;
}

static int by_steps(const void *a, const void *b) {
  const struct branch *first = a, *second = b;
  for (size_t i = 0; i < first->count && i < second->count; i++) {
    int order = strcmp(first->steps[i].name, second->steps[i].name);
    if (order) return order;
  }
  return COMPARE(first->count, second->count);
}

/* The sorted branches from `first` to `end` share `depth` steps. */
static void add_branches(struct arena *arena, struct node *parent, const struct branch *first,
                         const struct branch *end, size_t depth) {
  while (first < end && first->count == depth) first++;
  for (const struct branch *next; first < end; first = next) {
    struct row row = {first->steps[depth].name};
    bool only_prefix = true;
    for (next = first; next < end && strcmp(next->steps[depth].name, row.label) == 0; next++) {
      report_sum_add(&row.sum, report_sum_of(next->op));
      only_prefix &= next->steps[depth].is_prefix;
    }
    /* A prefix that leads to one name gets no line, so that a tag "v1.5" is not split. */
    bool skip =
        only_prefix && strcmp(first->steps[depth + 1].name, next[-1].steps[depth + 1].name) == 0;
    add_branches(arena, skip ? parent : add_child(arena, parent, row), first, next, depth + 1);
  }
}

static void build_tree(struct arena *arena, const struct view *view,
                       const struct report_space *space, struct node *root) {
  struct branch *branches = ARENA_NEW(arena, struct branch, space->op_count);
  for (size_t i = 0; i < space->op_count; i++)
    branches[i] = branch_of(arena, &space->ops[i], view->depth > 0);
  arena_sort(arena, branches, space->op_count, sizeof *branches, by_steps);
  add_branches(arena, root, branches, branches + space->op_count, 0);
}

/* No node outweighs its parent, so the heaviest nodes form a tree. */
static void choose_nodes(struct arena *arena, const struct view *view, struct node *root,
                         size_t limit, bool by_resident) {
  struct ranked *all = NULL;
  size_t count = 0;
  ARENA_APPEND(arena, all, count)->node = root;
  for (size_t i = 0; i < count; i++) {
    struct node *node = all[i].node;
    if (view->depth && node->level == view->depth) node->first_child = NULL;
    for (struct node *child = node->first_child; child; child = child->sibling) {
      child->weight =
          by_resident ? report_sum_resident(&child->row.sum) : child->row.sum.figures[view->sort];
      ARENA_APPEND(arena, all, count)->node = child;
    }
  }
  arena_sort(arena, all + 1, count - 1, sizeof *all, by_weight);
  for (size_t i = 1; i < count && i <= limit; i++) all[i].node->shown = true;
}

static void add_nodes(struct arena *arena, struct listing *listing, const struct node *parent) {
  struct ranked *shown = NULL;
  size_t count = 0, hidden = 0;
  struct row rest = {0};
  for (struct node *child = parent->first_child; child; child = child->sibling) {
    if (child->shown) {
      ARENA_APPEND(arena, shown, count)->node = child;
    } else {
      report_sum_add(&rest.sum, child->row.sum);
      hidden++;
    }
  }
  arena_sort(arena, shown, count, sizeof *shown, by_weight);
  int indent = 2 * (int)parent->level;
  for (size_t i = 0; i < count; i++) {
    const struct node *node = shown[i].node;
    add_line(listing, arena_printf(arena, "%*s%s", indent, "", node->row.label), &node->row);
    add_nodes(arena, listing, node);
  }
  if (count) add_rest(listing, indent, hidden, rest);
}

void view_write_ops(struct page *page, const struct report_space *space) {
  const struct view *view = &((const struct view_page *)page)->view;
  if (view_is_default(view) || view->by >= BY_LINE) {
    holders_write(page, space);
    return;
  }
  struct arena *arena = page->out->arena;
  struct node root = {0};
  if (view->tree) {
    build_tree(arena, view, space, &root);
  } else {
    build_list(arena, view, space, page->unfolded, &root);
  }
  bool by_resident = view->sort == FIGURE_AT_PEAK && report_is_sparse(space);
  choose_nodes(arena, view, &root, page->top_rows, by_resident);

  const char *title = titles[view->sort];
  if (view->by != BY_PATH)
    title = arena_printf(arena, "%s, by %s", title, grouping_names[view->by]);
  if (view->tree || (view->depth && view->by == BY_PATH))
    title = arena_printf(arena, "%s, with nested ops", title);
  struct listing listing = {{.page = page}, view, space->at_peak_bytes, by_resident};
  PAGE_ROW(&listing.table, title, "at peak", "share", "live", "allocated", "allocs",
           has_own_peaks(view) ? "own peak"
           : by_resident       ? "resident"
                               : NULL);
  add_nodes(arena, &listing, &root);
  page_write_table(&listing.table);
}
