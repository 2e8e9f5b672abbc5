#include "cli/fit/margin.h"

#include <math.h>
#include <string.h>

#include "engines/torch/model.h"

/* What each allocator may keep, as a share of the growth that it serves. No bound can be computed,
 * so these are allowances; docs/internals/methods.md has what was measured. */
static const double malloc_share = 0.5, device_cache_share = 0.4;
/* An arena doubles its regions, and may then plan all of a run again in one block beside them. */
static const double arena_share = 2;
/* Among other blocks, malloc's largest also leave holes of their own size: up to this many, and up
 * to the second share of those others. */
static const double large_holes = 8, large_holes_share = 1.5;
/* A cache that maps and unmaps pages loses only the ends of its blocks. */
static const double mapping_cache_share = 0.1;
/* By how much a curve itself may be off, as a share of its growth. */
static const double curve_share = 0.02;
/* From one run to the next, what malloc keeps varies by this share, and the whole by the second. */
static const double kept_variation = 0.3, total_variation = 0.01;
/* glibc maps every block from this size on by itself, and returns it as soon as it is freed. */
static const double mapped_bytes = 32 << 20;
/* The most that its header and its rounding add to a block of a word or more. */
static const double rounding_bytes = 24;
static const double max_bytes = 0x1p60;

static double beyond_runs(const struct estimate *estimate, int64_t size) {
  return (double)not_below_zero(size - samples_largest(estimate->forecast.samples)->size);
}

int64_t estimate_total(const struct estimate *estimate, const struct prediction *prediction) {
  const struct outside *outside = &estimate->outside;
  double growth = outside->counted_slope * beyond_runs(estimate, prediction->size);
  return prediction->peak_bytes + outside->bytes + llround(fmin(growth, max_bytes));
}

/* The highest level of the blocks that malloc maps, and that of all the others. */
struct highs {
  double mapped, pooled;
  double block; /* the largest of those others that is freed again */
};

static struct highs highs_at(const struct estimate *estimate, int64_t size, double peak) {
  const struct forecast *forecast = &estimate->forecast;
  const struct sample *large = samples_largest(forecast->samples);
  const struct course *course = &large->course;
  double *mapped = estimate->scratch, ratio = (double)size / (double)large->size;
  struct highs highs = {0};
  memset(mapped, 0, (course->point_count + 1) * sizeof *mapped);
  for (size_t i = 0; i < course->span_count; i++) {
    const struct span *span = &course->spans[i];
    double power = fmin(forecast->moments.powers[i], forecast->power);
    double bytes = (double)span->life->bytes * pow(ratio, power);
    if (bytes < mapped_bytes && power > 0 && span->life->freed != LIFE_NEVER)
      highs.block = fmax(highs.block, bytes);
    if (bytes < mapped_bytes) continue;
    mapped[span->first] += bytes;
    mapped[span->end] -= bytes;
  }
  for (size_t i = 0; i < course->point_count; i++) mapped[i + 1] += mapped[i];
  for (size_t i = 0; i < forecast->moments.count; i++) {
    double level = curve_at(&forecast->curves[i], (double)size);
    double of_mapped = fmin(mapped[forecast->moments.items[i].at], level);
    highs.mapped = fmax(highs.mapped, of_mapped);
    highs.pooled = fmax(highs.pooled, level - of_mapped);
  }
  highs.pooled = fmax(highs.pooled, peak - highs.mapped);
  return highs;
}

/* What glibc adds to the blocks that a larger size brings, as a share of their bytes. */
static double rounding_share(const struct samples *samples) {
  const struct report_space *small = samples->items->space,
                            *large = samples_largest(samples)->space;
  double blocks = (double)(large->allocs - small->allocs);
  double bytes = (double)(large->total_bytes - small->total_bytes);
  return blocks > 0 && bytes >= blocks ? rounding_bytes * blocks / bytes : 0;
}

/* The pages of the smaller blocks may stay while the mapped ones peak, and have holes as well. What
 * the largest run had of both is in its RSS already. */
static double kept_by_malloc(const struct estimate *estimate, const struct prediction *prediction) {
  const struct sample *large = samples_largest(estimate->forecast.samples);
  double peak = (double)prediction->peak_bytes, seen_peak = (double)large->space->peak_bytes;
  struct highs highs = highs_at(estimate, prediction->size, peak);
  struct highs seen = highs_at(estimate, large->size, seen_peak);
  double overlap = highs.mapped + highs.pooled - peak - (seen.mapped + seen.pooled - seen_peak);
  double share = malloc_share + rounding_share(estimate->forecast.samples);
  double growth = fmax(highs.pooled - seen.pooled, 0), block = fmax(highs.block - seen.block, 0);
  return fmax(overlap, 0) + share * growth +
         fmin(large_holes * block, large_holes_share * fmax(growth - block, 0));
}

static double kept_by_allocator(const struct estimate *estimate,
                                const struct prediction *prediction) {
  const struct report_space *space = samples_largest(estimate->forecast.samples)->space;
  double growth = (double)prediction->growth_bytes;
  if (estimate->outside.whole == WHOLE_SPACE) return 0;
  if (space->source == SOURCE_MALLOC) return kept_by_malloc(estimate, prediction);
  if (space->kind == SPACE_POOL) return arena_share * growth;
  if (space->kind != SPACE_DEVICE_POOL) return 0;
  return (space->tensors && space->tensors->expandable ? mapping_cache_share : device_cache_share) *
         growth;
}

int64_t margin_bytes(const struct estimate *estimate, const struct prediction *prediction) {
  const struct samples *samples = estimate->forecast.samples;
  const struct sample *small = samples->items, *large = samples_largest(samples);
  const struct outside *outside = &estimate->outside;
  double bytes = (double)margin_of_run(outside->whole, large->space->peak_bytes + outside->bytes,
                                       outside->kept_bytes);
  if (prediction->size <= large->size) return llround(bytes);
  /* What was taken for chance in the runs' small blocks may have been growth. */
  double slope = outside->seen_slope +
                 (double)not_below_zero(small->shift_bytes) / (double)(large->size - small->size);
  bytes += kept_by_allocator(estimate, prediction) +
           curve_share * (double)prediction->growth_bytes +
           slope * beyond_runs(estimate, prediction->size);
  return llround(fmin(bytes, max_bytes));
}

/* A pool, and a device's cache, do the same in every run. */
int64_t margin_of_run(enum whole whole, int64_t total_bytes, int64_t kept_bytes) {
  if (whole == WHOLE_SPACE || whole == WHOLE_DEVICE) return 0;
  return llround(total_variation * (double)total_bytes + kept_variation * (double)kept_bytes);
}
