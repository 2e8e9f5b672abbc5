/* Decides when a job has made enough steps to show what it needs. */
#pragma once

#include "base/base.h"

struct step {
  bool has_trained;   /* an optimizer has run, in this step or before */
  int64_t held_bytes; /* on the devices at its end, without any idle cache */
  uint64_t passes;    /* backward passes so far, once it has trained */
};

/* Valid when zeroed. Once training begins, only its steps count. */
struct steps {
  bool has_trained;
  int64_t count;
  uint64_t passes;
  int64_t level_bytes;  /* held at the last rise */
  int64_t steady_count; /* of the steps since then */
  int64_t highest_bytes;
  bool last_was_highest;
};

/* Of the step that has just ended. It takes the spaces' locks. */
struct step steps_measure(void);
void steps_add(struct steps *steps, struct step step);
/* `asked` is the number that the user gave, or 0. */
bool steps_are_enough(const struct steps *steps, int asked);
/* Whether later steps would most likely need more. */
bool steps_are_rising(const struct steps *steps);
