/* What an analysis is given. It turns the model into more of the model, and sees no capture. */
#pragma once

#include "report/model/model.h"

struct report_stack;

/* What the command line adds to the analysis. Valid when zeroed. */
struct report_choices {
  /* Looks up the functions, files and lines of a native stack's frames. */
  void (*name_frames)(struct arena *arena, struct report_process *process,
                      struct report_stack *stack);
  const char *own; /* the packages and libraries that count as the user's, between commas */
};

struct analysis {
  struct arena *arena;
  struct report_process *process;
  struct report_choices choices;
};
