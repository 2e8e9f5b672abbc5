#include "cli/fit/samples.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/sys.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/show/ranks.h"
#include "features/job/model.h"
#include "features/lines/model.h"
#include "features/roles/model.h"

/* The first step makes the optimizer's state, so only the second is like those that follow. */
enum { MIN_STEPS = 2 };
/* A few operators are called only at some sizes, such as a copy that a batch of one can skip. */
static const double min_shared_ops = 0.85, max_weights_change = 0.01;
/* A larger change in what start-up leaves is taken to come from the size. */
static const double max_ground_change = 0.01;

enum { HEAP_NOISE_BYTES = 32 << 10, HEAP_NOISE_SHARE = 1000 };

struct sample *samples_add(struct arena *arena, struct samples *samples, int64_t size, char *path) {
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
  return sample;
}

int64_t samples_noise_bytes(const struct samples *samples) {
  const struct report_space *space = samples->items->space;
  return space->kind == SPACE_HOST ? GREATER(HEAP_NOISE_BYTES, space->peak_bytes / HEAP_NOISE_SHARE)
                                   : 0;
}

struct candidate {
  const struct report_space *space;
  int rank;
  int64_t growth_bytes;
};

/* A device runs out before the host does. What is in use in a pool follows the size exactly, while
 * the pool itself grows in jumps. Anonymous mappings are often reserves that stay untouched, so
 * they come after a heap that grows at all. */
static struct candidate weigh(const struct samples *samples, const struct report_space *space) {
  const struct report_process *large = samples_largest(samples)->process;
  const struct report_space *small = report_find_space(samples->items->process, space->name);
  const struct report_space *outer = space->inside ? report_find_space(large, space->inside) : NULL;
  int64_t growth_bytes = small ? space->peak_bytes - small->peak_bytes : 0;
  bool grows = growth_bytes > GREATER(HEAP_NOISE_BYTES, space->peak_bytes / HEAP_NOISE_SHARE);
  int rank = space->source == SOURCE_MALLOC ? 2 : 1;
  if (grows && space->kind == SPACE_HOST) rank += 2;
  if (growth_bytes > 0 && space->kind == SPACE_POOL && outer && outer->kind == SPACE_HOST) rank = 5;
  if (space->kind == SPACE_DEVICE) rank = 6;
  if (space->kind == SPACE_DEVICE_POOL) rank = 7;
  return (struct candidate){space, space->peak_bytes ? rank : 0, growth_bytes};
}

static bool is_better(struct candidate a, struct candidate b) {
  if (a.rank != b.rank) return a.rank > b.rank;
  bool is_device = report_is_on_device(a.space);
  return is_device ? a.space->peak_bytes > b.space->peak_bytes : a.growth_bytes > b.growth_bytes;
}

static const char *choose_space(const struct samples *samples, const char *pattern) {
  const struct sample *large = samples_largest(samples);
  struct candidate best = {0};
  for (size_t i = 0; i < large->process->space_count; i++) {
    const struct report_space *space = &large->process->spaces[i];
    if (space->kind == SPACE_SAMPLED || (pattern && !choice_matches_space(pattern, space->name)))
      continue;
    struct candidate candidate = weigh(samples, space);
    if (!best.space || is_better(candidate, best)) best = candidate;
  }
  if (!best.space)
    cli_fail("%s has no space%s%s that is counted exactly", large->name, pattern ? " " : "",
             pattern ? pattern : "");
  return best.space->name;
}

bool sample_trains(const struct sample *sample) {
  return sample_phase_peak(sample, PHASE_BACKWARD) > 0;
}

bool sample_has_operators(const struct sample *sample) {
  for (size_t i = 0; i < sample->process->timing_count; i++) {
    struct report_path path = sample->process->timings[i].path;
    if (path.depth && report_kind_at(path, path.depth - 1) == TAG_OPERATOR) return true;
  }
  return false;
}

