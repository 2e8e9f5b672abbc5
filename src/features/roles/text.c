#include "features/roles/text.h"

#include "base/number.h"
#include "features/roles/model.h"

static void write_phases(struct page *page, const struct report_space *space) {
  struct buffer text = {.arena = page->out->arena};
  for (size_t i = 0; i < space->phase_count; i++) {
    enum phase phase = space->phases[i].phase;
    buffer_printf(&text, "%s%s %s", i ? ", " : "",
                  phase == PHASE_STARTUP ? "start-up" : report_phase_names[phase],
                  number_bytes(space->phases[i].peak_bytes).text);
  }
  if (space->peak_in)
    page_line(page, "The peak came in %s.", report_moment_label(text.arena, space->peak_in));
  if (space->phase_count) page_line(page, "Peak by phase: %s.", text.text);
}

void roles_write_text(struct page *page, const struct report_space *space) {
  if (!report_holds_a_model(space)) return;
  const struct report_role *end = space->roles + space->role_count;
  bool any_mapped = false;
  for (const struct report_role *role = space->roles; role < end; role++)
    any_mapped |= role->mapped_bytes > 0;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Made of", "at peak", "share", any_mapped ? "also mapped" : NULL);
  for (const struct report_role *role = space->roles; role < end; role++) {
    if (!role->at_peak_bytes && !role->mapped_bytes) continue;
    struct number mapped = number_bytes(role->mapped_bytes);
    PAGE_ROW(&table, report_role_label(role->role), number_bytes(role->at_peak_bytes).text,
             number_percent(report_ratio(role->at_peak_bytes, space->at_peak_bytes)).text,
             !any_mapped          ? NULL
             : role->mapped_bytes ? mapped.text
                                  : "");
  }
  page_write_table(&table);
  write_phases(page, space);
}
