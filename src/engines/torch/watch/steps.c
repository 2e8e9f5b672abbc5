/* Finds the steps in a PyTorch program that does not mark them itself. */
#include "engines/torch/watch/torch.h"
#include "facts/facts.h"
#include "features/roles/record.h"
#include "record/ledger/observer.h"
#include "record/recorder.h"

static bool has_optimizer, sees_operators, has_stepped_in_backward;

static bool step(void) { return recorder_has(FEATURE_LAYERS) && facts_step(); }

void torch_model_ended(void) {
  if (LOAD(has_optimizer) || !step()) OBSERVERS_TELL(batch, );
}

void torch_optimizer_exists(void) {
  /* An optimizer's steps are seen only through the operator hooks. Without those, each call of the
   * model still counts as a step. */
  if (LOAD(sees_operators)) STORE(has_optimizer, true);
}

void torch_optimizer_stepped(void) {
  torch_optimizer_exists();
  torch_await_step(false);
  /* Each weight may have an optimizer of its own, which steps as soon as its gradient is there. */
  if (roles_backward_is_open()) {
    STORE(has_stepped_in_backward, true);
  } else {
    step();
  }
}

void torch_backward_ended(void) {
  facts_end_phase(PHASE_BACKWARD);
  if (LIKELY(!LOAD(has_stepped_in_backward)) || roles_backward_is_open()) return;
  STORE(has_stepped_in_backward, false);
  step();
}

void torch_operators_attached(void) { STORE(sees_operators, true); }

bool torch_sees_operators(void) { return LOAD(sees_operators); }
