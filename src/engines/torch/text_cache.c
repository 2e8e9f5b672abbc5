/* A device's split as a table, with a column for each moment. */
#include <string.h>

#include "base/number.h"
#include "engines/torch/model.h"
#include "engines/torch/section.h"
#include "report/render/page.h"

enum { MAX_LIBRARY_ROWS = 100 }; /* bounds the search for names that already have a row */

struct columns {
  struct page_table table;
  const struct report_split *splits[SPLIT_MOMENTS];
  size_t count;
};

static void add_row(struct columns *columns, const char *label, const int64_t *bytes) {
  struct page_row row = {{label}};
  struct number cells[SPLIT_MOMENTS];
  for (size_t i = 0; i < columns->count; i++) {
    cells[i] = number_bytes(GREATER(bytes[i], 0));
    row.cells[i + 1] = bytes[i] < 0 ? "unknown" : cells[i].text;
  }
  page_add_row(&columns->table, &row);
}

#define ADD_FIELD(columns, label, field)                                                  \
  do {                                                                                    \
    int64_t bytes[SPLIT_MOMENTS] = {0};                                                   \
    for (size_t i = 0; i < (columns)->count; i++) bytes[i] = (columns)->splits[i]->field; \
    add_row(columns, label, bytes);                                                       \
  } while (0)

static int64_t bytes_of(const struct report_split *split, const char *library) {
  for (size_t i = 0; i < split->library_count; i++)
    if (strcmp(split->libraries[i].library, library) == 0) return split->libraries[i].bytes;
  return split->outside_bytes < 0 ? REPORT_UNMEASURED : 0;
}

/* The largest of any moment, among those that are not in `shown`. NULL for none. */
static const char *next_library(const struct columns *columns, const char **shown, size_t count) {
  const struct report_outsider *best = NULL;
  for (size_t i = 0; i < columns->count; i++) {
    const struct report_split *split = columns->splits[i];
    for (size_t j = 0; j < LESSER(split->library_count, count + 1); j++) {
      const struct report_outsider *at = &split->libraries[j];
      size_t known = 0;
      while (known < count && strcmp(shown[known], at->library) != 0) known++;
      if (known == count && (!best || at->bytes > best->bytes)) best = at;
    }
  }
  return best ? best->library : NULL;
}

static void add_outsiders(struct columns *columns) {
  struct page *page = columns->table.page;
  const char **shown = ARENA_NEW(page->out->arena, const char *, MAX_LIBRARY_ROWS);
  int64_t rest[SPLIT_MOMENTS] = {0}, bytes[SPLIT_MOMENTS] = {0};
  for (size_t i = 0; i < columns->count; i++) rest[i] = columns->splits[i]->outside_bytes;
  size_t count = 0;
  for (const char *library; count < LESSER(page->top_rows, MAX_LIBRARY_ROWS) &&
                            (library = next_library(columns, shown, count));) {
    shown[count++] = library;
    for (size_t i = 0; i < columns->count; i++) {
      bytes[i] = bytes_of(columns->splits[i], library);
      if (rest[i] > 0 && bytes[i] > 0) rest[i] -= bytes[i];
    }
    add_row(columns, arena_printf(page->out->arena, "outside PyTorch: %s", library), bytes);
  }
  bool has_rest = !count;
  for (size_t i = 0; i < columns->count; i++) has_rest |= rest[i] > 0;
  if (has_rest) add_row(columns, count ? "outside PyTorch: others" : "outside PyTorch", rest);
}

static void write_table(struct page *page, const struct report_process *process,
                        const struct report_tensors *tensors) {
  const char *const titles[SPLIT_MOMENTS] = {
      "at its peak", process->state == STATE_RUNNING ? "now" : "at the end", "at the failure"};
  struct columns columns = {.table = {.page = page}};
  struct page_row header = {{arena_printf(page->out->arena, "What %s held", tensors->device)}};
  bool has_unknowns = false, has_unmapped = false;
  for (size_t i = 0; i < SPLIT_MOMENTS; i++) {
    if (!tensors->splits[i]) continue;
    columns.splits[columns.count++] = tensors->splits[i];
    header.cells[columns.count] = titles[i];
    has_unknowns |= tensors->splits[i]->idle_bytes < 0;
    has_unmapped |= tensors->splits[i]->unmapped_bytes > 0;
  }
  page_add_row(&columns.table, &header);
  ADD_FIELD(&columns, "tensors", tensor_bytes);
  ADD_FIELD(&columns, "PyTorch's idle cache", idle_bytes);
  add_outsiders(&columns);
  ADD_FIELD(&columns, "in all", total_bytes);
  if (has_unmapped) ADD_FIELD(&columns, "unmapped tensors, besides", unmapped_bytes);
  page_write_table(&columns.table);
  if (has_unmapped)
    page_line(page,
              "Unmapped: PyTorch counts them, but their pool is asleep and gave the memory back.");
  if (has_unknowns)
    page_line(page, "Unknown: PyTorch did not obtain all of its cache itself, as with a MemPool.");
}

static void point_to_tensors(struct page *page, const struct report_process *process,
                             const struct report_space *device) {
  for (size_t i = 0; i < process->space_count; i++) {
    const struct report_space *space = &process->spaces[i];
    if (!space->tensors || strcmp(space->tensors->device, device->name) != 0) continue;
    page_gap(page);
    page_line(page,
              "PyTorch's cache is charged here to the ops that made it grow. %s says who holds it.",
              space->name);
    return;
  }
}

void torch_write_space(struct page *page, const struct report_process *process,
                       const struct report_space *space) {
  const struct report_tensors *tensors = space->tensors;
  if (space->device) point_to_tensors(page, process, space);
  if (!tensors) return;
  write_table(page, process, tensors);
  if (tensors->driver_free_bytes >= 0)
    page_line(page, "At the failure the driver had %s free%s.",
              number_bytes(tensors->driver_free_bytes).text,
              tensors->unattributed_bytes < 0
                  ? ""
                  : arena_printf(page->out->arena, ", and another %s was in use but unattributed",
                                 number_bytes(tensors->unattributed_bytes).text));
  if (tensors->recoveries)
    page_line(
        page, "PyTorch emptied its cache to make room %s, and carried on. That costs only time.",
        tensors->recoveries == 1
            ? "once"
            : arena_printf(page->out->arena, "%s times", number_count(tensors->recoveries).text));
}

void torch_sum_up_space(struct page *page, const struct report_process *process,
                        const struct report_space *space, bool leads) {
  (void)process;
  const struct report_tensors *tensors = space->tensors;
  if (!leads || !tensors) return;
  const struct report_split *failed = tensors->splits[SPLIT_AT_FAILURE];
  const struct report_split *split = failed ? failed : tensors->splits[SPLIT_AT_PEAK];
  if (!split) return;
  struct buffer text = {.arena = page->out->arena};
  buffer_printf(&text, "%s tensors", number_bytes(split->tensor_bytes).text);
  if (split->idle_bytes < 0 || split->outside_bytes < 0) {
    buffer_puts(&text, " + a rest that cannot be split");
  } else {
    buffer_printf(&text, " + %s idle cache + %s outside PyTorch",
                  number_bytes(split->idle_bytes).text, number_bytes(split->outside_bytes).text);
  }
  page_text(page, "%s at %s: %s = %s.", tensors->device, failed ? "the failure" : "its peak",
            number_bytes(split->total_bytes).text, text.text);
}
