/* The processes of a run that did not get to the end of their work. They may have used less memory
 * for that reason alone, so a comparison says this before any figure. */
#pragma once

#include "report/render/json_writer.h"
#include "report/render/page.h"

struct diff_failure {
  const char *side, *name, *command;
  int64_t pid, rank;
  const char *what; /* "was killed (SIGSEGV)" */
  const struct report_ending *ending;
};

struct diff_failures {
  struct diff_failure *items;
  size_t count;
};

/* Adds those of `run`. `side` is "old" or "new". */
void failures_find(struct arena *arena, const struct report *run, const char *side,
                   struct diff_failures *failures);

void failures_write(struct page *page, const struct diff_failures *failures);
void failures_put(struct json_writer *json, struct arena *arena,
                  const struct diff_failures *failures);
