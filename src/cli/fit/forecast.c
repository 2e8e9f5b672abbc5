#include "cli/fit/forecast.h"

#include <math.h>

#include "features/roles/model.h"

/* A line through peaks names the peak only if it is higher than the moments by one part in this. */
enum { UNLOGGED_SHARE = 100 };
/* A math library's buffers grow in uneven jumps, of up to this much. */
enum { MAX_KINK_BYTES = 1 << 20 };
/* A device's cache rounds blocks up, which moves a level by up to one part in this many. */
enum { ROUNDING_SHARE = 50 };
/* Far beyond any memory, and still an exact integer. */
static const double max_bytes = 0x1p60;

/* A figure for each run, or NAN. A size of 1 often takes a path of its own, such as a view where
 * others need a copy. It is left out if the other runs are enough. */
static struct points points_of(const struct samples *samples, const double *bytes, int power) {
  size_t known = 0;
  for (size_t run = 0; run < samples->count; run++) known += !isnan(bytes[run]);
  struct points points = {0};
  for (size_t run = 0; run < samples->count; run++) {
    if (isnan(bytes[run]) || (samples->items[run].size == 1 && known > (size_t)power + 1)) continue;
    points.sizes[points.count] = (double)samples->items[run].size;
    points.bytes[points.count++] = bytes[run];
  }
  return points;
}

static struct curve fit(const struct samples *samples, const double *bytes, int power) {
  struct points points = points_of(samples, bytes, power);
  return curve_through(&points, LESSER(power, (int)points.count - 1));
}

/* Returns how many runs have the moment. */
static size_t levels_of(const struct samples *samples, const struct moment *moment, double *bytes) {
  size_t count = 0;
  for (size_t run = 0; run < samples->count; run++) {
    const struct point *point = moment->points[run];
    bytes[run] = point ? (double)(point->level_bytes + samples->items[run].shift_bytes) : NAN;
    count += point != NULL;
  }
  return count;
}

static double miss_bytes(const struct samples *samples, const struct curve *curve,
                         const double *bytes) {
  struct points points = points_of(samples, bytes, 1);
  double worst = 0;
  for (size_t i = 0; i < points.count; i++)
    worst = fmax(worst, fabs(curve_at(curve, points.sizes[i]) - points.bytes[i]));
  return worst;
}

/* At 8 times the largest size, a quadratic through three levels magnifies a kink 250 times. So the
 * higher terms come from the blocks that are known to follow them, and the rest gets a line. Only
 * where that misses the runs is the whole curve drawn through the levels. */
static struct curve fit_moment(const struct forecast *forecast, const struct moment *moment,
                               const double *levels, size_t level_count) {
  const struct samples *samples = forecast->samples;
  const struct sample *large = samples_largest(samples);
  struct curve high = {0};
  bool has_blocks = false;
  for (int k = 2; k <= forecast->power; k++) {
    const double *bytes = forecast->faster[k].at_points;
    if (bytes) high.terms[k] = bytes[moment->at] / pow((double)large->size, k);
    has_blocks |= bytes != NULL;
  }
  double rest[CURVE_MAX_POINTS] = {0};
  for (size_t run = 0; run < samples->count; run++)
    rest[run] = levels[run] - curve_at(&high, (double)samples->items[run].size);
  struct curve curve = fit(samples, rest, 1);
  for (int k = 2; k <= forecast->power; k++) curve.terms[k] = high.terms[k];
  if (moment->is_loose || forecast->power == 1 || level_count <= (size_t)forecast->power)
    return curve;
  bool has_kinks = large->space->kind == SPACE_HOST && report_holds_a_model(large->space);
  double allowed = has_kinks ? MAX_KINK_BYTES : (double)samples_noise_bytes(samples);
  if (large->space->kind == SPACE_DEVICE_POOL)
    allowed = levels[samples->count - 1] / ROUNDING_SHARE;
  return has_blocks && miss_bytes(samples, &curve, levels) <= allowed
             ? curve
             : fit(samples, levels, forecast->power);
}

/* A block that only the largest run's log has, since it was too small in the others, comes on top
 * of the moment before. */
