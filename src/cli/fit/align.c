#include "cli/fit/align.h"

#include <math.h>

#include "cli/fit/curve.h"

/* A twin lies within this many points of where it could be if only one run had extra points. */
enum { STRAY_POINTS = 256 };
/* One byte each. A log of lifetimes always stays below it. */
enum { MAX_CELLS = 1 << 28 };
static const double max_power_error = 0.25;

/* A cache may hand out a block that is up to twice as large as was asked for. */
static const double least_growth = 0.5;

enum move { PAIR, SKIP_LARGE, SKIP_SMALL };

static double elements_of(struct report_shape shape) {
  double count = shape.rank > 0;
  for (size_t i = 0; i < shape.rank; i++) count *= (double)shape.sizes[i];
  return count;
}

double align_growth(const struct report_life *small, const struct report_life *large) {
  double of_bytes = (double)large->bytes / (double)small->bytes;
  double before = elements_of(small->shape);
  double of_shapes = before > 0 ? elements_of(large->shape) / before : 0;
  /* A shape that is further off than a cache's rounding is that of a part. */
  return of_shapes > of_bytes * least_growth && of_bytes > of_shapes * least_growth ? of_shapes
                                                                                    : of_bytes;
}

double align_power(double growth, double ratio) {
  double power = log(growth) / log(ratio);
  return fabs(power - round(power)) < max_power_error ? round(power) : power;
}

/* How likely the two are twins; 0 if they cannot be. An op often makes several blocks, which only
 * their sizes tell apart, and the passes of one step differ only in the gradients that they hold.
 */
static int32_t likeness(const struct point *small, const struct point *large, double ratio) {
  if (small->key != large->key || small->phase != large->phase) return 0;
  int32_t score = 4 + (small->role_bytes[ROLE_GRADIENTS] == large->role_bytes[ROLE_GRADIENTS]);
  if (!small->life || !large->life) return score;
  double growth = align_growth(small->life, large->life), expected = 1;
  for (int power = 0; power <= CURVE_MAX_POWER; power++) {
    if (fabs(growth - expected) <= expected / 64) return score + (power < 2 ? 6 : 4);
    expected *= ratio;
  }
  return growth > least_growth ? score : 0;
}

const struct point **align(struct arena *arena, struct sequence small, struct sequence large,
                           double ratio) {
  const struct point **twins = ARENA_NEW(arena, const struct point *, large.count);
  /* Cell (i, at) stands for the points from small[i] and from large[i + at - lag] on. */
  size_t lag = STRAY_POINTS + (small.count > large.count ? small.count - large.count : 0);
  size_t width = lag + STRAY_POINTS + (large.count > small.count ? large.count - small.count : 0);
  if (small.count > MAX_CELLS / width) return twins;
  struct arena scratch = {arena->exhausted};
  uint8_t *moves = arena_alloc(&scratch, small.count, width);
  int32_t *best = ARENA_NEW(&scratch, int32_t, width + 1);
  int32_t *below = ARENA_NEW(&scratch, int32_t, width + 1);
  for (size_t i = small.count; i--;) {
    for (size_t at = width; at--;) {
      best[at] = 0;
      if (i + at < lag || i + at - lag >= large.count) continue;
      int32_t score = likeness(&small.points[i], &large.points[i + at - lag], ratio);
      int32_t paired = score ? score + below[at] : -1, without_small = at ? below[at - 1] : -1;
      best[at] = GREATER(paired, GREATER(best[at + 1], without_small));
      /* Among equals the earliest pair wins, so that a loop's turns keep their numbers. */
      moves[i * width + at] = best[at] == paired          ? PAIR
                              : best[at] == without_small ? SKIP_SMALL
                                                          : SKIP_LARGE;
    }
    int32_t *done = best;
    best = below;
    below = done;
  }
  for (size_t i = 0, j = 0; i < small.count && j < large.count && j + lag - i < width;) {
    enum move move = moves[i * width + j + lag - i];
    if (move == PAIR) twins[j] = &small.points[i];
    i += move != SKIP_LARGE;
    j += move != SKIP_SMALL;
  }
  arena_free(&scratch);
  return twins;
}
