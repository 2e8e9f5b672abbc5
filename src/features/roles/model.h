/* What a space's peak was made of, and in which phase it came. */
#pragma once

#include "features/roles/format.h"
#include "report/model/model.h"

/* As JSON spells them. */
extern const char *const report_role_names[ROLE_COUNT];
extern const char *const report_phase_names[PHASE_COUNT];

struct report_role {
  enum role role;
  int64_t at_peak_bytes;
  int64_t mapped_bytes;    /* in mapped files, outside the space */
  int64_t untouched_bytes; /* of at_peak_bytes: found not to be resident */
};

struct report_phase {
  enum phase phase;
  int64_t peak_bytes;
};

struct report_moment {
  enum phase phase;
  int64_t step; /* from 1; REPORT_UNMEASURED in start-up */
};

/* The part of an op of the backward pass that was done for one layer of the forward pass. */
struct report_forward_layer {
  const char *layer;
  int64_t at_peak_bytes;
};

struct report_role_series {
  enum role role;
  int64_t *bytes; /* negative where nothing was measured */
  size_t point_count;
};

/* Point i is the highest moment between i and i + 1 intervals after the start. */
struct report_role_timeline {
  int64_t interval_ns;
  enum phase *phases;
  size_t point_count;
  int64_t *steps; /* under way at each point, from 1; 0 in start-up. NULL in an older report. */
  size_t step_count;
  struct report_role_series *series; /* they add up to the space's level */
  size_t series_count;
};

/* What was recorded of a space whose blocks an engine gave roles. Only a capture has it. */
struct report_followed {
  struct capture_role_space record;
  struct capture_phases now;
  /* The peak as the recorder knew it, which names its moment. With several threads the space's own
   * figure differs. */
  int64_t recorded_peak_bytes;
  struct report_role_cell { /* a block that was alive at the peak, or a sum of such */
    struct report_op *op;
    enum role role;
    bool age_is_guessed;
    const char *forward_layer; /* or NULL */
    int64_t at_peak_bytes;
  } * cells;
  size_t cell_count;
  /* Of the peak's activations: all, and those that were freed before any backward pass began. */
  int64_t activation_bytes, dropped_activation_bytes;

  /* The analysis adds this. */
  bool graph_was_unused; /* the peak held a graph that no backward pass came for */
};

/* The followed space whose peak advice should try to lower, or NULL. */
const struct report_space *report_model_space(const struct report_process *process);

/* "optimizer state", "KV cache" */
const char *report_role_label(enum role role);

/* "the backward pass of step 2", "start-up" */
const char *report_moment_label(struct arena *arena, const struct report_moment *moment);

/* 0 if the space has no roles. */
int64_t report_role_bytes(const struct report_space *space, enum role role);

/* Whether the space has any role besides imports and other. */
bool report_holds_a_model(const struct report_space *space);
