#include "features/lifetimes/text.h"

#include <string.h>

#include "base/number.h"
#include "features/lifetimes/model.h"
#include "features/lifetimes/section.h"
#include "features/roles/model.h"

/* The first screen has a few rows, for blocks that are a tenth of the peak or more between them. */
enum { SUMMARY_ROWS = 3, MIN_SUMMARY_PART = 10, MIN_ROW_PART = 50, MIN_SUMMARY_BYTES = 8 << 20 };

static const char *label_of(struct arena *arena, const struct report_blocks *blocks) {
  const char *tensor = report_tensor_label(arena, blocks->shape, blocks->dtype);
  const char *name = blocks->name;
  size_t depth = blocks->path.depth;
  /* A layer's name alone does not tell its tensors apart. */
  if (name && blocks->role && strcmp(blocks->role, report_role_names[ROLE_ACTIVATIONS]) == 0 &&
      depth > 1 && strcmp(blocks->path.names[depth - 1], name) != 0)
    name = arena_printf(arena, "%s" REPORT_PATH_JOINER "%s", name, blocks->path.names[depth - 1]);
  if (tensor && name) return arena_printf(arena, "%s %s", tensor, name);
  return tensor ? tensor : name ? name : "(no name)";
}

static const char *place_of(struct arena *arena, const struct report_blocks *blocks) {
  if (!blocks->file) return "";
  return report_place_label(arena, &(struct report_place){blocks->file, blocks->line});
}

static void write_table(struct page *page, const struct report_space *space, size_t rows,
                        bool is_whole) {
  struct arena *arena = page->out->arena;
  struct page_table table = {.page = page, .left_aligned = 1 << 3 | 1 << 4 | 1 << 5};
  const struct report_blocks *end = space->largest_blocks + rows;
  bool has_phases = false, has_keepers = false;
  for (const struct report_blocks *at = space->largest_blocks; at < end; at++) {
    has_phases |= at->freed_in != NULL;
    has_keepers |= is_whole && at->kept_by;
  }
  PAGE_ROW(&table, "Largest at the peak", "each", "count", "from", has_phases ? "freed in" : "",
           has_keepers ? "kept by" : NULL);
  for (const struct report_blocks *at = space->largest_blocks; at < end; at++) {
    const char *keeper = at->kept_by ? at->kept_by : "";
    page_add_row(&table,
                 &(struct page_row){{label_of(arena, at), number_bytes(at->bytes).text,
                                     number_count(at->count).text, place_of(arena, at),
                                     at->freed_in ? at->freed_in : "", has_keepers ? keeper : NULL},
                                    .keeps_start = true});
  }
  page_write_table(&table);
}

void lifetimes_write_largest(struct page *page, const struct report_space *space) {
  size_t rows = LESSER(space->largest_block_count, page->top_rows);
  if (!rows)
    page_line(page, "No block of %s or more was alive at the peak.",
              number_bytes(LIFE_MIN_BYTES).text);
  write_table(page, space, rows, true);
  if (rows < space->largest_block_count)
    page_line(page, "%s", page_more(page, space->largest_block_count - rows));
}

void lifetimes_sum_up_space(struct page *page, const struct report_process *process,
                            const struct report_space *space, bool leads) {
  (void)process;
  size_t rows = 0;
  int64_t bytes = 0;
  for (; leads && rows < LESSER(space->largest_block_count, SUMMARY_ROWS); rows++) {
    const struct report_blocks *blocks = &space->largest_blocks[rows];
    double total = (double)blocks->bytes * (double)blocks->count;
    if (total * MIN_ROW_PART < (double)space->peak_bytes) break;
    bytes = saturated_sum(bytes,
                          total < (double)space->peak_bytes ? (int64_t)total : space->peak_bytes);
  }
  if (bytes >= GREATER(space->peak_bytes / MIN_SUMMARY_PART, MIN_SUMMARY_BYTES))
    write_table(page, space, rows, false);
}
