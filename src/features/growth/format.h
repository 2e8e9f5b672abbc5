/* The capture's records of levels over time. Each has a fixed size, however long the run. */
#pragma once

#include "capture/site.h"

enum { RECORD_TIMELINE = RECORD_FIRST_TIME, RECORD_SERIES, RECORD_GROWTH, RECORD_HISTORY };
enum { RECORD_TRACK = RECORD_FIRST_LEAKS, RECORD_LEVELS, RECORD_LOOKS, RECORD_PART };
enum { RECORD_ROUTE_REQUESTS = RECORD_FIRST_LEAKS + 7 };

/* The timeline: the highest level in equal intervals of the wall clock. When its points run out,
 * neighbours merge in pairs and each covers twice as much. */

enum { TIMELINE_POINTS = 256 };

struct capture_timeline {
  struct capture_record record;
  int64_t interval_ns;
  uint64_t point_count; /* the last is still open */
};

enum capture_series_kind { SERIES_SPACE, SERIES_ROW, SERIES_RSS };

struct capture_series {
  struct capture_record record;
  uint32_t kind, id;
  int64_t points[TIMELINE_POINTS]; /* -1 if not measured */
};

/* The history: what each part of the memory held at each of a few looks. When the slots run out,
 * one look gives way to the next. Nothing moves, so the records are valid whenever the process is
 * killed. */

enum { MAX_LOOKS = 77 };

/* Measures of the work done since the start. */
enum work_clock {
  WORK_STEPS,
  WORK_BATCHES,   /* calls of a model that were not steps */
  WORK_CALLS,     /* allocations; in RECORD_TRACK, moves of a level by some tens of KiB */
  WORK_ALLOCATED, /* bytes */
  WORK_CLIMB,     /* bytes by which levels have risen above their recent highs */
  WORK_CPU_NS,
  WORK_WALL_NS,
  WORK_CLOCKS
};

struct work {
  int64_t on[WORK_CLOCKS];
};

struct capture_point {
  uint32_t serial;     /* orders the looks; 0 for a free slot */
  uint32_t stalled_ms; /* for which it had waited for a CPU; 0 in RECORD_TRACK */
  struct work began;
};

struct capture_looks {
  struct capture_record record;
  struct capture_point points[MAX_LOOKS];
};

/* The exact sites, the rest of each row and the rest of a space add up to that space. Sampled sites
 * estimate where those rests were made. The last three kinds lie in no space. */
enum part_kind {
  HELD_BY_SITE,    /* the subject is a site, as leaks_site_of gives it */
  HELD_BY_ROW,     /* a row's id: what it holds beside its exact sites */
  HELD_BY_SPACE,   /* a space's id: what it holds in rows that are too small for a history */
  HELD_RESIDENT,   /* the anonymous part of RSS, which the kernel cannot drop */
  HELD_IN_THREADS, /* a site: how many stacks of threads it has made that still exist */
  HELD_IN_FILES,   /* a site: the bytes of files that it has mapped */
  HELD_KINDS
};

struct capture_part_levels {
  struct capture_record record;
  uint32_t kind, unused;
  uint64_t subject;
  int64_t bytes[MAX_LOOKS]; /* by slot */
};

_Static_assert(sizeof(struct capture_part_levels) % CAPTURE_ALIGNMENT == 0, "it fills whole lines");

/* How many requests of a route had ended. */
struct capture_route_requests {
  struct capture_record record;
  uint32_t op, unused;
  int64_t requests[MAX_LOOKS]; /* by slot */
};

/* The site under which a block's own site is followed. One line of Python can have thousands of
 * native stacks below it, each with a sample or two. A row's imports are one site. */
static inline uint64_t leaks_site_of(uint64_t site) {
  if (site & SITE_IMPORT) return site_without_stacks(site) | SITE_IMPORT;
  uint64_t python = site_with_python(site_without_stacks(site), site_python(site));
  return site_python(site) ? python : site_with_native(python, site_native(site));
}

/* Only the first release wrote these two: each row's lowest level in equal strides. */

enum { GROWTH_POINTS = 32 };

struct capture_growth {
  struct capture_record record;
  uint32_t by_steps, unused;
  int64_t stride; /* steps, or nanoseconds, per point */
  uint64_t complete_points;
};

struct capture_history {
  struct capture_record record;
  uint32_t row, unused;
  int64_t latest_bytes;
  int64_t points[GROWTH_POINTS];
};

/* Only the second release wrote these two: one track of looks for the steps and one for the work
 * after the last, with the whole level of each space, row and site. */

enum { TRACK_POINTS = 44 };
enum track_kind { TRACK_STEPS, TRACK_TAIL };
enum levels_kind { LEVELS_FLOOR, LEVELS_CEILING, LEVELS_ROW, LEVELS_SITE };

struct capture_track {
  struct capture_record record;
  uint32_t kind, unused;
  struct work end;
  struct capture_point points[TRACK_POINTS];
};

struct capture_levels {
  struct capture_record record;
  uint32_t track, kind;
  uint64_t subject;
  int64_t before_bytes;
  int64_t bytes[TRACK_POINTS];
};
