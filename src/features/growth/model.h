/* The report model's figures over time. */
#pragma once

#include "features/growth/floor.h"
#include "features/keepers/format.h"
#include "report/model/model.h"

/* What stands for a space's name where no space holds the memory. */
#define REPORT_RSS "rss"

/* Point i is the highest level between i and i + 1 intervals after the start. */
struct report_series {
  const char *space; /* or REPORT_RSS */
  bool is_op;        /* else it is the whole space */
  struct report_path path;
  const char *library;
  int64_t *bytes; /* negative where nothing was measured */
  size_t point_count;
};

struct report_timeline {
  int64_t interval_ns;
  size_t point_count; /* of every series */
  struct report_series *series;
  size_t series_count;
};

/* An op whose live bytes keep rising. Either rate is negative if it was not measured. */
struct report_growth {
  const char *space;
  struct report_path path;
  const char *library;
  int64_t bytes_per_step, bytes_per_second;
  int64_t grown_bytes;
};

/* In whichever unit it was measured. */
static inline int64_t report_growth_rate(const struct report_growth *growth) {
  return GREATER(GREATER(growth->bytes_per_step, growth->bytes_per_second), 0);
}

/* Threads are judged as if each stack took this much. Their true size is asked of RSS. */
enum { THREAD_WEIGHT = 1 << 20 };

/* What one part of the memory held at each look. */
struct report_part {
  enum part_kind kind;
  const struct report_space *space; /* NULL for the kinds that lie in none */
  const struct report_op *op;       /* of a site or a row, if that has ever held anything */
  uint64_t site;                    /* or 0 */
  const struct report_place *place; /* the site's line, once the analysis has found it; or NULL */
  int64_t bytes[MAX_LOOKS];
};

/* How many of a route's requests had ended at each look. */
struct report_route {
  const char *name;
  int64_t requests[MAX_LOOKS];
};

/* A list: a capture of the second release has one for the steps and one for the work after. */
struct report_history {
  struct looks looks;
  struct report_part *parts;
  size_t part_count;
  struct report_route *routes;
  size_t route_count;
  struct report_history *next;
};

/* Whether a part counts towards its space's level. The others are estimates, or lie outside. */
static inline bool report_part_is_exact(const struct report_part *part) {
  return part->space && !site_is_sampled(part->site);
}

/* A rate is negative if it was not measured. */
struct gain {
  int64_t bytes, per_step, per_second;
};

/* What one part adds to a leak. */
struct leak_share {
  const struct report_part *part;
  const struct report_place *place; /* the line that it counts under, or NULL */
  struct gain gain;
  enum work_phase phase;
  int64_t thread_count;     /* if it is their stacks */
  double steps_per_request; /* of its route, while it grew; 0 without one */
  bool is_small_blocks;
  bool is_rough;   /* its size rests on samples, and may be 5% off or more */
  bool is_counted; /* in its leak's rates */
  bool is_echo;    /* a space that is carved from this one has the same bytes */
  bool climbs;     /* its op has gained again and again, and not just once */
};

struct leak_route {
  const char *route;
  int64_t grown_bytes, bytes_per_request;
};

/* One cause of steady growth, whatever ops and spaces it crosses. */
struct report_leak {
  const char *space;
  const char *file, *function; /* where most of it was made; either may be NULL */
  int64_t line;
  struct report_path path; /* what most of its ops have in common, or else the largest of them */
  const char *library;
  bool is_spread;       /* over ops that `path` does not cover */
  const char *kind;     /* what an engine knows it as, or NULL */
  bool after_last_step; /* then a step of the rate is a call of the model */
  int64_t grown_bytes, bytes_per_step, bytes_per_second;
  const char *kept_by;
  enum keeper_kind keeper;
  struct leak_route *routes; /* largest first */
  size_t route_count;

  /* A saved report has none of these. */
  struct leak_share *shares; /* largest first */
  size_t share_count;
  const struct report_place *place; /* the same place as `file` */
  int64_t thread_count;             /* if it is their stacks */
  const char *said;   /* the advice or the note on it, which an engine may have given */
  const char *remedy; /* an engine's sentence, in place of the general one */
  const char *bound;  /* an engine's words on what limits it, if it is a cache */
};

/* "train.py:31" or, without a line, its function or its ops. */
const char *report_leak_label(struct arena *arena, const struct report_leak *leak);

/* The section's two stages. */
struct analysis;
struct reader;
void growth_read(struct reader *reader);
void growth_analyse(const struct analysis *analysis);