const char *sample_place(struct arena *arena, const struct sample *sample,
                         const struct report_life *life) {
  const struct report_place *place = life ? report_site_place(sample->process, life->site) : NULL;
  return place && place->file ? report_place_label(arena, place) : NULL;
}

int64_t sample_phase_peak(const struct sample *sample, enum phase phase) {
  for (size_t i = 0; i < sample->space->phase_count; i++)
    if (sample->space->phases[i].phase == phase) return sample->space->phases[i].peak_bytes;
  return 0;
}

/* A program without steps is taken whole. So is one that only calls a model once. */
static bool is_whole(const struct sample *sample) {
  const struct report_process *process = sample->process;
  bool ended_well =
      process->state == STATE_EXITED && (!process->ending || process->ending->exit_code <= 0);
  bool infers_once =
      process->steps == 1 && report_holds_a_model(sample->space) && !sample_trains(sample);
  return ended_well && (!process->steps || infers_once);
}

static void refuse_if_short(struct arena *arena, const struct sample *sample) {
  const struct report_process *process = sample->process;
  const struct report_followed *followed = sample->space->followed;
  int64_t steps = process->steps;
  if (followed && sample_trains(sample))
    steps = (int64_t)LESSER((uint64_t)steps, followed->now.backward_passes);
  if (steps >= MIN_STEPS || is_whole(sample)) return;
  const struct report_ending *ending = process->ending;
  const char *end =
      ending && (ending->exit_code > 0 || ending->signal > 0)
          ? arena_printf(arena, " (it ended with %s)", job_ending_label(arena, ending))
          : "";
  if (process->state == STATE_RUNNING) end = " (it is still running)";
  if (!process->steps)
    cli_fail("%s is too short: it finished no step%s. fit needs a whole run, or %d steps; %s",
             sample->name, end, MIN_STEPS,
             "where memspy does not find them by itself, mark them with memspy_step");
  cli_fail("%s is too short: it finished %lld %sstep%s, and fit needs %d, since the first is %s",
           sample->name, (long long)steps, sample_trains(sample) ? "training " : "", end, MIN_STEPS,
           "unlike the rest");
}

void sample_load(struct arena *arena, struct selection selection, struct sample *sample) {
  char start[8] = "";
  if (sys_read_file(sample->path, start, sizeof start) > 0 && *start == '{')
    cli_fail("%s (%s) is a JSON report, which has no log of calls or of lifetimes; %s",
             sample->name, sample->path, "fit needs the captures of memspy run -o");
  selection.load.paths = &sample->path;
  selection.load.path_count = 1;
  if (selection_load(arena, &selection, &sample->report))
    cli_fail("part of %s (%s) cannot be read", sample->name, sample->path);
  sample->process = process_leading(&sample->report);
}

