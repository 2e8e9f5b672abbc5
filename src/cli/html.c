#include "cli/html.h"

#include "cli/cli.h"

void html_write(struct buffer *out, const struct report *report) {
  (void)out, (void)report;
  cli_fail("the HTML report is not built yet");
}
