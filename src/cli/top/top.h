/* The parts of `memspy top`. It reads the capture file again and again, and never the process. */
#pragma once

#include <sys/types.h>

#include "cli/show/since.h"

/* The path of the capture that a process has mapped. Returns NULL and sets `problem` otherwise. */
const char *top_find_capture(struct arena *arena, pid_t pid, const char **problem);

struct top_snapshot {
  struct arena arena;
  struct report report;
  int64_t clock_ns;
};

enum top_column {
  TOP_LIVE,
  TOP_CHANGE,
  TOP_AT_PEAK,
  TOP_OWN_PEAK,
  TOP_ALLOC_RATE,
  TOP_ALLOCS,
  TOP_COLUMN_COUNT
};

/* What the user has chosen. top_frame brings each position back into range. */
struct top_view {
  int width, height;
  bool has_blocks;    /* the terminal can draw bars */
  int process, space; /* these wrap around */
  int first_row;
  bool only_lines; /* otherwise ops come first, and lines get the room that is left */
  enum top_column sort;
  char search[64];
  struct since since; /* if it has a text, what grew takes the place of ops and lines */
};

enum top_style { TOP_PLAIN, TOP_BOLD, TOP_HEADER };

struct top_frame {
  struct top_line {
    const char *text; /* printable */
    enum top_style style;
  } * lines;
  size_t line_count;
};

/* Lays out `now`, which has a process. Rates are taken against `before`, which may have none. */
struct top_frame top_frame(struct arena *arena, struct top_view *view,
                           const struct top_snapshot *now, const struct top_snapshot *before);

struct top_lines {
  struct top_user_line {
    const struct report_line *line;
    int64_t earlier_bytes; /* live in `was` */
    int64_t key;           /* for the caller's order */
  } * items;
  size_t count;
};

/* The lines of `space` whose place or text holds `search`. Without a search, imports are one. `was`
 * may be NULL. */
struct top_lines top_find_lines(struct arena *arena, const struct report_space *space,
                                const struct report_space *was, const char *search);

/* The index of the same process in another report, or -1. */
int top_find_process(const struct report *report, const struct report_process *process);
