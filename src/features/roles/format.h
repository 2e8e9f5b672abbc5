/* The capture's records of what a model's memory is for, and of when it was held. */
#pragma once

#include "capture/format.h"

enum { RECORD_PHASES = 136, RECORD_ROLE_SPACE, RECORD_ROLE_CELL };

enum { ROLE_POINTS = 256 };

/* Where the process stands now. */
struct capture_phases {
  struct capture_record record;
  uint32_t phase;
  uint32_t builds_graph; /* this forward pass keeps what a backward pass would need */
  uint64_t backward_passes;
  uint32_t has_optimizer;
  uint32_t has_cache; /* a KV cache has been labelled */
};

/* A space at one moment. Only the timeline's points have `moment` and `bytes`. */
struct capture_role_point {
  int64_t level_bytes; /* 0 if there is no such moment */
  uint64_t moment;     /* how many births its log had seen */
  uint32_t phase;
  uint32_t steps;            /* that had ended */
  int64_t bytes[ROLE_COUNT]; /* of the logged blocks alone */
};

struct capture_role_space {
  struct capture_record record;
  uint32_t space;
  uint32_t point_count; /* the last is still open */
  int64_t interval_ns;
  /* The latest peak that was noticed. A higher one in the space's own record came after it, in the
   * phase that the process is in. */
  struct capture_role_point peak;
  uint64_t peak_backward_passes; /* no longer written */
  uint32_t peak_had_graph;
  uint32_t peak_graph_was_dropped; /* no longer written */
  int64_t labelled_peak_bytes;     /* the peak when the program's tensors were last all read */
  int64_t mapped_bytes[ROLE_COUNT];
  struct capture_role_point phases[PHASE_EVALUATION]; /* the highest of each, up to that one */
  struct capture_role_point points[ROLE_POINTS];      /* the highest of each interval */
  struct capture_role_point evaluation;
  uint64_t backward_after_peak; /* the log's clock + 1 as the next backward pass began, or 0 */
};

/* The highest point of a phase. */
#define ROLE_PHASE_POINT(record, phase) \
  ((phase) == PHASE_EVALUATION ? &(record)->evaluation : &(record)->phases[phase])

/* The blocks of one row, role and layer, in a capture from before the log had every tensor.
 * seen_peak and at_peak_bytes work as in capture_cell. */
struct capture_role_cell {
  struct capture_record record;
  uint32_t row;
  uint16_t role;
  uint16_t age_is_guessed; /* so at_peak_bytes may be too high */
  uint32_t forward_layer;  /* in the backward pass: the op of the layer that it is for, or 0 */
  uint32_t unused;
  int64_t seen_peak, at_peak_bytes, live_bytes;
};
