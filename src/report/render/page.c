#include "report/render/page.h"

#include <string.h>

#include "base/number.h"
#include "base/utf8.h"

enum { INDENT = 2, GUTTER = 2, MIN_LABEL_COLUMNS = 24 };

static void set_bold(struct page *page, bool on) {
  if (page->colour) buffer_puts(page->out, on ? "\033[1m" : "\033[0m");
}

void page_gap(struct page *page) {
  const struct buffer *out = page->out;
  bool has_gap = out->length > 1 && strcmp(out->text + out->length - 2, "\n\n") == 0;
  if (out->length && !has_gap) buffer_puts(page->out, "\n");
}

/* The columns of `word` and of what must stay on its line: a number keeps the word after it. */
static size_t unbroken_width(const char *word, const char *next) {
  size_t length = strlen(word), width = utf8_width(word);
  if (!next || !length || !strchr("0123456789", word[length - 1])) return width;
  return width + 1 + strcspn(next, " ");
}

/* Breaks at spaces. Later lines are indented further. */
static void write_paragraph(struct page *page, int indent, const char *format, va_list arguments) {
  struct arena *arena = page->out->arena;
  struct buffer text = {.arena = arena};
  buffer_vprintf(&text, format, arguments);
  size_t column = (size_t)indent;
  buffer_printf(page->out, "%*s", indent, "");
  for (char *word = text.text, *next; word; word = next) {
    if ((next = strchr(word, ' '))) *next++ = 0;
    const char *shown = utf8_fit(arena, word, PAGE_COLUMNS - 2 * INDENT);
    size_t width = utf8_width(shown);
    if (word != text.text) {
      bool fits = column + 1 + unbroken_width(shown, next) <= PAGE_COLUMNS;
      buffer_printf(page->out, fits ? "%*s" : "\n%*s", fits ? 1 : indent + INDENT, "");
      column = fits ? column + 1 : (size_t)indent + INDENT;
    }
    buffer_puts(page->out, shown);
    column += width;
  }
}

void page_heading(struct page *page, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  page_gap(page);
  set_bold(page, true);
  write_paragraph(page, 0, format, arguments);
  set_bold(page, false);
  buffer_puts(page->out, "\n");
  va_end(arguments);
}

void page_line(struct page *page, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_paragraph(page, INDENT, format, arguments);
  buffer_puts(page->out, "\n");
  va_end(arguments);
}

void page_text(struct page *page, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  write_paragraph(page, 0, format, arguments);
  buffer_puts(page->out, "\n");
  va_end(arguments);
}

size_t page_count_lines(const struct buffer *text) {
  size_t lines = 0;
  for (size_t i = 0; i < text->length; i++) lines += text->text[i] == '\n';
  return lines;
}

void page_add_row(struct page_table *table, const struct page_row *row) {
  struct arena *arena = table->page->out->arena;
  struct page_row *copy = ARENA_APPEND(arena, table->rows, table->row_count);
  copy->keeps_start = row->keeps_start;
  copy->is_wide = row->is_wide;
  for (size_t i = 0; i < PAGE_MAX_CELLS && row->cells[i]; i++)
    copy->cells[i] = utf8_printable(arena, arena_printf(arena, "%s", row->cells[i]));
}

const char *page_at_least(struct arena *arena, bool is_bound, const char *figure) {
  return arena_printf(arena, "%s%s", is_bound ? ">=" : "", figure);
}

const char *page_more(const struct page *page, size_t count) {
  return arena_printf(page->out->arena, "%s more", number_count((int64_t)count).text);
}

/* The end of a path says the most, but that of "_core.cpython-311-x86_64-linux-gnu.so" the least.
 */
const char *page_fit_label(struct arena *arena, const char *label, size_t columns) {
  const char *tag = strstr(label, ".cpython-"), *end = tag ? strstr(tag, ".so") : NULL;
  if (end && utf8_width(utf8_printable(arena, label)) > columns)
    label = arena_printf(arena, "%.*s.*%s", (int)(tag - label), label, end);
  return utf8_fit(arena, label, columns);
}

static const char *cut_end(struct arena *arena, const char *label, size_t columns) {
  if (utf8_width(label) <= columns) return label;
  return arena_printf(arena, "%.*s...", (int)utf8_cut(label, columns - 3), label);
}

struct cut_label {
  const char *whole, *shown;
  size_t row;
};

static int by_shown(const void *a, const void *b) {
  const struct cut_label *first = a, *second = b;
  int order = strcmp(first->shown, second->shown);
  return order ? order : strcmp(first->whole, second->whole);
}

