/* What an answer assumes, and what in the runs casts doubt on it. */
#include <math.h>
#include <string.h>

#include "base/number.h"
#include "cli/fit/answer.h"
#include "features/roles/model.h"

/* The share of a peak that is worth a word. */
static const double notable_share = 0.02;

PRINTF_LIKE(4)
static void add(struct arena *arena, struct answer *answer, struct caution caution,
                const char *format, ...) {
  struct buffer text = {.arena = arena};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&text, format, arguments);
  va_end(arguments);
  caution.text = text.text;
  *ARENA_APPEND(arena, answer->cautions, answer->caution_count) = caution;
}

#define ASSUMPTION(name) ((struct caution){.id = (name), .is_assumption = true})
#define WARNING(name) ((struct caution){.id = (name)})

static const char *input_of(struct arena *arena, const struct step_sample *step) {
  struct report_shape shape = report_shape_of(arena, step->inputs);
  return shape.rank ? report_shape_label(arena, shape) : NULL;
}

/* The first step is left out, since it lacks what later ones inherit from it. Returns whether the
 * others differ by enough to matter at the size that is asked about. */
static bool find_extremes(const struct answer *answer, const struct step_sample **lowest,
                          const struct step_sample **highest) {
  const struct sample *large = answer_largest_run(answer);
  const struct capture_step_peaks *steps =
      large->space->life_log ? large->space->life_log->steps : NULL;
  *lowest = *highest = NULL;
  for (size_t i = 0; steps && i <= LESSER(steps->count, STEP_SAMPLES); i++) {
    const struct step_sample *step = i ? &steps->samples[i - 1] : &steps->highest;
    if (step->step < 2) continue;
    if (!*lowest || step->high_bytes < (*lowest)->high_bytes) *lowest = step;
    if (!*highest || step->high_bytes > (*highest)->high_bytes) *highest = step;
  }
  if (!*lowest) return false;
  struct prediction far = answer_farthest(answer);
  int64_t spread = (*highest)->high_bytes - (*lowest)->high_bytes;
  double reach = fmax((double)far.size / (double)large->size, 1);
  return spread > samples_noise_bytes(answer->estimate.forecast.samples) &&
         (double)spread * reach > notable_share * (double)far.peak_bytes;
}

static bool assume_no_higher_step(struct arena *arena, struct answer *answer) {
  const struct sample *large = answer_largest_run(answer);
  const struct step_sample *lowest, *highest;
  if (!find_extremes(answer, &lowest, &highest)) return false;
  const char *its = input_of(arena, highest), *other = input_of(arena, lowest);
  bool inputs_differ = its && other && strcmp(its, other) != 0;
  add(arena, answer, ASSUMPTION("uneven_steps"),
      "Steps differ: in %s, step %s needed %s more than step %s%s. This assumes that no step needs "
      "more than that one.",
      large->name, number_count((int64_t)highest->step).text,
      number_bytes(highest->high_bytes - lowest->high_bytes).text,
      number_count((int64_t)lowest->step).text,
      inputs_differ ? arena_printf(arena, ", with an input of %s against %s", its, other) : "");
  return true;
}

static void assume_of_steps(struct arena *arena, struct answer *answer) {
  const struct sample *large = answer_largest_run(answer);
  const struct check *check = answer_check_of(answer, answer->largest.size);
  int64_t steps = check ? check->steps : large->process->steps;
  bool was_cut = check ? check->was_ended : large->process->state != STATE_EXITED;
  bool differ = assume_no_higher_step(arena, answer);
  if (was_cut) {
    add(arena, answer, ASSUMPTION(NULL), "Only the first %s steps were seen.%s%s",
        number_count(steps).text,
        differ ? ""
               : " This assumes that nothing later needs more, such as a longer input or an "
                 "evaluation.",
        large->was_ended ? " --steps all runs them all." : "");
  } else if (!steps) {
    add(arena, answer, ASSUMPTION(NULL),
        "No steps were seen, so whole runs were compared. This assumes that the real run does the "
        "same work.");
  }
  const struct report_followed *followed = large->space->followed;
  if (was_cut && !sample_trains(large) && followed &&
      (followed->record.peak_had_graph || followed->now.has_optimizer))
    add(arena, answer, ASSUMPTION("no_training"),
        "No backward pass was seen. This assumes that the program does not train later.");
  if (large->process->dry_run)
    add(arena, answer, ASSUMPTION(NULL),
        "The runs were dry runs, so their figures are predicted too.");
}

static void warn_of_runs(struct arena *arena, struct answer *answer) {
  const struct samples *samples = answer->estimate.forecast.samples;
  const struct sample *large = samples_largest(samples);
  SAMPLES_EACH(samples, sample) {
    if (samples_share_a_command(sample, large)) continue;
    add(arena, answer, WARNING("commands_differ"),
        "The commands differ in more than their sizes: \"%s\" and \"%s\".",
        sample->process->command, large->process->command);
    break;
  }
  const struct confirmation *confirmation = &answer->confirmation;
  if (confirmation->is_flat)
    add(arena, answer, WARNING("no_growth"),
        "Size %s needed no more than size %s. Check that {} sets the size.",
        number_count(confirmation->largest->size).text,
        number_count(confirmation->checks->size).text);
}

static void warn_of_curves(struct arena *arena, struct answer *answer) {
  const struct forecast *forecast = &answer->estimate.forecast;
  const struct sample *large = answer_largest_run(answer);
  double notable_bytes = notable_share * (double)large->space->peak_bytes;
  if ((double)(large->space->peak_bytes - forecast_highest_logged(forecast, PHASE_COUNT)) >
      fmax(notable_bytes, 2 * LIFE_MIN_BYTES))
    add(arena, answer, WARNING("later_peak"),
        "The peak of %s came after the logged steps, or was made of blocks too small for the log. "
        "So the prediction rests on the runs' peaks alone, and can be too low.",
        large->name);
  double miss = forecast_worst_miss(forecast);
  if (miss > notable_bytes)
    add(arena, answer, WARNING("poor_fit"), "The runs do not lie on %s: it misses one by %s.",
        curve_name(forecast->power), number_bytes(llround(miss)).text);
  double slope = answer->estimate.outside.seen_slope;
  if (slope > 0)
    add(arena, answer, WARNING("outside_grows"),
        "What lies outside %s grew by %s for each unit of size. The margin allows for that, and "
        "the predicted totals do not.",
        large->space->name, number_bytes(llround(slope)).text);
}

void answer_add_cautions(struct arena *arena, struct answer *answer) {
  assume_of_steps(arena, answer);
  warn_of_runs(arena, answer);
  if (!answer_check_of(answer, answer_farthest(answer).size)) warn_of_curves(arena, answer);
}