void sample_add_rss(struct sample *sample, int64_t pid, int64_t peak_rss_bytes) {
  struct report_process *process = sample->process;
  if (process->pid == pid)
    process->peak_rss_bytes = GREATER(process->peak_rss_bytes, peak_rss_bytes);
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

struct called {
  const char *label;
  bool is_layer;
};

static int by_label(const void *a, const void *b) {
  return strcmp(((const struct called *)a)->label, ((const struct called *)b)->label);
}

/* Every op that was called, whether it allocated or not, by label. */
static struct called *called_ops(struct arena *arena, const struct report_process *process) {
  struct called *ops = ARENA_NEW(arena, struct called, process->timing_count + 1);
  for (size_t i = 0; i < process->timing_count; i++) {
    struct report_path path = process->timings[i].path;
    ops[i] = (struct called){report_path_label(arena, path),
                             path.depth && report_kind_at(path, path.depth - 1) == TAG_LAYER};
  }
  arena_sort(arena, ops, process->timing_count, sizeof *ops, by_label);
  return ops;
}

/* Two runs that were ended at different steps may have got to different work. */
static void compare_ops(struct arena *arena, const struct sample *a, const struct sample *b) {
  const struct sample *pair[] = {a, b};
  const struct called *ops[] = {called_ops(arena, a->process), called_ops(arena, b->process)};
  size_t counts[] = {a->process->timing_count, b->process->timing_count}, lone_count = 0;
  const char *example = NULL;
  for (size_t side = 0; side < 2; side++) {
    const struct report_process *other = pair[!side]->process;
    if (other->state != STATE_EXITED && other->steps < pair[side]->process->steps) continue;
    for (const struct called *op = ops[side]; op < ops[side] + counts[side]; op++) {
      if (bsearch(op, ops[!side], counts[!side], sizeof *op, by_label)) continue;
      if (!lone_count++ || op->is_layer)
        example = arena_printf(arena, "only %s calls %s", pair[side]->name, op->label);
      if (op->is_layer) cli_fail("the runs are not the same model: %s", example);
    }
  }
  double shared = 1 - (double)lone_count / (double)GREATER(counts[0] + counts[1], 1);
  if (shared < min_shared_ops)
    cli_fail("the runs are not the same model: they share just %s of their ops, and %s",
             number_percent(shared).text, example);
}

static int64_t most_bytes_of(const struct sample *sample, enum role role) {
  int64_t bytes = 0, mapped = 0;
  for (size_t i = 0; i < sample->course.point_count; i++)
    bytes = GREATER(bytes, sample->course.points[i].role_bytes[role]);
  for (size_t i = 0; i < sample->space->role_count; i++)
    if (sample->space->roles[i].role == role) mapped = sample->space->roles[i].mapped_bytes;
  return bytes + mapped;
}

/* The size may itself be that of the weights, such as a width, if the commands say so. */
static void compare_roles(const struct sample *a, const struct sample *b) {
  static const enum role lasting[] = {ROLE_WEIGHTS, ROLE_OPTIMIZER_STATE};
  if (samples_share_a_command(a, b) && strcmp(a->process->command, b->process->command) != 0)
    return;
  for (size_t i = 0; i < COUNT_OF(lasting); i++) {
    int64_t first = most_bytes_of(a, lasting[i]), second = most_bytes_of(b, lasting[i]);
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

/* The last of the first steps that every run has, or NULL. */
static const struct stretch *last_common_step(const struct samples *samples) {
  const struct stretch *found = NULL;
  for (int64_t step = ROUNDS_OF_FIRST_STEPS; step > 1 && !found; step--) {
    SAMPLES_EACH(samples, sample) {
      if (!(found = course_find(&sample->course, &(struct stretch){step}))) break;
    }
  }
  return found;
}

/* Start-up leaves a little more or less on the heap from run to run, as hash tables grow at random,
 * and a curve would magnify that. */
static void level(struct samples *samples) {
  const struct stretch *step = last_common_step(samples);
  if (!step || samples->items->space->kind != SPACE_HOST) return;
  int64_t shifts[CURVE_MAX_POINTS];
  for (size_t run = 0; run < samples->count; run++) {
    shifts[run] = step->ground_bytes - course_find(&samples->items[run].course, step)->ground_bytes;
    if ((double)llabs(shifts[run]) > max_ground_change * (double)step->ground_bytes) return;
  }
  for (size_t run = 0; run < samples->count; run++) samples->items[run].shift_bytes = shifts[run];
}

void samples_prepare(struct arena *arena, struct samples *samples, const char *pattern) {
  arena_sort(arena, samples->items, samples->count, sizeof *samples->items, by_size);
  const struct sample *largest = samples_largest(samples);
  const char *name = choose_space(samples, pattern);
  samples->is_space_asked = pattern;
  for (struct sample *sample = samples->items; sample <= largest; sample++) {
    if (!(sample->space = report_find_space(sample->process, name)))
      cli_fail("%s is in %s, which %s does not have; choose a space with --space", largest->name,
               name, sample->name);
    refuse_if_short(arena, sample);
    sample->course = course_of(arena, sample->process, sample->space);
    sample->shift_bytes = 0;
  }
  for (const struct sample *sample = samples->items; sample < largest; sample++) {
    compare_ops(arena, sample, largest);
    compare_roles(sample, largest);
  }
  level(samples);
}
