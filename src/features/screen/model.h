/* Holders: bytes under the names that the user thinks in. Bytes are known by their layer or tag
 * where they have one, and otherwise by their line. */
#pragma once

#include "report/model/model.h"
#include "report/model/place.h"
#include "report/model/sites.h"

/* A part of the resident set near its peak. */
struct report_rss_holder {
  const char *what;
  const char *space;         /* or NULL */
  struct report_place place; /* the user's line that holds most of it, as far as it is known */
  int64_t resident_bytes;
  int64_t size_bytes; /* allocated or mapped; REPORT_UNMEASURED for what is neither */
  bool is_source;     /* `what` ends with that line's text */
  bool is_overhead;   /* every run has it: code, imports, memspy itself */
  bool estimated, inferred;
};

/* A holder, or a piece of one. */
struct screen_holder {
  struct report_site_figures figures; /* without live_bytes and total_bytes */
  const char *label;
  const char *key;                  /* pieces with one key are one holder */
  const char *space;                /* pieces of two spaces never are; it may be NULL */
  const struct report_place *place; /* the user's line that holds most of it, or NULL */
  bool is_source;                   /* the label ends with that line's text */
  bool is_imports, estimated, inferred;
};

struct screen_holders {
  struct screen_holder *items;
  size_t count;
};

/* Each gives a piece without figures. */
struct screen_holder screen_named(const char *label);
struct screen_holder screen_imports(void);
/* The part of a repeated block stands for all of its layers and operators. `layer`, unless it is
 * NULL, is the one that an op of the backward pass worked for. */
struct screen_holder screen_name_by_path(struct arena *arena, struct report_path path,
                                         const char *layer);
/* `source` is the line's text, and `purpose` that of its stack. Each may be NULL. */
struct screen_holder screen_name_by_line(struct arena *arena, const struct report_place *place,
                                         const char *source, const char *purpose);

/* An operator outside any layer or tag says less than the line that called it. */
static inline bool screen_path_is_a_name(struct report_path path) {
  return path.depth && report_kind_at(path, 0) != TAG_OPERATOR;
}

const char *screen_key(struct arena *arena, const char *label, const struct report_place *place);
/* Adds up the pieces with one key. It leaves them in another order. */
struct screen_holders screen_sum_up(struct arena *arena, struct screen_holders pieces);

/* What the column "from" says of a holder at `place`, which may be NULL: "train.py:31", or "". */
const char *screen_from(struct arena *arena, const char *label, const struct report_place *place);

/* For arena_sort, of screen_holder: most resident at the peak first. */
int screen_by_resident_bytes(const void *a, const void *b);