static int by_row(const void *a, const void *b) {
  return COMPARE(((const struct cut_label *)a)->row, ((const struct cut_label *)b)->row);
}

/* The labels are sorted, and were all cut to one text. They are cut anew, around the first place
 * where they differ. */
static void show_difference(struct arena *arena, struct cut_label *first, struct cut_label *end,
                            size_t columns) {
  size_t common = 0;
  while (first->whole[common] == end[-1].whole[common]) common++;
  size_t head = utf8_cut(first->whole, columns / 4);
  size_t from = utf8_cut(first->whole, common - LESSER(common, columns / 4));
  for (struct cut_label *at = first; at < end; at++)
    at->shown = cut_end(
        arena,
        from > head + 3 ? arena_printf(arena, "%.*s...%s", (int)head, at->whole, at->whole + from)
                        : at->whole,
        columns);
}

/* For labels that differ in several places, far apart. */
static void number_them(struct arena *arena, struct cut_label *first, struct cut_label *end,
                        size_t columns) {
  for (struct cut_label *at = first; at < end; at++) {
    const char *number = arena_printf(arena, " #%zu", at->row);
    at->shown =
        arena_printf(arena, "%s%s", cut_end(arena, at->shown, columns - strlen(number)), number);
  }
}

static const struct cut_label *cut_labels(const struct page_table *table, size_t columns) {
  static void (*const remedies[])(struct arena *, struct cut_label *, struct cut_label *,
                                  size_t) = {show_difference, show_difference, number_them};
  struct arena *arena = table->page->out->arena;
  size_t count = table->row_count;
  struct cut_label *labels = ARENA_NEW(arena, struct cut_label, count);
  for (size_t i = 0; i < count; i++) {
    const char *whole = table->rows[i].cells[0];
    size_t room = table->rows[i].is_wide ? PAGE_COLUMNS - INDENT : columns;
    labels[i] = (struct cut_label){
        whole, (table->rows[i].keeps_start ? cut_end : page_fit_label)(arena, whole, room), i};
  }
  for (size_t remedy = 0; remedy < COUNT_OF(remedies); remedy++) {
    arena_sort(arena, labels, count, sizeof *labels, by_shown);
    for (struct cut_label *first = labels, *end = first; first < labels + count; first = end) {
      while (end < labels + count && strcmp(first->shown, end->shown) == 0) end++;
      if (strcmp(first->whole, end[-1].whole) != 0) remedies[remedy](arena, first, end, columns);
    }
  }
  arena_sort(arena, labels, count, sizeof *labels, by_row);
  return labels;
}

void page_write_table(const struct page_table *table) {
  if (table->row_count < 2) return;
  struct page *page = table->page;
  const struct page_row *end = table->rows + table->row_count;
  size_t widths[PAGE_MAX_CELLS] = {0}, taken = INDENT;
  for (const struct page_row *row = table->rows; row < end; row++) {
    if (!row->is_wide) widths[0] = GREATER(widths[0], utf8_width(row->cells[0]));
    for (size_t i = 1; i < PAGE_MAX_CELLS && row->cells[i]; i++)
      widths[i] = GREATER(widths[i], utf8_width(row->cells[i]));
  }
  for (size_t i = 1; i < PAGE_MAX_CELLS && widths[i]; i++) taken += GUTTER + widths[i];
  size_t room = PAGE_COLUMNS - LESSER(taken, PAGE_COLUMNS - MIN_LABEL_COLUMNS);
  widths[0] = GREATER(LESSER(widths[0], room), MIN_LABEL_COLUMNS);

  const struct cut_label *labels = cut_labels(table, widths[0]);
  page_gap(page);
  for (const struct page_row *row = table->rows; row < end; row++) {
    const char *label = labels[row - table->rows].shown;
    if (row == table->rows) set_bold(page, true);
    buffer_printf(page->out, "%*s%s", INDENT, "", label);
    size_t padding = widths[0] - utf8_width(label);
    for (size_t i = 1; i < PAGE_MAX_CELLS && row->cells[i]; i++) {
      size_t spare = widths[i] - utf8_width(row->cells[i]);
      size_t after = table->left_aligned >> i & 1 ? spare : 0;
      padding += GUTTER + spare - after;
      if (*row->cells[i]) {
        buffer_printf(page->out, "%*s%s", (int)padding, "", row->cells[i]);
        padding = 0;
      }
      padding += after;
    }
    if (row == table->rows) set_bold(page, false);
    buffer_puts(page->out, "\n");
  }
}
