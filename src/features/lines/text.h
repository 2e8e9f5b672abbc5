/* The table of a space's lines. */
#pragma once

#include "features/lines/model.h"
#include "report/render/page.h"

/* "train.py:31  loss = model(batch)", with the function where the text is unknown. The text is
 * cut at its end, or left out, to keep within `columns`. */
const char *lines_label(struct arena *arena, const struct report_line *line, size_t columns);

/* The same with a remark in brackets after the place, unless it is NULL. */
const char *lines_label_with(struct arena *arena, const struct report_line *line,
                             const char *remark, size_t columns);

struct lines_layout {
  enum figure sort;   /* one of the three in bytes */
  bool folds_imports; /* into one row */
  bool stacks;        /* follow the table */
};

/* The space has `no_line`. */
void lines_write_table(struct page *page, const struct report_process *process,
                       const struct report_space *space, struct lines_layout layout);
