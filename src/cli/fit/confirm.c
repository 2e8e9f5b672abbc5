/* The first run is at the size that is safe by prediction. Each later one aims at the limit along a
 * line of what was really needed against the predicted peak, or else halves what is left. */
#include "cli/fit/confirm.h"

#include <math.h>

#include "base/number.h"
#include "cli/common/cli.h"
#include "cli/fit/trial/room.h"
#include "features/cuda/model.h"
#include "features/job/model.h"
#include "features/roles/model.h"

/* Large runs are slow, so the search stops within one part in CLOSE_PART of the edge. */
enum { MAX_CHECKS = 8, CLOSE_PART = 25, MAX_LEAP = 4 };
/* A run goes on a little past the limit, so that it tells by how much it missed. */
enum { CAP_PART = 8 };
/* No context takes this much of a device, so other programs must be using it. */
static const int64_t max_context_bytes = 2048 * MIB;

struct search {
  struct arena *arena;
  const struct confirm_request *request;
  const struct estimate *estimate;
  const struct sample *large;
  struct trial trial;
  int64_t target_bytes; /* the limit, or less if this machine has less */
  /* The limit is the device's own, so a cache gives up what is idle before anything fails. */
  bool fills_device;
  struct check base; /* the largest of the first runs */
  struct confirmation found;
};

static bool is_on_host(const struct outside *outside) {
  return outside->whole == WHOLE_RSS || outside->whole == WHOLE_JOB;
}

/* Sets the target, and says why it is below the limit if it is. */
static const char *find_room(struct search *search) {
  const struct outside *outside = &search->estimate->outside;
  int64_t limit = search->request->limit_bytes, room_bytes = outside->natural_limit;
  static struct room room;
  room_open(&room);
  int64_t on_host = room_left(&room);
  if (outside->whole != WHOLE_DEVICE) room_bytes = on_host;
  search->target_bytes = 0;
  if (on_host < 0) return "this machine has no memory to spare";
  if (room_bytes < 0) return "the device's size is not known";
  if (outside->foreign_bytes > max_context_bytes) return "other programs are using the device";
  search->target_bytes = LESSER(limit, room_bytes);
  search->fills_device = outside->whole == WHOLE_DEVICE && limit >= room_bytes;
  if (room_bytes >= limit) return NULL;
  return arena_printf(search->arena, "this %s has room for only %s",
                      outside->whole == WHOLE_DEVICE ? "device" : "machine",
                      number_bytes(room_bytes).text);
}

static int64_t failures_of(const struct report_process *process) {
  int64_t count = 0;
  for (size_t i = 0; i < process->space_count; i++) {
    const struct report_space *space = &process->spaces[i];
    count +=
        space->failures - (space->device ? not_below_zero(space->device->survived_refusals) : 0);
  }
  return count;
}

/* Any process of the job may be the one that ran out. */
static bool ran_out(const struct report *report) {
  for (size_t i = 0; i < report->process_count; i++)
    if (failures_of(&report->processes[i]) > 0 || job_was_oom_killed(report->processes[i].ending))
      return true;
  return false;
}

/* A larger size needs no less. Where it peaked lower, runs differ by at least that much, as they do
 * when a free races with the next step's work. */
static int64_t largest_dip(const struct search *search, const struct check *check) {
  const struct confirmation *found = &search->found;
  int64_t dip = 0, high = search->base.size <= check->size ? search->base.peak_bytes : 0;
  for (const struct check *at = found->checks; at < found->checks + found->count; at++) {
    if (at->size > check->size || at->peak_bytes < 0) continue;
    dip = GREATER(dip, high - at->peak_bytes);
    high = GREATER(high, at->peak_bytes);
  }
  return GREATER(dip, high - check->peak_bytes);
}

