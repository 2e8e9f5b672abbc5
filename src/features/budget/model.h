/* What optional work took, and what was left out to stay within MEMSPY_BUDGET. */
#pragma once

#include "capture/chores.h"
#include "report/model/model.h"

struct report_chore {
  enum chore work;
  int64_t spent_ns;
  bool left_out;
};

struct report_budget {
  double share;
  int64_t spent_ns;
  struct report_chore *chores; /* costliest first */
  size_t chore_count;
  int64_t passes, unnamed_passes;
};

static inline int64_t report_unnamed_passes(const struct report_process *process) {
  return process->budget ? process->budget->unnamed_passes : 0;
}

/* In any other space, every block finds its operator even in such a pass. */
static inline bool report_has_small_blocks(const struct report_space *space) {
  return space->source == SOURCE_MALLOC || space->kind == SPACE_SAMPLED;
}
