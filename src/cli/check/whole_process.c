#include "cli/check/whole_process.h"

#include "base/number.h"
#include "cli/show/ranks.h"
#include "features/resident/text.h"

/* Says why, unless the way in which the process ended is a doubt of its own. */
static void doubt_peak_rss(struct verdict *verdict, struct arena *scratch,
                           const struct report_process *process) {
  if (process->state != STATE_EXITED) return;
  verdict_doubt(verdict, "rss unmeasured",
                "the peak RSS of %s was not read at its end. That takes /proc, no seccomp filter "
                "of the program's own, and a run of this version with resident not disabled.",
                process_name(scratch, process));
}

void check_peak_rss(struct verdict *verdict, struct arena *scratch,
                    const struct report_process *process, int64_t limit) {
  int64_t bytes = process->peak_rss_bytes;
  if (bytes <= limit && (bytes < 0 || !process->peak_rss_is_final)) {
    doubt_peak_rss(verdict, scratch, process);
    return;
  }
  enum outcome outcome = bytes > limit ? OVER : WITHIN;
  struct buffer text = {.arena = scratch};
  struct page page = {&text};
  page_heading(&page, "%s: the RSS of %s peaked at %s%s; the budget is %s.", verdict_word(outcome),
               process_name(scratch, process), verdict_size_text(scratch, bytes, limit),
               process->peak_rss_is_final ? "" : " or more",
               verdict_size_text(scratch, limit, bytes));
  if (outcome == OVER) resident_write_parts_near_peak(&page, process);
  verdict_add(verdict, "rss", outcome, (double)bytes, text.text);
}
