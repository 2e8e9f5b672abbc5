#include "cli/fit/samples.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/show/ranks.h"
#include "features/job/model.h"
#include "features/roles/model.h"

/* The first step makes the optimizer's state, so only the second is like those that follow. */
enum { MIN_STEPS = 2 };
/* A few operators are called only at some sizes, such as a copy that a batch of one can skip. */
static const double min_shared_ops = 0.85, max_weights_change = 0.01;
/* A larger change in what start-up leaves is taken to come from the size. */
static const double max_ground_change = 0.01;

void samples_add(struct arena *arena, struct samples *samples, int64_t size, char *path) {
  SAMPLES_EACH(samples, other) {
    if (other->size == size)
      cli_fail("the size %s was given twice; fit needs runs at different sizes",
               number_count(size).text);
  }
  if (samples->count == CURVE_MAX_POINTS) cli_fail("fit takes at most %d runs", CURVE_MAX_POINTS);
  struct sample *sample = &samples->items[samples->count++];
  sample->size = size;
  sample->path = path;
  sample->name = arena_printf(arena, "the run at %s", number_count(size).text);
}

/* A device runs out before the host does, and its tensors are what follows the size exactly. */
static int preference(const struct report_space *space) {
  if (!space->peak_bytes) return 0;
  if (space->kind == SPACE_DEVICE_POOL) return 4;
  if (space->kind == SPACE_DEVICE) return 3;
  return space->source == SOURCE_MALLOC ? 2 : 1;
}

static const struct report_space *choose_space(const struct report_process *process,
                                               const char *pattern) {
  const struct report_space *best = NULL;
  for (const struct report_space *space = process->spaces;
       space < process->spaces + process->space_count; space++) {
    if (space->kind == SPACE_SAMPLED || (pattern && !choice_matches_space(pattern, space->name)))
      continue;
    int order = best ? COMPARE(preference(space), preference(best)) : 1;
    if (order > 0 || (!order && space->peak_bytes > best->peak_bytes)) best = space;
  }
  return best;
}

uint32_t sample_training_steps(const struct sample *sample) {
  const struct report_calls *calls = &sample->calls;
  uint32_t count = 0, next = 0;
  for (const struct report_call *call = calls->items; call < calls->items + calls->count; call++) {
    if (call->phase != PHASE_BACKWARD || call->step < next) continue;
    count++;
    next = call->step + 1;
  }
  return count;
}

bool sample_has_operators(const struct sample *sample) {
  for (size_t i = 0; i < sample->calls.count; i++) {
    struct report_path path = sample->calls.items[i].path;
    if (path.depth && report_kind_at(path, path.depth - 1) == TAG_OPERATOR) return true;
  }
  return false;
}

int64_t sample_phase_peak(const struct sample *sample, enum phase phase) {
  for (size_t i = 0; i < sample->space->phase_count; i++)
    if (sample->space->phases[i].phase == phase) return sample->space->phases[i].peak_bytes;
  return 0;
}

/* One call of a model is enough where it is all that the program does. */
static bool infers_once(const struct sample *sample) {
  const struct report_process *process = sample->process;
  return process->steps == 1 && process->state == STATE_EXITED &&
         (!process->ending || process->ending->exit_code == 0) && sample_has_operators(sample) &&
         sample_phase_peak(sample, PHASE_FORWARD) && !sample_phase_peak(sample, PHASE_BACKWARD);
}

