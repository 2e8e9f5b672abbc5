/* Finds the knobs that would lower a model's peak, and advises the free ones first. */
#include "engines/torch/knobs/analyse.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "engines/torch/knobs/analyse_scene.h"
#include "features/roles/model.h"

/* A knob must save one part in so many of the peak, without imports, to be worth a change. */
enum { MIN_FREE_PART = 20, MIN_COSTLY_PART = 10 };
enum { MAX_PARTS = 16 }; /* into which a batch is split to reach a target */

static enum driver driver_of(const struct report_process *process) {
  enum driver driver = DRIVER_OWN;
  for (const struct report_place *at = process->frames; at < process->frames + process->frame_count;
       at++) {
    if (!at->library || !at->file) continue;
    if (strstr(at->library, "lightning") && strstr(at->file, "/trainer/")) return DRIVER_LIGHTNING;
    if (strcmp(at->library, "transformers") != 0) continue;
    if (strcmp(basename(at->file), "trainer.py") == 0) return DRIVER_TRAINER;
    if (strstr(at->file, "/modeling_")) driver = DRIVER_TRANSFORMERS;
  }
  return driver;
}

static int minor_of(const struct report_process *process) {
  static const char start[] = "torch 2.";
  for (size_t i = 0; i < process->attached_count; i++)
    if (strncmp(process->attached[i], start, strlen(start)) == 0)
      return (int)strtol(process->attached[i] + strlen(start), NULL, 10);
  return 0;
}

static int by_merit(const void *a, const void *b) {
  const struct life_knob *first = a, *second = b;
  int order = COMPARE(first->cost > 0, second->cost > 0);
  return order ? order : COMPARE(second->saves_bytes, first->saves_bytes);
}

/* A step may have several passes. One ends where the next forward pass begins. */
static void find_pass(struct scene *scene) {
  bool is_past = true;
  scene->pass_last = LIFE_NEVER;
  LIVES_EACH(scene->log, life) {
    if (life->phase == PHASE_BACKWARD || life->phase == PHASE_OPTIMIZER) is_past = true;
    if (life->phase != PHASE_FORWARD || !is_past) continue;
    is_past = false;
    if (life->born > scene->high_moment) {
      scene->pass_last = life->born - 1;
      return;
    }
    scene->pass_first = life->born;
  }
}

/* A request that failed is in the replay, but not in the space's peak. */
static int64_t saving_of_peak(const struct life_replay *replay, const struct life_knob *knob) {
  int64_t refused_bytes = replay->has_failed ? replay->high_bytes - replay->space->peak_bytes : 0;
  return not_below_zero(knob->saves_bytes - not_below_zero(refused_bytes));
}

static void advise(const struct analysis *analysis, const struct life_replay *replay,
                   const struct life_knob *knob) {
  struct arena *arena = analysis->arena;
  const struct report_space *space = replay->space;
  const char *about = knob->is_estimate ? "an estimated " : "";
  const char *of = space->kind == SPACE_HOST ? "" : arena_printf(arena, " of %s", space->name);
  const char *effect =
      replay->has_failed
          ? arena_printf(arena, "Up to the failure it then needs %s%s%s, not %s.", about,
                         number_bytes(replay->high_bytes - knob->saves_bytes).text, of,
                         number_bytes(replay->high_bytes).text)
          : arena_printf(arena, "That saves %s%s%s.", about, number_bytes(knob->saves_bytes).text,
                         of);
  report_advise_saving(arena, analysis->process, knob->id, saving_of_peak(replay, knob), "%s %s %s",
                       knob->finding, knob->remedy, effect);
}

static void advise_on_knobs(const struct analysis *analysis, const struct life_replay *replay,
                            size_t first) {
  const struct report_life_log *log = replay->space->life_log;
  int64_t own_bytes = replay->high_bytes - report_role_bytes(replay->space, ROLE_IMPORTS);
  /* After a failure, a knob that gets no lower than the run did is only a last resort. */
  int64_t least_of_peak = GREATER(own_bytes / MIN_FREE_PART, MIB), free_saving = 0;
  bool any_gets_lower = false;
  for (size_t i = first; i < log->knob_count; i++)
    any_gets_lower |=
        !log->knobs[i].goes_further && saving_of_peak(replay, &log->knobs[i]) >= least_of_peak;
  uint32_t free_knobs = 0;
  for (size_t i = first; i < log->knob_count; i++) {
    const struct life_knob *knob = &log->knobs[i];
    int64_t least = GREATER(own_bytes / (knob->cost ? MIN_COSTLY_PART : MIN_FREE_PART), MIB);
    if (knob->goes_further || knob->saves_bytes < least ||
        (any_gets_lower && saving_of_peak(replay, knob) < least_of_peak))
      continue;
    /* A knob that saves only what the free ones before it do is not worth a line. */
    int64_t together = life_replay_saving(replay, log->knobs, free_knobs | 1U << i);
    if (together - free_saving < least / 2) continue;
    advise(analysis, replay, knob);
    if (knob->cost) continue;
    free_knobs |= 1U << i;
    free_saving = together;
  }
}

static void offer(struct arena *arena, const struct life_replay *replay, struct life_knob knob) {
  struct report_life_log *log = replay->space->life_log;
  if (!knob.edit_count) return;
  knob.saves_bytes = life_replay_saving(replay, &knob, 1);
  *ARENA_APPEND(arena, log->knobs, log->knob_count) = knob;
}

void torch_advise_on_model(const struct analysis *analysis) {
  static knob_finder *const finders[] = {
      knob_no_grad,       knob_freeze_weights,  knob_evaluation_outputs, knob_view_keeps_storage,
      knob_dead_tensor,   knob_stale_gradients, knob_fused_optimizer,    knob_attention_scores,
      knob_checkpointing, knob_chunked_loss,    knob_precision,          knob_optimizer_state};
  struct arena *arena = analysis->arena;
  const struct report_process *process = analysis->process;
  const struct report_space *space = report_model_space(process);
  if (!space || !space->life_log || !space->life_log->life_count) return;
  struct report_life_log *log = space->life_log;
  struct life_replay replay = life_replay_of(arena, space);
  const struct capture_phases *now = &space->followed->now;
  struct scene scene = {arena,
                        process,
                        space,
                        log,
                        replay.high_moment,
                        .driver = driver_of(process),
                        .minor = minor_of(process),
                        .trains = now->backward_passes || now->has_optimizer};
  find_pass(&scene);
  size_t first = log->knob_count;
  for (size_t i = 0; i < COUNT_OF(finders); i++) offer(arena, &replay, finders[i](&scene));
  for (unsigned parts = 2; parts <= MAX_PARTS; parts *= 2)
    offer(arena, &replay, knob_accumulate(&scene, parts));
  if (log->knob_count == first) return;
  arena_sort(arena, log->knobs + first, log->knob_count - first, sizeof *log->knobs, by_merit);
  advise_on_knobs(analysis, &replay, first);
}
