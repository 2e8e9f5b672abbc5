/* Groups and compares the rows of op tables. */
#pragma once

#include "report/model/sum.h"

extern const char *const figure_names[FIGURE_COUNT]; /* as --sort takes them */

/* One op's row, or the sum of several. */
struct row {
  const char *label;
  struct report_sum sum;
  const struct report_op *op; /* the first */
};

struct rows {
  struct row *items;
  size_t count;
};

/* The op's label without the helpers of a framework's operator, as the default table has it. */
const char *row_short_label(struct arena *arena, const struct report_op *op);

struct row row_of(const char *label, const struct report_op *op);

/* Sums the rows that share a label, and leaves them in order of label. */
void rows_merge(struct arena *arena, struct rows *rows);

/* Sums the rows of repeated layers, as "layers.*.mlp x32". No two rows have the same label. */
void rows_fold(struct arena *arena, struct rows *rows);

struct change {
  const char *label;
  struct row old, new; /* all zero where the op is absent */
  int64_t weight;      /* for the order */
};

struct changes {
  struct change *items;
  size_t count;
};

static inline int64_t change_in(const struct change *change, enum figure figure) {
  return change->new.sum.figures[figure] - change->old.sum.figures[figure];
}

/* The ops that differ, by the size of the change in `figure`. Either space may be NULL. An op's
 * start-up row counts with its other one, and ops with the same `label` count as one. */
struct changes rows_compare(struct arena *arena, const struct report_space *old,
                            const struct report_space *new, enum figure figure,
                            const char *(*label)(struct arena *, const struct report_op *));

/* Sums the changes of repeated layers, and keeps them in order of the change in `figure`. */
void changes_fold(struct arena *arena, struct changes *changes, enum figure figure);

/* "+1.5 MiB", "-12" or "0" */
const char *figure_change_text(struct arena *arena, enum figure figure, int64_t change);
