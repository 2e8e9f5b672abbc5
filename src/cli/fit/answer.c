#include "cli/fit/answer.h"

#include <math.h>

#include "base/number.h"
#include "cli/common/cli.h"

/* The share of a predicted peak that is worth another run. */
static const double notable_share = 0.02;
/* A line that misses a run by this share of its peak is no accident. */
static const double bent_share = 0.002;
enum { FURTHER_APART = 8, SCAN_PART = 100 };

static bool is_flat(const struct forecast *forecast) {
  const struct samples *samples = forecast->samples;
  double span = (double)(samples_largest(samples)->size - samples->items->size), slope = 0;
  for (size_t i = 0; i < forecast->moments.count; i++)
    slope = fmax(slope, forecast->curves[i].terms[1]);
  for (size_t phase = 0; phase <= PHASE_COUNT; phase++)
    slope = fmax(slope, forecast->unlogged[phase].terms[1]);
  return slope * span <= (double)samples_noise_bytes(samples) + 0.5;
}

int64_t answer_total(const struct answer *answer, const struct prediction *prediction) {
  const struct check *check = answer_check_of(answer, prediction->size);
  return check ? check->total_bytes : estimate_total(&answer->estimate, prediction);
}

double answer_reach(const struct answer *answer, const struct prediction *prediction) {
  if (answer_check_of(answer, prediction->size)) return 1;
  return (double)prediction->size / (double)answer_largest_run(answer)->size;
}

static bool is_safe(int64_t size, const void *context) {
  const struct answer *answer = context;
  struct prediction prediction = forecast_at(&answer->estimate.forecast, size);
  return answer_total(answer, &prediction) + margin_bytes(&answer->estimate, &prediction) <=
         answer->limit_bytes;
}

/* A size can need more than a larger one, whose blocks malloc no longer keeps. So the sizes below
 * are looked at too, one part in SCAN_PART apart. */
static int64_t largest_safe(const struct answer *answer) {
  int64_t size = forecast_search(is_safe, answer), safe = size;
  while (size > answer_largest_run(answer)->size) {
    size -= 1 + size / SCAN_PART;
    if (!is_safe(size, answer)) safe = -1;
    if (safe < 0 && is_safe(size, answer)) safe = size;
  }
  return not_below_zero(safe);
}

static bool may_fit(int64_t size, const void *context) {
  const struct answer *answer = context;
  struct prediction prediction = forecast_at(&answer->estimate.forecast, size);
  return answer_total(answer, &prediction) - answer->estimate.outside.kept_bytes <=
         answer->limit_bytes;
}

static struct prediction prediction_at(const struct answer *answer, int64_t size) {
  struct prediction prediction = forecast_at(&answer->estimate.forecast, size);
  const struct check *check = answer_check_of(answer, size);
  if (!check) return prediction;
  if (check->phase != prediction.phase) prediction.point = NULL;
  prediction.peak_bytes = check->peak_bytes;
  prediction.phase = check->phase;
  prediction.role = check->role;
  return prediction;
}

static void set_largest(struct answer *answer, const struct question *question, int64_t size) {
  answer->largest = size ? prediction_at(answer, size) : (struct prediction){0};
  for (size_t i = 0; i < answer->prediction_count; i++)
    answer->predictions[i] =
        prediction_at(answer, question->size_count ? question->sizes[i] : GREATER(size, 1));
  const struct check *check = answer_check_of(answer, size);
  /* The margin is the one that rules out the next size. */
  struct prediction next = prediction_at(answer, size + 1);
  answer->margin_bytes = !size ? 0
                         : check
                             ? check->margin_bytes
                             : LESSER(margin_bytes(&answer->estimate, &next),
                                      answer->limit_bytes - answer_total(answer, &answer->largest));
}

static void predict(struct arena *arena, const struct question *question, struct answer *answer,
                    int power) {
  forecast_draw(arena, &answer->estimate.forecast, power);
  bool has_limit = answer->limit_bytes >= 0;
  answer->up_to = has_limit ? forecast_search(may_fit, answer) : 0;
  set_largest(answer, question, has_limit ? largest_safe(answer) : 0);
}

struct prediction answer_farthest(const struct answer *answer) {
  struct prediction far = answer->largest;
  for (size_t i = 0; i < answer->prediction_count; i++)
    if (answer->predictions[i].size > far.size) far = answer->predictions[i];
  return far;
}

