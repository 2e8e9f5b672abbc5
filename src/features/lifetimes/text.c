#include "features/lifetimes/text.h"

#include <string.h>

#include "base/number.h"
#include "features/lifetimes/model.h"
#include "features/lifetimes/section.h"
#include "features/roles/model.h"

/* The first screen has a few rows, for blocks that are a tenth of the peak or more between them. */
enum { SUMMARY_ROWS = 3, MIN_SUMMARY_PART = 10, MIN_ROW_PART = 50, MIN_SUMMARY_BYTES = 8 << 20 };
/* The indent, and the most that "each" and "count", or "freed in", take with their gutters. */
enum { FIXED_COLUMNS = 23, PHASE_COLUMNS = 12 };

static bool has_role(const struct report_blocks *blocks, enum role role) {
  return blocks->role && strcmp(blocks->role, report_role_names[role]) == 0;
}

/* A layer's name alone does not tell its tensors apart, and a pattern may have lost all that said
 * what they are. */
static const char *name_of(struct arena *arena, const struct report_blocks *blocks) {
  const char *name = blocks->name;
  size_t depth = blocks->path.depth;
  size_t length = name ? strlen(name) : 0;
  if (length > 2 && has_role(blocks, ROLE_OPTIMIZER_STATE) && strcmp(name + length - 2, ".*") == 0)
    return arena_printf(arena, "optimizer state of %.*s", (int)length - 2, name);
  if (name && has_role(blocks, ROLE_ACTIVATIONS) && depth > 1 &&
      !strstr(name, blocks->path.names[depth - 1]))
    return arena_printf(arena, "%s" REPORT_PATH_JOINER "%s", name, blocks->path.names[depth - 1]);
  return name;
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
    has_phases |= is_whole && at->freed_in;
    has_keepers |= is_whole && at->kept_by;
  }
  size_t from_columns = 0, keeper_columns = 0;
  for (const struct report_blocks *at = space->largest_blocks; at < end; at++) {
    from_columns = GREATER(from_columns, strlen(place_of(arena, at)));
    if (has_keepers && at->kept_by)
      keeper_columns = GREATER(keeper_columns, strlen(at->kept_by) + 2);
  }
  size_t taken = FIXED_COLUMNS + (has_phases ? PHASE_COLUMNS : 0) + from_columns + keeper_columns;
  PAGE_ROW(&table, "Largest at the peak", "each", "count", "from", has_phases ? "freed in" : "",
           has_keepers ? "kept by" : NULL);
  for (const struct report_blocks *at = space->largest_blocks; at < end; at++) {
    const char *tensor = report_tensor_label(arena, at->shape, at->dtype),
               *name = name_of(arena, at);
    const char *label = tensor && name ? arena_printf(arena, "%s %s", tensor, name)
                        : tensor       ? tensor
                        : name         ? name
                                       : "(no name)";
    /* Neither the shape nor the name is cut for the other. */
    bool is_below = tensor && name && strlen(label) + taken > PAGE_COLUMNS;
    const char *keeper = at->kept_by ? at->kept_by : "";
    page_add_row(&table,
                 &(struct page_row){
                     {is_below ? tensor : label, number_bytes(at->bytes).text,
                      number_count(at->count).text, place_of(arena, at),
                      has_phases && at->freed_in ? at->freed_in : "", has_keepers ? keeper : NULL},
                     .keeps_start = tensor});
    if (is_below)
      page_add_row(&table,
                   &(struct page_row){{arena_printf(arena, "  %s", name)}, .is_wide = true});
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
  bool says_more = false; /* than the table of holders does */
  for (; leads && !page->is_tight && rows < LESSER(space->largest_block_count, SUMMARY_ROWS);
       rows++) {
    const struct report_blocks *blocks = &space->largest_blocks[rows];
    double total = (double)blocks->bytes * (double)blocks->count;
    if (total * MIN_ROW_PART < (double)space->peak_bytes) break;
    says_more |= blocks->dtype || blocks->count > 1;
    bytes = saturated_sum(bytes,
                          total < (double)space->peak_bytes ? (int64_t)total : space->peak_bytes);
  }
  if (says_more && bytes >= GREATER(space->peak_bytes / MIN_SUMMARY_PART, MIN_SUMMARY_BYTES))
    write_table(page, space, rows, false);
}

void lifetimes_write_plan(struct page *page, const struct report_space *space,
                          const struct life_plan *plan, int64_t target_bytes) {
  const struct report_life_log *log = space->life_log;
  struct number target = number_bytes(target_bytes);
  struct number before = number_bytes(plan->before_bytes + plan->outside_bytes);
  struct number after = number_bytes(plan->after_bytes + plan->outside_bytes);
  const char *subject = plan->outside_bytes ? space->inside : space->name;
  if (plan->before_bytes + plan->outside_bytes <= target_bytes) {
    page_heading(page, "%s needs %s, which is within %s already.", subject, before.text,
                 target.text);
  } else if (plan->after_bytes + plan->outside_bytes <= target_bytes) {
    page_heading(page, "This brings %s from %s to %s, within %s:", subject, before.text, after.text,
                 target.text);
  } else if (plan->chosen) {
    page_heading(page, "No advice brings %s from %s to %s. This comes closest, at %s:", subject,
                 before.text, target.text, after.text);
  } else {
    page_heading(page, "No advice brings %s from %s to %s.", subject, before.text, target.text);
  }
  for (size_t i = 0; i < log->knob_count; i++)
    if (plan->chosen >> i & 1)
      page_line(page, "%s %s%s", log->knobs[i].finding, log->knobs[i].remedy,
                log->knobs[i].is_estimate ? " Its saving is an estimate." : "");
  page_gap(page);
  if (plan->has_failed)
    page_text(page, "The run was seen only up to a failed allocation, and may need more after it.");
  if (plan->outside_bytes)
    page_text(page, "That includes %s beside the tensors, which is taken to stay as it is.",
              number_bytes(plan->outside_bytes).text);
}
