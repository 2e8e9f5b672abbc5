/* Lines: a space's bytes by the user's own frame. The lines and `no_line` add up to their space. */
#pragma once

#include "report/model/model.h"
#include "report/model/place.h"
#include "report/model/sites.h"
#include "report/model/sum.h"

/* The part of a line that went to one op through one stack. */
struct report_line_site {
  struct report_site_figures figures; /* its counts are REPORT_UNMEASURED if it is estimated */
  bool estimated, inferred;
  bool truncated; /* the outermost frames are missing */
  const struct report_op *op;
  int64_t row;     /* of that op */
  int64_t *frames; /* indexes into the process's frames, innermost first; at least one */
  size_t frame_count;
  int64_t stack; /* which of the op's native stacks it is a part of, or REPORT_UNMEASURED */
};

struct report_line {
  struct report_site_figures figures;
  struct report_place place;
  const char *source;             /* the line's text, or NULL */
  bool is_import;                 /* the bytes are those of the modules that it imported */
  bool estimated, inferred;       /* each says that this holds for a noticeable part */
  int64_t error_bytes;            /* a bound on the standard error of at_peak_bytes */
  struct report_line_site *sites; /* most held at the peak first; at least one */
  size_t site_count;
  struct report_place *stack; /* of the first site */
  size_t stack_depth;
};

/* The stack that a site is known by. Only a process that was read from a capture has these. */
struct line_stack {
  uint64_t key;
  struct report_place own;
  struct report_source source; /* of `own` */
  bool truncated;
  int64_t *frames; /* as in report_line_site */
  size_t frame_count;
};

struct line_stacks {
  struct line_stack *items; /* by key */
  size_t count;
  struct line_wrappers *wrappers;
};

/* What is left of a site without its row, and without what lines do not use. 0 for no stack. */
uint64_t lines_stack_key(uint64_t site);
/* For arena_sort, of line_stack. */
int lines_by_key(const void *a, const void *b);

/* The stack of a site that a space counts, and the user's own frame in it. Each is NULL if there
 * is none, and before lines are analysed. */
const struct line_stack *lines_stack_of(const struct report_process *process, uint64_t site);
const struct report_place *report_site_place(const struct report_process *process, uint64_t site);

#define REPORT_IMPORTS "(imports)"

/* The sum of the lines that import, as a line without sites that is called REPORT_IMPORTS. */
struct report_line report_sum_imports(const struct report_space *space);

/* What imports have of each op, in the order of the space's ops. */
struct report_site_figures *report_imports_by_op(struct arena *arena,
                                                 const struct report_space *space);

/* One of the three figures in bytes. The live ones are those before teardown. */
static inline int64_t report_site_figure(const struct report_site_figures *figures,
                                         enum figure figure) {
  return figure == FIGURE_AT_PEAK ? figures->at_peak_bytes
         : figure == FIGURE_LIVE  ? figures->held_bytes
                                  : figures->total_bytes;
}

/* Whether `part`, which is estimated or inferred, is enough of `whole` to mark that as such. */
bool report_is_notable_part(const struct report_site_figures *part,
                            const struct report_site_figures *whole);

/* For arena_sort, of items that start with their figures: most held at the peak first. */
int report_by_site_figures(const void *a, const void *b);
