/* A model's roles, with its phases beside them. */
#include "base/number.h"
#include "features/roles/model.h"
#include "features/screen/text_parts.h"

bool screen_has_roles(const struct report_space *space) { return report_holds_a_model(space); }

const char *screen_peak_phase(struct arena *arena, const struct report_space *space) {
  return space->peak_in && screen_has_roles(space) ? report_moment_label(arena, space->peak_in)
                                                   : NULL;
}

static const char *bytes_cell(struct arena *arena, int64_t bytes) {
  return arena_printf(arena, "%s", number_bytes(bytes).text);
}

/* Mapped weights are weights. Address space that has no role and was never touched is nothing that
 * the model is made of. */
static int64_t bytes_of(const struct report_role *role) {
  int64_t unused =
      role->role == ROLE_OTHER ? LESSER(role->untouched_bytes, role->at_peak_bytes) : 0;
  return saturated_sum(role->at_peak_bytes - unused, role->mapped_bytes);
}

static int by_bytes(const void *a, const void *b) { return COMPARE(bytes_of(b), bytes_of(a)); }

static const char *label_of(struct arena *arena, const struct report_role *role) {
  const char *label = report_role_label(role->role);
  if (role->mapped_bytes <= bytes_of(role) / 100) return label;
  if (role->at_peak_bytes <= bytes_of(role) / 100) return arena_printf(arena, "%s (mapped)", label);
  return arena_printf(arena, "%s (%s mapped)", label, number_bytes(role->mapped_bytes).text);
}

/* An engine may keep only some of its weights in its pool. The heap around that has them all. */
static int64_t weights_outside(const struct report_process *process,
                               const struct report_space *space) {
  const struct report_space *outer =
      space->inside ? report_find_space(process, space->inside) : NULL;
  int64_t bytes = 0;
  for (size_t i = 0; outer && outer->source == SOURCE_MALLOC && i < outer->role_count; i++)
    if (outer->roles[i].role == ROLE_WEIGHTS) bytes = bytes_of(&outer->roles[i]);
  for (size_t i = 0; i < space->role_count; i++)
    if (space->roles[i].role == ROLE_WEIGHTS) bytes -= bytes_of(&space->roles[i]);
  return not_below_zero(bytes);
}

void screen_write_roles(struct page *page, const struct report_process *process,
                        const struct report_space *space) {
  if (!screen_has_roles(space)) return;
  struct arena *arena = page->out->arena;
  struct report_role *roles = NULL;
  size_t role_count = 0;
  int64_t whole = 0;
  for (size_t i = 0; i < space->role_count; i++)
    whole = saturated_sum(whole, bytes_of(&space->roles[i]));
  for (const struct report_role *at = space->roles; at < space->roles + space->role_count; at++)
    if (bytes_of(at) > whole / 100) *ARENA_APPEND(arena, roles, role_count) = *at;
  arena_sort(arena, roles, role_count, sizeof *roles, by_bytes);
  enum { PHASES_AT = 3 };
  struct page_table table = {.page = page, .left_aligned = 1U << PHASES_AT};
  PAGE_ROW(&table, "Made of", "at peak", "share",
           space->phase_count ? "      Peak by phase" : NULL);
  for (size_t i = 0; i < GREATER(role_count, space->phase_count); i++) {
    struct page_row row = {{"", "", ""}};
    if (i < role_count) {
      row.cells[0] = label_of(arena, &roles[i]);
      row.cells[1] = bytes_cell(arena, bytes_of(&roles[i]));
      row.cells[2] =
          arena_printf(arena, "%s", number_percent(report_ratio(bytes_of(&roles[i]), whole)).text);
    }
    if (i < space->phase_count) {
      enum phase phase = space->phases[i].phase;
      row.cells[PHASES_AT] =
          arena_printf(arena, "      %-9s  %10s",
                       phase == PHASE_STARTUP ? "start-up" : report_phase_names[phase],
                       number_bytes(space->phases[i].peak_bytes).text);
    }
    page_add_row(&table, &row);
  }
  int64_t outside = weights_outside(process, space);
  if (outside > whole / 100)
    PAGE_ROW(&table, "more weights, outside it", bytes_cell(arena, outside));
  page_write_table(&table);
}