static void refuse_if_short(struct arena *arena, const struct sample *sample) {
  const struct report_process *process = sample->process;
  const struct report_calls *calls = &sample->calls;
  uint32_t steps = sample_trains(sample) ? sample_training_steps(sample) : calls->step_count;
  if (steps >= MIN_STEPS || infers_once(sample)) return;
  const struct report_ending *ending = process->ending;
  const char *end =
      ending && (ending->exit_code > 0 || ending->signal > 0)
          ? arena_printf(arena, " (it ended with %s)", job_ending_label(arena, ending))
          : "";
  if (process->state == STATE_RUNNING) end = " (it is still running)";
  if (!process->steps)
    cli_fail("%s is too short: it finished no step%s, and fit needs %d. %s", sample->name, end,
             MIN_STEPS, "Where memspy does not find them by itself, mark them with memspy_step");
  if (calls->was_cut)
    cli_fail("%s makes too many calls for %d steps to be logged; %s", sample->name, MIN_STEPS,
             "try smaller sizes, or less work before the first steps");
  if (!process->call_log)
    cli_fail("%s (%s) has no log of calls: fit needs the captures of memspy run -o, %s",
             sample->name, sample->path, "not a JSON report or an older memspy's captures");
  cli_fail("%s is too short: it finished %u %sstep%s, and fit needs %d, since the first is %s",
           sample->name, steps, sample_trains(sample) ? "training " : "", end, MIN_STEPS,
           "unlike the rest");
}

void sample_load(struct arena *arena, struct selection selection, struct sample *sample) {
  selection.load.paths = &sample->path;
  selection.load.path_count = 1;
  if (selection_load(arena, &selection, &sample->report))
    cli_fail("part of %s (%s) cannot be read", sample->name, sample->path);
  sample->process = process_leading(&sample->report);
  sample->space = choose_space(sample->process, selection.space);
  if (!sample->space)
    cli_fail("%s has no space%s%s that is counted exactly", sample->name,
             selection.space ? " " : "", selection.space ? selection.space : "");
  sample->calls = report_calls_of(arena, sample->process, sample->space);
  refuse_if_short(arena, sample);
}

bool samples_share_a_command(const struct sample *a, const struct sample *b) {
  const char *first = a->process->command, *second = b->process->command;
  while (*first && *second) {
    if (isdigit((unsigned char)*first) && isdigit((unsigned char)*second)) {
      char *first_end, *second_end;
      int64_t one = strtoll(first, &first_end, 10), other = strtoll(second, &second_end, 10);
      if (one != other && (one != a->size || other != b->size)) return false;
      first = first_end;
      second = second_end;
    } else if (*first++ != *second++) {
      return false;
    }
  }
  return *first == *second;
}

static int by_label(const void *a, const void *b) {
  return strcmp(((const struct report_call *)a)->label, ((const struct report_call *)b)->label);
}

/* One call of each op, by label. Start-up may follow the data, and is left out. */
static struct report_calls distinct_ops(struct arena *arena, const struct sample *sample,
                                        uint32_t step_count) {
  struct report_calls ops = {ARENA_NEW(arena, struct report_call, sample->calls.count)};
  size_t count = 0;
  for (size_t i = 0; i < sample->calls.count; i++) {
    const struct report_call *call = &sample->calls.items[i];
    bool is_steady = step_count > 1 ? call->step : call->phase != PHASE_STARTUP;
    if (call->path.depth && is_steady && call->step < step_count) ops.items[count++] = *call;
  }
  arena_sort(arena, ops.items, count, sizeof *ops.items, by_label);
  for (size_t i = 0; i < count; i++)
    if (!ops.count || by_label(&ops.items[i], &ops.items[ops.count - 1]))
      ops.items[ops.count++] = ops.items[i];
  return ops;
}

static void compare_ops(struct arena *arena, const struct sample *a, const struct sample *b,
                        uint32_t step_count) {
  const struct sample *pair[] = {a, b};
  struct report_calls ops[] = {distinct_ops(arena, a, step_count),
                               distinct_ops(arena, b, step_count)};
  size_t lone_count = 0;
  const char *example = NULL;
  for (size_t side = 0; side < 2; side++)
    for (size_t i = 0; i < ops[side].count; i++) {
      const struct report_call *call = &ops[side].items[i];
      if (bsearch(call, ops[!side].items, ops[!side].count, sizeof *call, by_label)) continue;
      bool is_layer = report_kind_at(call->path, call->path.depth - 1) == TAG_LAYER;
      if (!lone_count++ || is_layer)
        example = arena_printf(arena, "only %s calls %s", pair[side]->name, call->label);
      if (is_layer) cli_fail("the runs are not the same model: %s", example);
    }
  double shared = 1 - (double)lone_count / (double)GREATER(ops[0].count + ops[1].count, 1);
  if (shared < min_shared_ops)
    cli_fail("the runs are not the same model: they share just %s of their ops, and %s",
             number_percent(shared).text, example);
}

