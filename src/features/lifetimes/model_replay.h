/* What a space's peak would be if some of its blocks lived otherwise. A knob is a list of edits of
 * the log. The logged rounds are played again with them, so a peak that moves elsewhere is found,
 * and knobs can be turned together. */
#pragma once

#include "features/lifetimes/model.h"

/* A block has `scale` times its size from `born` to `freed`. Strictly between the moments `after`
 * and `until` it has `meanwhile` times that. */
struct life_edit {
  const struct report_life *life;
  uint64_t born, freed, after, until;
  double scale, meanwhile;
};

struct life_knob {
  const char *id;
  const char *finding, *remedy; /* whole sentences */
  unsigned cost;                /* to the user, beside other knobs; 0 if it is free */
  bool is_estimate;             /* what it does to each block is modelled */
  int64_t round_limit_bytes;    /* if it is not 0: steps that went higher do not happen */
  struct life_edit *edits;
  size_t edit_count;
  struct life_extra {
    uint64_t born, freed;
    int64_t bytes;
  } * extras; /* blocks that it would add */
  size_t extra_count;
  bool
      goes_further; /* than another of its id, which is the one to advise. One of them is turned. */
  int64_t saves_bytes; /* of the replay's highest point */
};

/* Adds an edit that changes nothing yet. It is valid until the next is added. */
struct life_edit *life_knob_edit(struct arena *arena, struct life_knob *knob,
                                 const struct report_life *life);

struct life_replay {
  const struct report_space *space;
  struct life_point {
    uint64_t moment;
    int64_t level_bytes, round_bytes;
  } * points; /* by moment */
  size_t point_count;
  /* The highest point, which is the space's peak or nearly so, or a request that failed. */
  uint64_t high_moment;
  int64_t high_bytes;
  bool has_failed;
  int64_t floor_bytes; /* the highest level in what is not played again */
  struct life_edit *merged;
  int64_t *changes;
};

/* The space has a log. */
struct life_replay life_replay_of(struct arena *arena, const struct report_space *space);

/* What those of `knobs` that have a bit in `chosen` save together. */
int64_t life_replay_saving(const struct life_replay *replay, const struct life_knob *knobs,
                           uint32_t chosen);

/* The cheapest knobs that bring the peak down to a target. */
struct life_plan {
  uint32_t chosen; /* a bit for each of the log's knobs */
  /* The peak, with a request that failed, and what it would become. */
  int64_t before_bytes, after_bytes;
  bool has_failed;
  int64_t outside_bytes; /* that count against the target too; the caller sets them */
};

/* If no knobs get there, it gives those that come closest. The space has a log. */
struct life_plan life_plan_for(struct arena *arena, const struct report_space *space,
                               int64_t target_bytes);