static struct curve fit_lone_moment(const struct forecast *forecast, size_t index) {
  const struct samples *samples = forecast->samples;
  const struct sample *large = samples_largest(samples);
  const struct moment *moment = &forecast->moments.items[index];
  const struct point *point = &large->course.points[moment->at];
  if (!index || moment->is_loose || moment[-1].at + 1 != moment->at || !point->life)
    return (struct curve){0};
  struct curve curve = forecast->curves[index - 1];
  int64_t rise = LESSER(point->level_bytes - point[-1].level_bytes, point->life->bytes);
  bool was_too_small =
      (double)point->life->bytes * (double)large[-1].size < LIFE_MIN_BYTES * (double)large->size;
  if (rise < 0 || !was_too_small || curve_at(&curve, (double)large->size) <= 0)
    return (struct curve){0};
  curve.terms[1] += (double)rise / (double)large->size;
  return curve;
}

int64_t forecast_highest_logged(const struct forecast *forecast, enum phase phase) {
  const struct sample *large = samples_largest(forecast->samples);
  int64_t bytes = 0;
  for (size_t i = 0; i < forecast->moments.count; i++) {
    const struct point *point = &large->course.points[forecast->moments.items[i].at];
    if ((phase == PHASE_COUNT || point->phase == phase) &&
        curve_at(&forecast->curves[i], (double)large->size) > 0)
      bytes = GREATER(bytes, point->level_bytes);
  }
  return bytes;
}

static int64_t peak_in(const struct sample *sample, enum phase phase) {
  return phase < PHASE_COUNT ? sample_phase_peak(sample, phase) : sample->space->peak_bytes;
}

/* The last token of a generation, or an evaluation, may be hidden by a higher phase at small sizes.
 * A peak is the highest of many rising lines, so beyond the runs a line through it is never too
 * high. */
static struct curve fit_unlogged(const struct forecast *forecast, enum phase phase) {
  const struct samples *samples = forecast->samples;
  int64_t excess =
      peak_in(samples_largest(samples), phase) - forecast_highest_logged(forecast, phase);
  if (phase == PHASE_STARTUP || excess <= samples_noise_bytes(samples)) return (struct curve){0};
  double bytes[CURVE_MAX_POINTS] = {0};
  for (size_t run = 0; run < samples->count; run++) {
    if (!peak_in(&samples->items[run], phase)) return (struct curve){0};
    bytes[run] = (double)(peak_in(&samples->items[run], phase) + samples->items[run].shift_bytes);
  }
  return fit(samples, bytes, forecast->moments.count ? 1 : forecast->power);
}

struct forecast forecast_make(struct arena *arena, const struct samples *samples) {
  struct forecast forecast = {samples, moments_match(arena, samples)};
  powers_find(arena, samples, &forecast.moments, forecast.faster);
  return forecast;
}

void forecast_draw(struct arena *arena, struct forecast *forecast, int power) {
  forecast->power = power;
  forecast->curves = ARENA_NEW(arena, struct curve, forecast->moments.count);
  for (size_t i = 0; i < forecast->moments.count; i++) {
    const struct moment *moment = &forecast->moments.items[i];
    double levels[CURVE_MAX_POINTS] = {0};
    size_t count = levels_of(forecast->samples, moment, levels);
    forecast->curves[i] =
        count > 1 ? fit_moment(forecast, moment, levels, count) : fit_lone_moment(forecast, i);
  }
  for (enum phase phase = 0; phase <= PHASE_COUNT; phase++)
    forecast->unlogged[phase] = fit_unlogged(forecast, phase);
}

double forecast_worst_miss(const struct forecast *forecast) {
  double worst = 0;
  for (size_t i = 0; i < forecast->moments.count; i++) {
    const struct moment *moment = &forecast->moments.items[i];
    double levels[CURVE_MAX_POINTS] = {0};
    if (levels_of(forecast->samples, moment, levels) > 1 && !moment->is_loose)
      worst = fmax(worst, miss_bytes(forecast->samples, &forecast->curves[i], levels));
  }
  return worst;
}

/* The role whose blocks gain most on the way to `size`, or else the largest. */
static enum role role_at(const struct forecast *forecast, const struct moment *moment, double size,
                         double peak_bytes) {
  const struct samples *samples = forecast->samples;
  if (!report_holds_a_model(samples_largest(samples)->space)) return ROLE_COUNT;
  enum role largest = ROLE_COUNT, gainer = ROLE_COUNT;
  double most_bytes = peak_bytes / 10, most_gain = peak_bytes / 10;
  for (enum role role = 0; role < ROLE_COUNT; role++) {
    double bytes[CURVE_MAX_POINTS] = {0};
    for (size_t run = 0; run < samples->count; run++)
      bytes[run] = moment->points[run] ? (double)moment->points[run]->role_bytes[role] : NAN;
    struct curve curve = fit(samples, bytes, moment->is_loose ? 1 : forecast->power);
    double held = curve_at(&curve, size);
    double gain = held - curve_at(&curve, (double)samples->items->size);
    if (held > most_bytes) largest = role;
    if (gain > most_gain) gainer = role;
    most_bytes = fmax(most_bytes, held);
    most_gain = fmax(most_gain, gain);
  }
  return gainer < ROLE_COUNT ? gainer : largest;
}

