#include "features/dry_run/record_steps.h"

#include "features/roles/record.h"
#include "record/ledger/space.h"

/* Less than this is a list of losses, or a few tokens. It counts once it has added up. */
#define RISE_BYTES MIB

/* Training reaches its peak in the step after an optimizer has made its state. With two optimizers
 * that take turns, that is the second steady step. */
static const struct patience {
  int64_t steady_steps, most_steps;
} for_training = {2, 12},
  /* Without an optimizer, a step is one call of a model. A sampler calls one for up to some hundred
   * times before it decodes, and a generator's cache grows until its last token. */
    for_calls = {250, 20000};

struct step steps_measure(void) {
  struct step step = {.passes = roles_training_passes()};
  step.has_trained = step.passes;
  int64_t on_devices = 0, in_pools = 0;
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    step.has_trained |= roles_have_seen(space, PHASE_OPTIMIZER);
    if (space->record->kind == SPACE_DEVICE) on_devices += ledger_space_live(space);
    if (space->record->kind == SPACE_DEVICE_POOL) in_pools += ledger_space_live(space);
  }
  step.held_bytes = in_pools ? in_pools : on_devices;
  return step;
}

void steps_add(struct steps *steps, struct step step) {
  if (step.has_trained && !steps->has_trained) *steps = (struct steps){.has_trained = true};
  /* Several optimizers that follow one backward pass make one step between them. */
  if (step.passes && step.passes == steps->passes) return;
  steps->passes = step.passes;
  bool has_risen = !steps->count++ || step.held_bytes > steps->level_bytes + RISE_BYTES;
  if (has_risen) steps->level_bytes = step.held_bytes;
  steps->steady_count = has_risen ? 0 : steps->steady_count + 1;
  steps->last_was_highest = step.held_bytes > steps->highest_bytes;
  steps->highest_bytes = GREATER(steps->highest_bytes, step.held_bytes);
}

bool steps_are_enough(const struct steps *steps, int asked) {
  const struct patience *patience = steps->has_trained ? &for_training : &for_calls;
  if (asked) return steps->count >= asked;
  return steps->steady_count >= patience->steady_steps || steps->count >= patience->most_steps;
}

/* A few calls are too few for a cache's growth to add up. */
bool steps_are_rising(const struct steps *steps) {
  if (steps->has_trained) return !steps->steady_count;
  return steps->last_was_highest && steps->steady_count < for_calls.steady_steps;
}
