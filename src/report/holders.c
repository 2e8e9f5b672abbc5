#include "report/holders.h"

#include "base/number.h"

void holders_write(struct page *page, const struct report_space *space) {
  struct arena *arena = page->out->arena;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Held at the peak", "at peak", "share", "own peak", "allocated", "allocs");
  size_t shown = LESSER(space->op_count, page->top_rows);
  int64_t rest_bytes = space->at_peak_bytes;
  for (const struct report_op *op = space->ops; op < space->ops + shown; op++) {
    const char *label = report_op_label(arena, op);
    PAGE_ROW(&table, op->startup ? arena_printf(arena, "%s [start-up]", label) : label,
             number_bytes(op->at_peak_bytes).text,
             number_percent(report_ratio(op->at_peak_bytes, space->at_peak_bytes)).text,
             number_bytes(op->peak_bytes).text, number_bytes(op->total_bytes).text,
             number_count(op->allocs).text);
    rest_bytes -= op->at_peak_bytes;
  }
  if (shown < space->op_count)
    PAGE_ROW(&table,
             arena_printf(arena, "%s more", number_count((int64_t)(space->op_count - shown)).text),
             number_bytes(rest_bytes).text,
             number_percent(report_ratio(rest_bytes, space->at_peak_bytes)).text);
  page_write_table(&table);
}
