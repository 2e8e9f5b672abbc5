/* Lays text out within 100 columns. Whatever passes through here is made safe for a terminal. */
#pragma once

#include "base/buffer.h"
#include "report/model/model.h"

enum { PAGE_COLUMNS = 100, PAGE_MAX_CELLS = 8 };

struct page {
  struct buffer *out;
  size_t top_rows; /* per table */
  bool colour;
  bool unfolded; /* repeated layers and imports each keep their row */
  bool is_tight; /* on the first screen: leave out what only adds detail to its tables */
  /* Replaces the default table of ops, if set. */
  void (*write_ops)(struct page *page, const struct report_space *space);
};

/* A blank line, then a paragraph that is bold in colour. */
PRINTF_LIKE(2) void page_heading(struct page *page, const char *format, ...);
/* A paragraph, indented by two columns. */
PRINTF_LIKE(2) void page_line(struct page *page, const char *format, ...);
/* A paragraph at the left margin. */
PRINTF_LIKE(2) void page_text(struct page *page, const char *format, ...);
void page_gap(struct page *page);
size_t page_count_lines(const struct buffer *text);

/* A table: a label on the left, cut to fit, and then cells aligned to the right. Its first row is
 * the header. No two labels are cut to the same text. */
struct page_table {
  struct page *page;
  struct page_row {
    const char *cells[PAGE_MAX_CELLS];
    bool keeps_start; /* the label is cut at its end, as source text should be */
    bool is_wide;     /* the label is its only cell, and may run across the page */
  } * rows;
  size_t row_count;
  unsigned left_aligned; /* a bit for each cell that is aligned to the left instead */
};

/* The cells are copied. */
#define PAGE_ROW(table, ...) page_add_row(table, &(struct page_row){{__VA_ARGS__}})
void page_add_row(struct page_table *table, const struct page_row *row);
/* "1,200 more": the label of the rows that a table leaves out. */
const char *page_more(const struct page *page, size_t count);
/* ">=12" for a figure that is only a lower bound. */
const char *page_at_least(struct arena *arena, bool is_bound, const char *figure);
/* Like utf8_fit, but a library's name first loses its ABI suffix. */
const char *page_fit_label(struct arena *arena, const char *label, size_t columns);
/* Writes a blank line and the table, unless it has only its header. */
void page_write_table(const struct page_table *table);
