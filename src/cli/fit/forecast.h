/* Predicts a space's peak at any size. The moment of the peak moves as the size grows, so each
 * moment of the logged steps has a curve of its own, and the highest of them is the peak. */
#pragma once

#include "cli/fit/powers.h"

struct forecast {
  const struct samples *samples;
  struct moments moments;
  struct power_blocks faster[CURVE_MAX_POWER + 1]; /* than the size, by power */
  /* forecast_draw sets the rest. */
  int power;
  struct curve *curves; /* one for each moment; 0 where none can be drawn */
  /* Lines through peaks that came at no such moment: of each phase, and last of the space. They are
   * 0 where a moment was as high. */
  struct curve unlogged[PHASE_COUNT + 1];
};

struct prediction {
  int64_t size, peak_bytes;
  int64_t growth_bytes;      /* of the moment of that peak, beyond the largest run */
  const struct point *point; /* that moment in the largest run; NULL if it was not logged */
  enum phase phase;          /* PHASE_COUNT if unknown */
  enum role role;            /* that grows most on the way there; ROLE_COUNT if unknown */
};

struct forecast forecast_make(struct arena *arena, const struct samples *samples);
void forecast_draw(struct arena *arena, struct forecast *forecast, int power);

struct prediction forecast_at(const struct forecast *forecast, int64_t size);

/* The role that gains most from one run's peak to another's; ROLE_COUNT if unknown. */
enum role forecast_gainer(const struct report_space *small, const struct report_space *large);

enum { FORECAST_MAX_SIZE = 2000000000 };

/* The largest size that `accepts`, which refuses every size beyond that; 0 if there is none. */
int64_t forecast_search(bool (*accepts)(int64_t size, const void *context), const void *context);
/* The largest size whose peak is at most `bytes`. */
int64_t forecast_largest(const struct forecast *forecast, int64_t bytes);

/* The most that a curve is off at a run that it was drawn through. */
double forecast_worst_miss(const struct forecast *forecast);

/* The largest run's highest level at any moment that has a curve. PHASE_COUNT is any phase. */
int64_t forecast_highest_logged(const struct forecast *forecast, enum phase phase);