/* A higher power magnifies every accident of the runs, so it is used only on evidence: blocks that
 * follow it, and would matter. One block may also have several parts, so the evidence can be a line
 * that misses the runs, but not in a framework, whose libraries' buffers grow in jumps. */
static int needed_power(const struct answer *with_line) {
  const struct forecast *forecast = &with_line->estimate.forecast;
  const struct samples *samples = forecast->samples;
  const struct sample *large = samples_largest(samples);
  struct prediction far = answer_farthest(with_line);
  double ratio = (double)far.size / (double)large->size;
  for (int power = CURVE_MAX_POWER; power > 1; power--)
    if (forecast->faster[power].bytes * (pow(ratio, power) - pow(ratio, power - 1)) >
        notable_share * (double)far.peak_bytes)
      return power;
  double least_miss =
      fmax((double)samples_noise_bytes(samples), bent_share * (double)large->space->peak_bytes);
  return samples->count > 2 && !sample_has_operators(large) &&
                 forecast_worst_miss(forecast) > least_miss
             ? 2
             : 1;
}

static void lack_growth(struct arena *arena, struct answer *answer) {
  const struct sample *small = answer->estimate.forecast.samples->items;
  const struct sample *large = answer_largest_run(answer);
  answer->lack = arena_printf(
      arena,
      "%s never holds clearly more in %s than in %s: check that each run has the size it is named "
      "for, or try sizes that are further apart",
      large->space->name, large->name, small->name);
  answer->wanted_size = large->size * FURTHER_APART;
}

static void lack_runs(struct arena *arena, struct answer *answer, int power) {
  const struct forecast *forecast = &answer->estimate.forecast;
  const struct sample *large = answer_largest_run(answer);
  answer->lack = arena_printf(
      arena,
      "%zu runs are too few for their curve: the blocks of %s grow with the %s of the size, %s",
      forecast->samples->count, forecast->faster[power].example, power == 2 ? "square" : "cube",
      arena_printf(arena, "and %s needs %d runs", curve_name(power), power + 1));
  answer->wanted_size = 2 * large->size - large[-1].size;
}

struct answer answer_find(struct arena *arena, const struct samples *samples,
                          const struct question *question) {
  size_t point_count = samples_largest(samples)->course.point_count;
  struct answer answer = {{forecast_make(arena, samples), outside_of(samples),
                           ARENA_NEW(arena, double, point_count + 1)},
                          .limit_bytes = question->limit_bytes,
                          .prediction_count = GREATER(question->size_count, 1)};
  answer.predictions = ARENA_NEW(arena, struct prediction, answer.prediction_count);
  if (answer.limit_bytes < 0 && !question->size_count)
    answer.limit_bytes = answer.estimate.outside.natural_limit;
  predict(arena, question, &answer, 1);
  if (is_flat(&answer.estimate.forecast)) {
    lack_growth(arena, &answer);
    return answer;
  }
  if (answer.limit_bytes < 0 && !question->size_count)
    cli_fail("the runs had no limit on memory: give --limit or --at");
  int power = question->power ? question->power : needed_power(&answer);
  if (samples->count <= (size_t)power) {
    lack_runs(arena, &answer, power);
  } else if (power > 1) {
    predict(arena, question, &answer, power);
  }
  return answer;
}

/* The largest of the first runs that is below `size` and left its margin free, or 0. */
static int64_t largest_run_below(const struct answer *answer, int64_t size) {
  int64_t found = 0;
  SAMPLES_EACH(answer->estimate.forecast.samples, sample) {
    if (sample->size < size && is_safe(sample->size, answer)) found = sample->size;
  }
  return found;
}

void answer_take_checks(struct answer *answer, const struct question *question,
                        struct confirmation confirmation) {
  answer->confirmation = confirmation;
  const struct check *fits = confirmation.largest, *next = confirmation.next;
  /* A machine that ran short says nothing against the prediction. */
  bool is_refuted = next && next->outcome != OUTCOME_NO_ROOM;
  int64_t size = is_refuted ? largest_run_below(answer, next->size) : answer->largest.size;
  if (fits) size = is_refuted || !next ? fits->size : GREATER(size, fits->size);
  if (confirmation.up_to) answer->up_to = confirmation.up_to;
  for (size_t i = confirmation.count; i--;)
    if (confirmation.checks[i].outcome == OUTCOME_TOO_LARGE)
      answer->up_to = LESSER(answer->up_to, confirmation.checks[i].size - 1);
  answer->up_to = GREATER(answer->up_to, size);
  set_largest(answer, question, size);
}