static void measure(const struct search *search, const struct sample *run,
                    const struct report_space *space, struct check *check) {
  const struct outside *before = &search->estimate->outside;
  struct outside outside = outside_of_run(&run->report, run->process, space,
                                          search->estimate->forecast.samples->is_space_asked);
  check->peak_bytes = space->peak_bytes;
  check->phase =
      space->peak_in && report_holds_a_model(space) ? space->peak_in->phase : PHASE_COUNT;
  check->role = forecast_gainer(search->estimate->forecast.samples->items->space, space);
  check->total_bytes = space->peak_bytes + outside.bytes;
  int64_t kept_bytes = not_below_zero(outside.bytes - (before->bytes - before->kept_bytes));
  /* Only malloc's holes are a matter of chance. */
  check->margin_bytes = margin_of_run(outside.whole, check->total_bytes,
                                      space->source == SOURCE_MALLOC ? kept_bytes : 0);
  if (space->source == SOURCE_MALLOC)
    check->margin_bytes = GREATER(check->margin_bytes, largest_dip(search, check));
  /* Steps that were not run may fill what this size has reserved, as a long context does. */
  if (check->was_ended && is_on_host(&outside))
    check->margin_bytes += not_below_zero(space->untouched_bytes -
                                          not_below_zero(search->large->space->untouched_bytes));
  int64_t spare_bytes = search->request->limit_bytes - check->total_bytes;
  check->outcome = spare_bytes >= check->margin_bytes ? OUTCOME_FITS
                   : spare_bytes >= 0                 ? OUTCOME_TIGHT
                                                      : OUTCOME_TOO_LARGE;
}

static struct check run_check(struct search *search, int64_t size) {
  struct arena *arena = search->arena;
  struct trial_result result = trial_run(arena, &search->trial, size);
  struct check check = {size, .was_ended = result.end == TRIAL_ENDED,
                        .peak_bytes = REPORT_UNMEASURED, .total_bytes = REPORT_UNMEASURED,
                        .margin_bytes = REPORT_UNMEASURED};
  if (result.end == TRIAL_OVER_CAP || result.end == TRIAL_OUT_OF_ROOM) {
    bool is_over = is_on_host(&search->estimate->outside) &&
                   result.peak_rss_bytes > search->request->limit_bytes;
    check.outcome = is_over ? OUTCOME_TOO_LARGE : OUTCOME_NO_ROOM;
    return check;
  }
  /* A run that failed early may have none of the chosen space. */
  const char *fault = trial_fault(arena, &result);
  struct selection selection =
      fault ? (struct selection)SELECTION_OF_ALL : search->request->selection;
  selection.space = NULL;
  struct sample run = {size, result.captures,
                       arena_printf(arena, "the run at %s", number_count(size).text)};
  sample_load(arena, selection, &run);
  sample_add_rss(&run, result.pid, result.peak_rss_bytes);
  check.steps = run.process->steps;
  const struct report_space *space = report_find_space(run.process, search->large->space->name);
  /* A program may catch the failure, and skip the batch. */
  if (ran_out(&run.report) && (fault || !ran_out(&search->large->report))) {
    check.outcome = OUTCOME_TOO_LARGE;
  } else if (fault || !space || (search->large->process->steps && !check.steps)) {
    check.outcome = OUTCOME_FAILED;
    check.fault = fault ? fault : "ended without doing its work";
  } else {
    measure(search, &run, space, &check);
  }
  return check;
}

static int by_size(const void *a, const void *b) {
  return COMPARE(((const struct check *)a)->size, ((const struct check *)b)->size);
}

static void add_check(struct search *search, struct check check) {
  struct confirmation *found = &search->found;
  *ARENA_APPEND(search->arena, found->checks, found->count) = check;
  arena_sort(search->arena, found->checks, found->count, sizeof check, by_size);
  found->largest = found->next = NULL;
  for (const struct check *at = found->checks; at < found->checks + found->count && !found->next;
       at++)
    *(at->outcome == OUTCOME_FITS ? &found->largest : &found->next) = at;
}

/* What a run counts for against the target. */
static double load_of(const struct search *search, const struct check *check) {
  const struct outside *outside = &search->estimate->outside;
  if (search->fills_device)
    return (double)(check->peak_bytes + outside->bytes - outside->kept_bytes);
  return (double)(check->total_bytes + check->margin_bytes);
}

/* The size at which the line through the loads of two runs reaches `load`. 0 if it does not rise.
 */
static int64_t size_on_line(const struct search *search, const int64_t sizes[2],
                            const double loads[2], double load) {
  const struct forecast *forecast = &search->estimate->forecast;
  double first = (double)forecast_at(forecast, sizes[0]).peak_bytes;
  double rise = (double)forecast_at(forecast, sizes[1]).peak_bytes - first;
  double slope = rise ? (loads[1] - loads[0]) / rise : 0;
  if (slope <= 0) return 0;
  return forecast_largest(forecast,
                          llround(fmin(fmax(first + (load - loads[0]) / slope, 0), 0x1p60)));
}

