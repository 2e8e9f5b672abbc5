#include "base/number.h"
#include "features/teardown/section.h"
#include "report/render/page.h"

enum { MIN_SHOWN_BYTES = 16 << 20 };

void teardown_write_text(struct page *page, const struct report_process *process,
                         const struct report_space *space) {
  (void)process;
  if (space->last_fall_bytes < GREATER(MIN_SHOWN_BYTES, space->peak_bytes / 4)) return;
  page_gap(page);
  page_line(page, "Another %s was freed just before the end, as the locals of a main function are.",
            number_bytes(space->last_fall_bytes).text);
}
