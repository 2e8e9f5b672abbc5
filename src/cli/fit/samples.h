/* The runs that a fit is made from. Whatever rules them out ends the program, with the reason. */
#pragma once

#include "cli/fit/course.h"
#include "cli/fit/curve.h"
#include "cli/load/selection.h"

struct sample {
  int64_t size;
  char *path;
  const char *name; /* "the run at 2" */
  bool was_ended;   /* by --try */
  struct report report;
  struct report_process *process;
  /* samples_prepare sets the rest. */
  const struct report_space *space;
  struct course course;
  int64_t shift_bytes; /* to add to its levels, so that it starts where the largest run does */
};

struct samples {
  struct sample items[CURVE_MAX_POINTS]; /* by size, once they are prepared */
  size_t count;
  bool is_space_asked; /* the user chose the space */
};

#define SAMPLES_EACH(samples, each)                    \
  for (const struct sample *(each) = (samples)->items; \
       (each) < (samples)->items + (samples)->count; (each)++)

static inline const struct sample *samples_largest(const struct samples *samples) {
  return &samples->items[samples->count - 1];
}

struct sample *samples_add(struct arena *arena, struct samples *samples, int64_t size, char *path);

void sample_load(struct arena *arena, struct selection selection, struct sample *sample);
/* A process that is killed leaves only the last reading of its peak RSS, which may be older. */
void sample_add_rss(struct sample *sample, int64_t pid, int64_t peak_rss_bytes);

/* Chooses the space, among those that match `pattern` unless that is NULL, and follows it in each
 * run. Refuses runs that are too short, or not of one model. */
void samples_prepare(struct arena *arena, struct samples *samples, const char *pattern);

/* What the runs' levels may differ by for no reason. */
int64_t samples_noise_bytes(const struct samples *samples);

/* Whether the commands differ only where they hold their sizes. */
bool samples_share_a_command(const struct sample *a, const struct sample *b);

bool sample_trains(const struct sample *sample);
/* Whether the run called a framework's operators. */
bool sample_has_operators(const struct sample *sample);

/* "train.py:31", or NULL. */
const char *sample_place(struct arena *arena, const struct sample *sample,
                         const struct report_life *life);

/* The space's highest level in a phase of the whole run; 0 if there was none. */
int64_t sample_phase_peak(const struct sample *sample, enum phase phase);
