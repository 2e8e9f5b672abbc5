/* Finds start-up and steps in a PyTorch program that does not mark them itself. */
#include "engines/torch/watch/torch.h"
#include "features/roles/record.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/recorder.h"
#include "record/threads/thread.h"

static bool startup_is_over, has_optimizer, sees_operators;

static bool program_marks_startup(void) {
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    for (const struct row *row = space->rows; row; row = row->next_in_space)
      if (row->startup) return true;
  return LOAD(recorder.in_startup);
}

static void flag_rows_as_startup(void) {
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    for (struct row *row = space->rows; row; row = row->next_in_space) {
      if (row == space->overflow_row) continue;
      STORE(row->startup, true);
      __atomic_fetch_or(&row->record->flags, ROW_STARTUP, __ATOMIC_RELAXED);
    }
}

/* Rows are flagged as start-up only when start-up ends, so that a program which never runs a model
 * has no start-up rows. */
void torch_end_startup(void) {
  if (LOAD(startup_is_over) || __atomic_exchange_n(&startup_is_over, true, __ATOMIC_RELAXED))
    return;
  roles_end_startup();
  registry_lock();
  if (!LOAD(recorder.has_stepped) && !program_marks_startup()) flag_rows_as_startup();
  registry_unlock();
  thread_forget_shortcuts();
}

static bool step(void) { return recorder_has(FEATURE_LAYERS) && recorder_step_inferred(); }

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
  step();
}

void torch_operators_attached(void) { STORE(sees_operators, true); }

bool torch_sees_operators(void) { return LOAD(sees_operators); }
