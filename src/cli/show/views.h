/* Other ways to list a space's ops than the default table. */
#pragma once

#include "cli/show/rows.h"
#include "report/render/page.h"

enum grouping { BY_PATH, BY_OP, BY_LAYER, BY_LIBRARY, BY_LINE, BY_ROLE, BY_TENSOR, GROUPING_COUNT };
extern const char *const grouping_names[GROUPING_COUNT]; /* as --by takes them */

/* All zero is the default table. */
struct view {
  enum grouping by;
  enum figure sort;
  size_t depth; /* 0 for any */
  bool tree;
  bool stacks;          /* under each line */
  int64_t target_bytes; /* of --target, or 0 */
};

static inline bool view_is_default(const struct view *view) {
  return view->by == BY_PATH && view->sort == FIGURE_AT_PEAK && !view->depth && !view->tree;
}

/* Set page.write_ops to view_write_ops, and pass &page on. */
struct view_page {
  struct page page;
  struct view view;
};

/* What rows_compare takes, to sum ops as `by` does. Not for BY_LINE and those after it. */
typedef const char *view_labeller(struct arena *arena, const struct report_op *op);
view_labeller *view_labeller_of(enum grouping by);

void view_write_ops(struct page *page, const struct report_space *space);
