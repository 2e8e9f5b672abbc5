#include "cli/show.h"

#include <unistd.h>

#include "base/number.h"
#include "base/options.h"
#include "cli/symbolise.h"
#include "report/json.h"
#include "report/text.h"

/* The watched program has reported bad variables already. */
static void ignore_warning(const char *format, ...) { (void)format; }

static void write_text(struct buffer *out, const struct report *report) {
  static struct options options;
  options_read(&options, environ, ignore_warning);
  struct page page = {.out = out, .top_rows = (size_t)options.top_rows};
  int64_t left_out = 0;
  for (size_t i = 0; i < report->process_count; i++) {
    if (report->process_count > 1 && report_is_minor(&report->processes[i])) {
      left_out++;
    } else {
      report_write_text(&page, &report->processes[i]);
    }
  }
  if (left_out)
    page_heading(&page, "Small processes not shown (no tags, peak under 8 MiB): %s",
                 number_count(left_out).text);
}

bool show_report(struct arena *arena, const struct report *report, bool as_json, FILE *to) {
  struct buffer out = {.arena = arena};
  for (size_t i = 0; i < report->process_count; i++)
    symbolise_process(arena, &report->processes[i]);
  (as_json ? report_write_json : write_text)(&out, report);
  return fwrite(out.text, 1, out.length, to) == out.length && fflush(to) == 0;
}
