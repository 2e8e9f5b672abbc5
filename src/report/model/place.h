/* A place in the program: one frame of a Python stack or of a native one. */
#pragma once

#include "base/arena.h"

struct report_place {
  const char *file;     /* or NULL */
  int64_t line;         /* or REPORT_UNMEASURED */
  const char *function; /* or NULL */
  const char *library;  /* a native frame's module or a Python frame's package; or NULL */
  int64_t offset;       /* in that module, if the frame has no name; or REPORT_UNMEASURED */
  bool python;
};

/* Where a frame's source can be read, and how to tell that it is the text that ran. */
struct report_source {
  const char *raw_path; /* NULL if there is none */
  /* A script must still have this size and time. */
  int64_t file_bytes, modified_ns;
  const char *binary; /* other source must be no newer than this file, which was built from it */
};

/* The only way to name a place: "train.py:31". Without a file it is the function, or else
 * "libmodel.so+0x1a2b". */
const char *report_place_label(struct arena *arena, const struct report_place *place);

/* The same with its function: "step (train.py:31)". */
const char *report_place_in_function(struct arena *arena, const struct report_place *place);

/* The same with all that is known: "step (src/train.py:31)". */
const char *report_place_describe(struct arena *arena, const struct report_place *place);

/* An order for arena_sort, in which 0 means the same place. */
int report_by_place(const void *a, const void *b);