enum role forecast_gainer(const struct report_space *small, const struct report_space *large) {
  enum role gainer = ROLE_COUNT;
  int64_t most = 0;
  if (!report_holds_a_model(large)) return gainer;
  for (enum role role = 0; role < ROLE_COUNT; role++) {
    int64_t gain = report_role_bytes(large, role) - report_role_bytes(small, role);
    if (role == ROLE_IMPORTS || gain <= most) continue;
    gainer = role;
    most = gain;
  }
  return gainer;
}

static struct prediction unlogged_prediction(const struct samples *samples, enum phase phase) {
  const struct report_space *large = samples_largest(samples)->space;
  const struct report_moment *moment = large->peak_in;
  if (moment && phase == PHASE_COUNT) phase = moment->phase;
  bool has_role = moment && moment->phase == phase;
  return (struct prediction){
      .phase = phase,
      .role = has_role ? forecast_gainer(samples->items->space, large) : ROLE_COUNT};
}

/* The place of the highest of `count` curves, or `count` if none is above 0. */
static size_t highest_at(const struct curve *curves, size_t count, double size, double *bytes) {
  size_t best = count;
  *bytes = 0;
  for (size_t i = 0; i < count; i++) {
    double level = curve_at(&curves[i], size);
    if (level > *bytes) best = i;
    *bytes = fmax(*bytes, level);
  }
  return best;
}

struct prediction forecast_at(const struct forecast *forecast, int64_t size) {
  const struct samples *samples = forecast->samples;
  const struct sample *large = samples_largest(samples);
  double logged, unlogged;
  size_t best = highest_at(forecast->curves, forecast->moments.count, (double)size, &logged);
  size_t phase = highest_at(forecast->unlogged, PHASE_COUNT + 1, (double)size, &unlogged);
  phase = LESSER(phase, PHASE_COUNT);
  /* A size needs at least what a smaller one was seen to need. */
  double peak = fmax(logged, unlogged);
  SAMPLES_EACH(samples, sample) {
    if (sample->size <= size) peak = fmax(peak, (double)sample->space->peak_bytes);
  }
  struct prediction prediction = unlogged_prediction(samples, (enum phase)phase);
  const struct curve *curve = &forecast->unlogged[phase];
  if (logged > 0 && peak <= logged + logged / UNLOGGED_SHARE) {
    const struct moment *moment = &forecast->moments.items[best];
    prediction.point = &large->course.points[moment->at];
    prediction.phase = prediction.point->phase;
    prediction.role = role_at(forecast, moment, (double)size, logged);
    curve = &forecast->curves[best];
  }
  if (!report_holds_a_model(large->space)) prediction.phase = PHASE_COUNT;
  prediction.size = size;
  prediction.peak_bytes = llround(fmin(peak, max_bytes));
  double growth = curve_at(curve, (double)size) - curve_at(curve, (double)large->size);
  prediction.growth_bytes = llround(fmax(fmin(growth, max_bytes), 0));
  return prediction;
}

int64_t forecast_search(bool (*accepts)(int64_t size, const void *context), const void *context) {
  int64_t fits = 0, too_large = (int64_t)FORECAST_MAX_SIZE + 1;
  while (too_large - fits > 1) {
    int64_t middle = fits + (too_large - fits) / 2;
    *(accepts(middle, context) ? &fits : &too_large) = middle;
  }
  return fits;
}

struct bound {
  const struct forecast *forecast;
  int64_t bytes;
};

static bool is_within(int64_t size, const void *context) {
  const struct bound *bound = context;
  return forecast_at(bound->forecast, size).peak_bytes <= bound->bytes;
}

int64_t forecast_largest(const struct forecast *forecast, int64_t bytes) {
  return forecast_search(is_within, &(struct bound){forecast, bytes});
}
