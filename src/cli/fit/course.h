/* The course of one space in one run: its level at each birth of a large block, through the parts
 * of the run that the log of lifetimes has whole. */
#pragma once

#include "features/lifetimes/model.h"

struct point {
  struct report_path path;
  uint64_t key; /* of its op, and the same in every run */
  enum phase phase;
  int64_t level_bytes;
  int64_t role_bytes[ROLE_COUNT]; /* of the large blocks that were alive */
  const struct report_life *life; /* that was born; NULL in a log of calls */
};

/* Steps count from 1. Training is alike from step to step, so a later step needs no number. */
enum { STRETCH_STARTUP = 0, STRETCH_ANY_TRAINING = -1 };

/* A step, an evaluation or start-up, or as much of one as was logged. */
struct stretch {
  int64_t step;
  bool is_evaluation;
  size_t first, end;    /* among the points */
  int64_t ground_bytes; /* the least that small blocks held */
};

struct course {
  struct point *points; /* by time */
  size_t point_count;
  struct stretch *stretches;
  size_t stretch_count;
  /* The large blocks, each of which was alive at the points from `first` to before `end`. */
  struct span {
    const struct report_life *life;
    size_t first, end;
  } * spans;
  size_t span_count;
};

/* It is empty if the space never had a large block. */
struct course course_of(struct arena *arena, const struct report_process *process,
                        const struct report_space *space);

/* The stretch that stands for the same part of the work as `like`, or NULL. */
const struct stretch *course_find(const struct course *course, const struct stretch *like);
