/* Compares the peaks of a space's steps. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/lifetimes/analyse_parts.h"
#include "features/lifetimes/model_replay.h"
#include "features/roles/model.h"

enum {
  MIN_STEPS = 3,               /* of two steps, neither is the usual one */
  MIN_EXCESS_PART = 4,         /* an outlier needs a quarter more than the usual step, */
  MIN_EXCESS_BYTES = 16 << 20, /* and enough to matter to any machine */
  COST_OF_CAPPING = 13,        /* as a knob: it changes the data, but slows nothing */
};

static int by_level(const void *a, const void *b) {
  return COMPARE(((const struct step_sample *)a)->high_bytes,
                 ((const struct step_sample *)b)->high_bytes);
}

static struct report_shape *inputs_of(struct arena *arena, const struct step_sample *sample,
                                      size_t *count) {
  struct report_shape *shapes = NULL;
  for (size_t i = 0; i < STEP_INPUTS; i++) {
    struct report_shape shape = report_shape_of(arena, &sample->inputs[i]);
    if (shape.rank) *ARENA_APPEND(arena, shapes, *count) = shape;
  }
  return shapes;
}

static bool stands_out(int64_t bytes, int64_t usual_bytes) {
  return bytes - usual_bytes > GREATER(usual_bytes / MIN_EXCESS_PART, MIN_EXCESS_BYTES);
}

static const char *inputs_sentence(struct arena *arena, const struct report_step_peaks *peaks) {
  if (!peaks->usual_input || !peaks->highest_input) return NULL;
  const char *its = report_shapes_label(arena, peaks->highest_input, peaks->highest_input_count);
  const char *theirs = report_shapes_label(arena, peaks->usual_input, peaks->usual_input_count);
  if (strcmp(its, theirs) == 0) return NULL;
  return arena_printf(arena, "Its input was %s, and the usual one %s.", its, theirs);
}

/* Without the outliers, the peak would be that of the highest other step, or of another phase. */
static int64_t floor_bytes(const struct report_space *space, const struct step_sample *sorted,
                           size_t count) {
  int64_t bytes = life_floor_outside_steps(space);
  for (size_t i = 0; i < count; i++)
    if (!stands_out(sorted[i].high_bytes, space->step_peaks->usual_bytes))
      bytes = GREATER(bytes, sorted[i].high_bytes);
  return bytes;
}

static void advise(const struct analysis *analysis, const struct report_space *space,
                   int64_t floor) {
  struct arena *arena = analysis->arena;
  const struct report_step_peaks *peaks = space->step_peaks;
  const char *inputs = inputs_sentence(arena, peaks);
  struct report_life_log *log = space->life_log;
  /* A first step often does more, as a prompt does, or compiling. */
  if (peaks->highest_step == 1 &&
      !(inputs && space->followed && space->followed->now.has_optimizer))
    return;
  bool was_cut = peaks->highest_step > analysis->process->steps &&
                 (space->failures || analysis->process->state != STATE_EXITED);
  bool is_heap = space->source == SOURCE_MALLOC;
  const char *finding =
      arena_printf(arena, "Step %s needs %s%s more%s%s than the usual step's %s.%s%s",
                   number_count(peaks->highest_step).text, was_cut ? "at least " : "",
                   number_bytes(peaks->highest_bytes - peaks->usual_bytes).text,
                   is_heap ? "" : " of ", is_heap ? "" : space->name,
                   number_bytes(peaks->usual_bytes).text, inputs ? " " : "", inputs ? inputs : "");
  const char *remedy =
      inputs ? "Cap or split such inputs." : "Find what it does that others do not.";
  report_advise_saving(arena, analysis->process, "outlier_step",
                       not_below_zero(space->peak_bytes - floor), "%s %s", finding, remedy);
  *ARENA_APPEND(arena, log->knobs, log->knob_count) = (struct life_knob){
      "outlier_step", finding, remedy, COST_OF_CAPPING, .round_limit_bytes = floor};
}

void lifetimes_compare_steps(const struct analysis *analysis, struct report_space *space) {
  struct arena *arena = analysis->arena;
  const struct capture_step_peaks *record = space->life_log->steps;
  if (!record || !record->count) return;
  size_t count = LESSER(record->count, STEP_SAMPLES);
  struct step_sample *sorted = ARENA_NEW(arena, struct step_sample, count);
  for (size_t i = 0; i < count; i++) sorted[i] = record->samples[i];
  arena_sort(arena, sorted, count, sizeof *sorted, by_level);

  /* What follows the last step is a step itself only if the model was called, or it was cut off. */
  bool is_open =
      record->open.inputs->rank || space->failures || analysis->process->state != STATE_EXITED;
  is_open &= record->open.high_bytes > record->highest.high_bytes;
  const struct step_sample *highest = is_open ? &record->open : &record->highest;
  const struct step_sample *usual = &sorted[(count - 1) / 2];
  struct report_step_peaks *peaks = ARENA_NEW(arena, struct report_step_peaks, 1);
  peaks->usual_bytes =
      LESSER((usual->high_bytes + sorted[count / 2].high_bytes) / 2, space->peak_bytes);
  peaks->highest_bytes = LESSER(highest->high_bytes, space->peak_bytes);
  /* A few small blocks may have come on top of the highest level that was seen. */
  if (space->peak_bytes - peaks->highest_bytes < LIFE_MIN_BYTES)
    peaks->highest_bytes = space->peak_bytes;
  peaks->highest_step = (int64_t)LESSER(highest->step, INT64_MAX);
  peaks->usual_input = inputs_of(arena, usual, &peaks->usual_input_count);
  peaks->highest_input = inputs_of(arena, highest, &peaks->highest_input_count);
  space->step_peaks = peaks;

  /* A level that has crept up from step to step is growth, which is judged elsewhere. */
  int64_t before = is_open ? record->last_bytes : record->before_highest_bytes;
  bool has_jumped = stands_out(peaks->highest_bytes, before) || inputs_sentence(arena, peaks);
  const struct report_space *model = report_model_space(analysis->process);
  int64_t floor = floor_bytes(space, sorted, count);
  if (count + is_open >= MIN_STEPS && has_jumped && (!model || model == space) &&
      stands_out(not_below_zero(peaks->highest_bytes - analysis->process->late_bytes),
                 peaks->usual_bytes) &&
      !stands_out(space->peak_bytes, peaks->highest_bytes) && floor < peaks->highest_bytes)
    advise(analysis, space, floor);
}
