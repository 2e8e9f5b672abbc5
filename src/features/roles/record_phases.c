#include "features/roles/record_phases.h"

#include <string.h>

#include "capture/writer.h"
#include "record/ledger/space.h"
#include "record/ledger/state.h"

THREAD_LOCAL struct roles_local roles_local;

static struct capture_phases *phases; /* NULL before roles_start */

/* These make up the phase. */
static struct lock phase_lock;
static uint32_t open_passes[PHASE_COUNT];
static bool startup_is_over, awaits_backward, is_evaluating;

static bool has_stepped; /* an optimizer has */

static bool follow(struct life_log *log) {
  registry_lock();
  struct role_space *roles = private_alloc(sizeof *roles);
  struct capture_role_space *record =
      roles ? capture_begin(RECORD_ROLE_SPACE, sizeof *record) : NULL;
  if (record) {
    record->space = log->space->id;
    capture_commit();
    *roles = (struct role_space){record, phases, (uint32_t)LOAD(capture_header->steps)};
    PUBLISH(log->roles, roles);
  }
  registry_unlock();
  return record;
}

struct life_log *roles_lock_space(const struct space *space) {
  struct life_log *log = ACQUIRE(phases) ? life_log_lock(space, true) : NULL;
  if (!log || LIKELY(log->roles) || follow(log)) return log;
  lock_release(&log->lock);
  return NULL;
}

struct role_space *roles_of(const struct space *space) {
  const struct life_log *log = life_log_of(space, false);
  return log ? ACQUIRE(log->roles) : NULL;
}

static enum phase work_out_phase(void) {
  if (!startup_is_over) return PHASE_STARTUP;
  if (open_passes[PHASE_BACKWARD]) return PHASE_BACKWARD;
  if (is_evaluating && !awaits_backward) return PHASE_EVALUATION;
  if (open_passes[PHASE_FORWARD] || awaits_backward) return PHASE_FORWARD;
  return open_passes[PHASE_OPTIMIZER] ? PHASE_OPTIMIZER : PHASE_OTHER;
}

static bool begin_change(void) {
  if (!ACQUIRE(phases)) return false;
  lock_take(&phase_lock);
  EACH_SPACE(log) {
    role_space_see_peak(log);
    life_log_see_peak(log, LOAD(log->space->record->peak_bytes));
  }
  return true;
}

static void end_change(void) {
  enum phase phase = work_out_phase();
  if (phase != phases->phase) {
    STORE(phases->phase, phase);
    EACH_SPACE(log) {
      struct capture_role_space *record = log->roles->record;
      log->roles->phase_began[phase] = life_log_now(log);
      if (phase == PHASE_BACKWARD && !record->backward_after_peak)
        record->backward_after_peak = log->record->clock + 1;
      role_space_look(log);
    }
  }
  lock_release(&phase_lock);
}

void roles_begin(enum phase phase) {
  roles_local.making = ROLE_OTHER; /* an exception may have left it set */
  if (!begin_change()) return;
  if (phase == PHASE_OPTIMIZER) STORE(has_stepped, true);
  /* A checkpoint runs layers, and passes of its own, inside the backward pass. */
  if (!open_passes[PHASE_BACKWARD]) {
    if (phase == PHASE_BACKWARD) BUMP(phases->backward_passes, 1);
    if (phase != PHASE_FORWARD) STORE(awaits_backward, false);
    if (phase != PHASE_FORWARD) STORE(is_evaluating, false);
    if (phase != PHASE_FORWARD) STORE(startup_is_over, true);
    STORE(phases->builds_graph, false);
  }
  BUMP(open_passes[phase], 1);
  end_change();
}

void roles_end(enum phase phase) {
  if (!begin_change()) return;
  if (open_passes[phase]) BUMP(open_passes[phase], -1);
  end_change();
}

void roles_end_startup(void) {
  if (LOAD(startup_is_over) || !begin_change()) return;
  STORE(startup_is_over, true);
  end_change();
}

void roles_set_evaluating(bool evaluates) {
  if (LIKELY(LOAD(is_evaluating) == evaluates) || !begin_change()) return;
  STORE(is_evaluating, evaluates);
  if (evaluates) STORE(awaits_backward, false);
  end_change();
}

void roles_graph_grew(void) {
  const struct capture_phases *record = ACQUIRE(phases);
  if (!record || LOAD(record->builds_graph)) return;
  enum phase phase = LOAD(record->phase);
  if (phase == PHASE_STARTUP || phase == PHASE_BACKWARD || !begin_change()) return;
  STORE(awaits_backward, true);
  STORE(phases->builds_graph, true);
  end_change();
}

void roles_optimizer_exists(void) {
  if (ACQUIRE(phases)) STORE(phases->has_optimizer, true);
}

uint64_t roles_training_passes(void) {
  return ACQUIRE(phases) && LOAD(has_stepped) ? LOAD(phases->backward_passes) : 0;
}

bool roles_has_optimizer(void) { return ACQUIRE(phases) && LOAD(phases->has_optimizer); }

void roles_cache_exists(void) {
  if (ACQUIRE(phases)) STORE(phases->has_cache, true);
}

bool roles_has_cache(void) { return ACQUIRE(phases) && LOAD(phases->has_cache); }

enum phase roles_phase(void) { return ACQUIRE(phases) ? LOAD(phases->phase) : PHASE_OTHER; }

bool roles_are_followed(void) { return ACQUIRE(phases); }

bool roles_forward_is_open(void) { return LOAD(open_passes[PHASE_FORWARD]); }

bool roles_backward_is_open(void) { return LOAD(open_passes[PHASE_BACKWARD]); }

bool roles_graph_is_built(void) { return LOAD(phases->builds_graph); }

static void open_record(void) {
  struct capture_phases *record = capture_begin(RECORD_PHASES, sizeof *record);
  if (record) {
    record->phase = work_out_phase();
    capture_commit();
  }
  PUBLISH(phases, record);
}

void roles_open_phases(void) {
  registry_lock();
  if (!phases && recorder_has(FEATURE_ROLES)) open_record();
  registry_unlock();
}

void roles_restart_phases(void) {
  if (!phases) return;
  memset(open_passes, 0, sizeof open_passes);
  awaits_backward = is_evaluating = false;
  open_record();
}
