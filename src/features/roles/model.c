#include "features/roles/model.h"

#include "base/buffer.h"

const char *const report_role_names[ROLE_COUNT] = {"other",           "weights",     "gradients",
                                                   "optimizer_state", "activations", "kv_cache",
                                                   "temporaries",     "imports"};
const char *const report_phase_names[PHASE_COUNT] = {"other",    "startup",   "forward",
                                                     "backward", "optimizer", "evaluation"};

const char *report_role_label(enum role role) {
  if (role == ROLE_OPTIMIZER_STATE) return "optimizer state";
  return role == ROLE_KV_CACHE ? "KV cache" : report_role_names[role];
}

const char *report_moment_label(struct arena *arena, const struct report_moment *moment) {
  static const char *const labels[PHASE_COUNT] = {
      "the code around the model", "start-up",      "the forward pass",
      "the backward pass",         "the optimizer", "evaluation"};
  if (moment->step < 0) return labels[moment->phase];
  return arena_printf(arena, "%s%s step %lld", labels[moment->phase],
                      moment->phase == PHASE_OTHER        ? ", at"
                      : moment->phase == PHASE_EVALUATION ? ", after"
                                                          : " of",
                      (long long)moment->step);
}

int64_t report_role_bytes(const struct report_space *space, enum role role) {
  for (size_t i = 0; i < space->role_count; i++)
    if (space->roles[i].role == role) return space->roles[i].at_peak_bytes;
  return 0;
}

bool report_holds_a_model(const struct report_space *space) {
  for (size_t i = 0; i < space->role_count; i++) {
    const struct report_role *role = &space->roles[i];
    if (role->role != ROLE_OTHER && role->role != ROLE_IMPORTS &&
        (role->at_peak_bytes || role->mapped_bytes))
      return true;
  }
  return false;
}

/* A model on a GPU is short of that memory, however large the heap is. */
const struct report_space *report_model_space(const struct report_process *process) {
  const struct report_space *best = NULL;
  for (size_t id = 0; id < process->space_count; id++) {
    const struct report_space *space = &process->spaces[id];
    if (!space->followed || !report_holds_a_model(space)) continue;
    if (!best || best->kind == SPACE_HOST ||
        (space->kind != SPACE_HOST && space->peak_bytes > best->peak_bytes))
      best = space;
  }
  return best;
}
