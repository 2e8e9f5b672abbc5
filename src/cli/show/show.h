/* Prints a report of any number of processes. */
#pragma once

#include <stdio.h>

#include "cli/show/views.h"
#include "report/render/json_writer.h"

/* A page for `to`, which is NULL for a file: MEMSPY_TOP rows, and colour if it is a terminal. */
struct page show_page(struct buffer *out, FILE *to);

/* Whether the user asked for more rows than a screen has room for. */
bool show_has_more_rows(const struct page *page);

struct show_choices {
  bool full;        /* every section, in place of the first screen */
  bool long_screen; /* the screen may be as long as its rows need */
  bool every_process;
  bool no_summary; /* of processes that are not a whole run */
  /* Replaces the text of each process, if set. */
  void (*write_process)(struct page *page, const struct report_process *process);
  const char *space; /* a pattern, or NULL for all */
};

/* The text of several processes opens with the job's total and a line for each. By default the main
 * ones follow, and such workers as stand out. */
void show_text(struct page *page, const struct report *report, const struct show_choices *choices);
/* A report without processes has `job`, and that is shown. */
void show_on_stderr(struct arena *arena, const struct report *report, bool full);

/* Holds one process in memory at a time. Returns false if writing failed. `screens`, unless it is
 * NULL, gets an item for each process (screen_put_for_page). */
bool show_json(struct arena *arena, const struct report *report, const char *space, FILE *to,
               struct json_writer *screens);
