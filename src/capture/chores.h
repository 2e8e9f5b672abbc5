/* The kinds of optional work, and the capture's record of the time that each has taken. */
#pragma once

#include "capture/format.h"

/* Each has a constant, a name for JSON, and words for what is missing if it was refused. Captures
 * hold their numbers, so a new one goes last. */
#define EACH_CHORE(X)                                                                        \
  X(CHORE_OPERATORS, "operators", "the names of operators in some calls of the model")       \
  X(CHORE_STACKS, "stacks", "the native stacks of some large blocks")                        \
  X(CHORE_SAMPLES, "samples", "some samples of small blocks")                                \
  X(CHORE_INFERRED_LINES, "inferred_lines", "Python's line for some native threads' blocks") \
  X(CHORE_ROLES, "roles", "some readings of a model's tensors")                              \
  X(CHORE_INPUTS, "inputs", "the inputs of some calls of the model")                         \
  X(CHORE_RSS, "rss", "some readings of RSS")                                                \
  X(CHORE_RESIDENT, "resident", "some measurements of resident memory")                      \
  X(CHORE_HOLES, "holes", "a pool's holes at some failures")                                 \
  X(CHORE_TIMELINE, "timeline", "some points of the timeline")                               \
  X(CHORE_LEAKS, "leaks", "some looks for leaks")                                            \
  X(CHORE_KEEPERS, "keepers", "some searches for what keeps a leak")                         \
  X(CHORE_GARBAGE, "garbage", "some counts of Python's garbage")                             \
  X(CHORE_DEVICES, "devices", "some readings of a GPU")                                      \
  X(CHORE_VARIABLES, "variables", "the variables of some large blocks")

#define CHORE_CONSTANT(constant, name, missing) constant,
enum chore { EACH_CHORE(CHORE_CONSTANT) CHORE_COUNT };

enum { RECORD_BUDGET = 248, CAPTURE_MAX_CHORES = 28 };
_Static_assert((int)CHORE_COUNT <= (int)CAPTURE_MAX_CHORES, "the record has room for each");

struct capture_budget {
  struct capture_record record;
  uint32_t share_ppm;
  uint32_t refused; /* a bit for each chore of which more than routine work was left out */
  /* Outermost calls of a model, and those of them in which operators were not followed. */
  uint64_t passes, unnamed_passes;
  int64_t spent_ns[CAPTURE_MAX_CHORES];
};
