/* The capture's records for finding leaks: how much each space, row and site kept as the work
 * went on.
 *
 * A track cuts the work into at most TRACK_POINTS stretches, and a history holds one level for each
 * of them. When the points run out, two neighbours merge and the slot of the later one is used
 * again. Nothing moves, so the records are valid whenever the process is killed. */
#pragma once

#include "capture/site.h"

enum { RECORD_TRACK = RECORD_FIRST_LEAKS, RECORD_LEVELS };
enum { TRACK_POINTS = 44 };

/* What this operator keeps inside a model's layers is taken for a KV cache. */
#define KV_CACHE_OPERATOR "aten::cat"

enum track_kind {
  TRACK_STEPS, /* its points begin at steps */
  TRACK_TAIL,  /* the work since the last step, or all of it in a program without steps */
  TRACK_KINDS
};

/* Measures of work. In the tail they count from its start, and stand still during imports. */
enum work_clock {
  WORK_STEPS,     /* of the whole run, in the tail too */
  WORK_BATCHES,   /* calls of a model that were not steps */
  WORK_TICKS,     /* moves of a space's level by some tens of KiB */
  WORK_ALLOCATED, /* bytes */
  WORK_CLIMB,     /* bytes by which the spaces' highest levels have risen */
  WORK_CPU_NS,
  WORK_WALL_NS,
  WORK_CLOCKS
};

struct work {
  int64_t on[WORK_CLOCKS];
};

struct capture_point {
  uint64_t serial; /* orders the points; 0 for a free slot */
  struct work began;
};

struct capture_track {
  struct capture_record record;
  uint32_t kind, unused;
  struct work end; /* as far as it was seen */
  struct capture_point points[TRACK_POINTS];
};

enum levels_kind {
  LEVELS_FLOOR,   /* of a space: its lowest level in each stretch */
  LEVELS_CEILING, /* of a space: its highest */
  LEVELS_ROW,     /* the lowest level at which the row was seen when a stretch began */
  LEVELS_SITE,    /* the same for a site */
  LEVELS_KINDS
};

struct capture_levels {
  struct capture_record record;
  uint32_t track, kind;
  uint64_t subject;     /* a space's or a row's id, or a site */
  int64_t before_bytes; /* a space's floor when the tail began */
  int64_t bytes[TRACK_POINTS];
};

/* The site under which a block's own site is followed. One line of Python can have thousands of
 * native stacks below it, each with a sample or two. */
static inline uint64_t leaks_site_of(uint64_t site) {
  uint64_t python = site_with_python(site_without_stacks(site), site_python(site));
  return site_python(site) ? python : site_with_native(python, site_native(site));
}

_Static_assert(sizeof(struct capture_levels) == 384, "it fills whole lines");
