/* A space's level at each call of a program's first steps. Only an old capture has it. */
#pragma once

#include "features/fit/format.h"
#include "features/roles/format.h"
#include "report/model/model.h"

/* As it was recorded, since only `memspy fit` needs it unpacked. */
struct report_call_log {
  struct call_word *words;
  size_t word_count, op_count;
  struct report_path *paths; /* by op id */
};

struct report_call {
  struct report_path path; /* empty for the start of a step, and for passes left out */
  const char *label;       /* of the path */
  uint32_t step;           /* from 0, among those that were logged */
  enum phase phase;
  int64_t level_bytes;            /* the highest before the next call began */
  int64_t role_bytes[ROLE_COUNT]; /* of the blocks that roles follow, at that moment */
};

struct report_calls {
  struct report_call *items; /* in order, and only of whole steps */
  size_t count;
  uint32_t step_count;
};

/* `space` is one of the process's own. The result is empty if there is no log. */
struct report_calls report_calls_of(struct arena *arena, const struct report_process *process,
                                    const struct report_space *space);