/* In the last common step, by when the late labels have come. */
static int64_t bytes_of(const struct sample *sample, enum role role, uint32_t step_count) {
  int64_t bytes = 0, mapped = 0;
  for (size_t i = 0; i < sample->calls.count && sample->calls.items[i].step < step_count; i++)
    bytes = sample->calls.items[i].role_bytes[role];
  for (size_t i = 0; i < sample->space->role_count; i++)
    if (sample->space->roles[i].role == role) mapped = sample->space->roles[i].mapped_bytes;
  return bytes + mapped;
}

/* The size may itself be that of the weights, such as a width, if the commands say so. */
static void compare_roles(const struct sample *a, const struct sample *b, uint32_t step_count) {
  static const enum role lasting[] = {ROLE_WEIGHTS, ROLE_OPTIMIZER_STATE};
  if (samples_share_a_command(a, b) && strcmp(a->process->command, b->process->command) != 0)
    return;
  for (size_t i = 0; i < COUNT_OF(lasting); i++) {
    int64_t first = bytes_of(a, lasting[i], step_count),
            second = bytes_of(b, lasting[i], step_count);
    if (first && second &&
        (double)llabs(first - second) > max_weights_change * (double)GREATER(first, second))
      cli_fail("the runs are not the same model: %s has %s of %s, and %s has %s", a->name,
               number_bytes(first).text, report_role_label(lasting[i]), b->name,
               number_bytes(second).text);
  }
}

static int by_size(const void *a, const void *b) {
  return COMPARE(((const struct sample *)a)->size, ((const struct sample *)b)->size);
}

void samples_compare(struct arena *arena, struct samples *samples) {
  arena_sort(arena, samples->items, samples->count, sizeof *samples->items, by_size);
  samples->step_count = UINT32_MAX;
  SAMPLES_EACH(samples, sample) {
    samples->step_count = LESSER(samples->step_count, sample->calls.step_count);
  }
  const struct sample *largest = samples_largest(samples);
  for (const struct sample *sample = samples->items; sample < largest; sample++) {
    if (strcmp(sample->space->name, largest->space->name) != 0)
      cli_fail("%s is in %s, but %s is in %s; choose one with --space", sample->name,
               sample->space->name, largest->name, largest->space->name);
    compare_ops(arena, sample, largest, samples->step_count);
    compare_roles(sample, largest, samples->step_count);
  }
}

/* At the step's start; for the first step, as its forward pass begins. 0 if there is no such call.
 */
static int64_t ground_bytes(const struct sample *sample, uint32_t step) {
  for (size_t i = 1; i < sample->calls.count; i++) {
    const struct report_call *call = &sample->calls.items[i];
    if (step ? call->step != step : call->phase != PHASE_FORWARD) continue;
    int64_t bytes = call->level_bytes;
    for (size_t role = 0; role < ROLE_COUNT; role++) bytes -= call->role_bytes[role];
    return bytes;
  }
  return 0;
}

void samples_level(struct arena *arena, struct samples *samples) {
  const struct sample *largest = samples_largest(samples);
  struct sample *end = samples->items + samples->count;
  bool is_noise = largest->space->kind == SPACE_HOST;
  for (struct sample *sample = samples->items; sample < end; sample++) {
    sample->ground_bytes = ARENA_NEW(arena, int64_t, samples->step_count);
    for (uint32_t step = 0; step < samples->step_count; step++)
      sample->ground_bytes[step] = ground_bytes(sample, step);
  }
  int64_t ground = *largest->ground_bytes;
  SAMPLES_EACH(samples, sample) {
    is_noise &= (double)llabs(ground - *sample->ground_bytes) <= max_ground_change * (double)ground;
  }
  for (struct sample *sample = samples->items; is_noise && sample < end; sample++)
    sample->shift_bytes = ground - *sample->ground_bytes;
}
