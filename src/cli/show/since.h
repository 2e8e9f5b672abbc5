/* --since: what each line has gained after a time or a step. */
#pragma once

#include "features/growth/model.h"
#include "report/render/page.h"

#define SINCE_OPTION \
  { "since", 'i', "TIME|step:N", "what grew after a time from the start, such as 10m, or a step" }

struct since {
  enum work_clock clock; /* the wall clock or the steps */
  int64_t reading;
  const char *text; /* "step 200" or "10.0 min"; NULL if the option was not given */
};

/* Ends the program with one line if `text` is neither. */
struct since since_read(struct arena *arena, const char *text);

struct since_rows {
  struct since_row {
    const char *label, *space;
    int64_t bytes;
    bool is_estimate;
  } * items; /* largest first */
  size_t count;
  const char *summary; /* a sentence: the total, or why there is none */
};

struct since_rows since_find(struct arena *arena, const struct report_process *process,
                             struct since since);

/* "+4.0 MiB", or "~+4.0 MiB" */
const char *since_figure(struct arena *arena, const struct since_row *row);

void since_write(struct page *page, const struct report_process *process, struct since since);
