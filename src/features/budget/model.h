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