/* It aims a little below the target, so that the run most likely fits. */
static int64_t aim(const struct search *search, const struct check *a, const struct check *b) {
  double loads[] = {load_of(search, a), load_of(search, b)}, target = (double)search->target_bytes;
  return size_on_line(search, (int64_t[]){a->size, b->size}, loads,
                      target - fabs(target - loads[0]) / (2 * CLOSE_PART));
}

static int64_t find_up_to(const struct search *search) {
  const struct check *base = &search->base, *fits = search->found.largest;
  if (!fits || search->fills_device) return 0;
  return size_on_line(search, (int64_t[]){base->size, fits->size},
                      (double[]){(double)base->total_bytes, (double)fits->total_bytes},
                      (double)search->request->limit_bytes);
}

/* 0 if the edge is found. */
static int64_t next_size(const struct search *search) {
  const struct check *fits = search->found.largest, *next = search->found.next;
  const struct check *base = &search->base;
  if (!fits && !next) return 0;
  int64_t low = fits                                                       ? fits->size
                : next->size > base->size && base->outcome == OUTCOME_FITS ? base->size
                                                                           : 0;
  int64_t close = low + low / CLOSE_PART;
  if (!next) {
    /* A line says nothing while chance still hides the growth. */
    bool is_hidden = fits->peak_bytes - base->peak_bytes <= fits->margin_bytes ||
                     load_of(search, fits) <= load_of(search, base);
    int64_t size = LESSER(MAX_LEAP * low, FORECAST_MAX_SIZE);
    if (!is_hidden) size = LESSER(size, aim(search, base, fits));
    return size > close ? size : 0;
  }
  /* Something else may be taking the memory, so the machine is not pressed again. */
  if (next->outcome == OUTCOME_NO_ROOM || next->size <= close + 1) return 0;
  /* A size that failed tells only that the edge is below it, and perhaps far below. */
  int64_t size = next->size > 16 * low && low && search->found.count > 1
                     ? llround(sqrt((double)low * (double)next->size))
                     : (low + next->size) / 2;
  if (next->total_bytes < 0) return GREATER(size, low + 1);
  size = LESSER(aim(search, fits ? fits : base, next), next->size - 1 - next->size / CLOSE_PART);
  return fits && size <= close ? 0 : GREATER(size, low + 1);
}

/* A step that stood out in the first runs must be reached again. */
static int64_t steps_to_confirm(const struct samples *samples, int64_t steps) {
  SAMPLES_EACH(samples, sample) {
    const struct report_step_peaks *peaks = sample->space->step_peaks;
    if (peaks && life_is_clearly_above(peaks->highest_bytes, peaks->usual_bytes))
      steps = GREATER(steps, peaks->highest_step);
  }
  return steps;
}

struct confirmation confirm(struct arena *arena, const struct confirm_request *request) {
  const struct estimate *estimate = request->estimate;
  const struct samples *samples = estimate->forecast.samples;
  struct search search = {arena, request, estimate, samples_largest(samples), request->trial};
  search.found.obstacle = find_room(&search);
  int64_t size = request->safe_size;
  struct prediction safe = forecast_at(&estimate->forecast, size);
  if (estimate_total(estimate, &safe) > search.target_bytes) return search.found;

  search.base.size = search.large->size;
  measure(&search, search.large, search.large->space, &search.base);
  search.trial.steps = steps_to_confirm(samples, search.trial.steps);
  search.trial.is_guarded = search.trial.waits_for_rss = true;
  if (is_on_host(&estimate->outside))
    search.trial.rss_cap_bytes = request->limit_bytes + request->limit_bytes / CAP_PART;
  cli_say("confirming size %s by running it; --no-confirm skips this", number_count(size).text);
  for (; size && search.found.count < MAX_CHECKS; size = next_size(&search))
    add_check(&search, run_check(&search, size));
  const struct check *first = search.found.checks, *last = search.found.largest;
  search.found.is_flat = last && !search.found.next && last->size / MAX_LEAP > first->size &&
                         last->total_bytes - first->total_bytes <= last->margin_bytes;
  search.found.up_to = search.found.is_flat ? last->size : find_up_to(&search);
  return search.found;
}
