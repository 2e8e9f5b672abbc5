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

void screen_write_roles(struct page *page, const struct report_space *space) {
  if (!screen_has_roles(space)) return;
  struct arena *arena = page->out->arena;
  struct report_role *roles = NULL;
  size_t role_count = 0;
  bool any_mapped = false;
  for (const struct report_role *at = space->roles; at < space->roles + space->role_count; at++) {
    if (GREATER(at->at_peak_bytes, at->mapped_bytes) <= space->at_peak_bytes / 100) continue;
    *ARENA_APPEND(arena, roles, role_count) = *at;
    any_mapped |= at->mapped_bytes > 0;
  }
  size_t phases_at = any_mapped ? 4 : 3;
  struct page_table table = {.page = page, .left_aligned = 1U << phases_at};
  struct page_row header = {{"Made of", "at peak", "share", any_mapped ? "also mapped" : NULL}};
  if (space->phase_count) header.cells[phases_at] = "      Peak by phase";
  page_add_row(&table, &header);
  for (size_t i = 0; i < GREATER(role_count, space->phase_count); i++) {
    struct page_row row = {{"", "", "", any_mapped ? "" : NULL}};
    if (i < role_count) {
      row.cells[0] = report_role_label(roles[i].role);
      row.cells[1] = bytes_cell(arena, roles[i].at_peak_bytes);
      row.cells[2] = arena_printf(
          arena, "%s",
          number_percent(report_ratio(roles[i].at_peak_bytes, space->at_peak_bytes)).text);
      if (roles[i].mapped_bytes) row.cells[3] = bytes_cell(arena, roles[i].mapped_bytes);
    }
    if (i < space->phase_count) {
      enum phase phase = space->phases[i].phase;
      row.cells[phases_at] =
          arena_printf(arena, "      %-9s  %10s",
                       phase == PHASE_STARTUP ? "start-up" : report_phase_names[phase],
                       number_bytes(space->phases[i].peak_bytes).text);
    }
    page_add_row(&table, &row);
  }
  page_write_table(&table);
}
