#include "cli/fit/outside.h"

#include "engines/torch/model.h"
#include "features/cuda/model.h"
#include "features/job/model.h"
#include "features/resident/model.h"

/* The RSS differs by nearly this much from run to run, and an interpreter's arenas by the second.
 */
enum { RSS_NOISE_BYTES = 32 << 20, SPACE_NOISE_BYTES = 4 << 20 };

/* The heap's peak need not be the moment of the RSS's, so this is what the RSS would lose if the
 * heap's pages came to no more than the space's peak. */
static int64_t kept_by_malloc(const struct report_process *process,
                              const struct report_space *space) {
  const struct report_resident *resident = process->resident_near_peak;
  if (!resident || !resident->glibc_heap || space->source != SOURCE_MALLOC) return 0;
  int64_t heap_bytes = resident->block_bytes + resident->stranded_bytes + resident->retained_bytes;
  int64_t others_bytes = resident->rss_bytes - heap_bytes;
  return GREATER(process->peak_rss_bytes - others_bytes - space->peak_bytes, 0);
}

static struct outside of_host(const struct report *report, const struct report_process *process,
                              const struct report_space *space) {
  const struct report_job *job = job_of(report);
  struct outside outside = {WHOLE_RSS, process->peak_rss_bytes - space->peak_bytes,
                            kept_by_malloc(process, space),
                            .natural_limit = job ? job_first_limit(job) : REPORT_UNMEASURED};
  /* Each rank has a limit of its own in the user's mind, and grows like this one. */
  if (job && job->member_count > 1 && job->peak_pss_bytes > process->peak_rss_bytes &&
      process->rank < 0) {
    outside.whole = WHOLE_JOB;
    outside.bytes = job->peak_pss_bytes - space->peak_bytes;
  }
  return outside;
}

static struct outside of_device(const struct report_process *process,
                                const struct report_space *space) {
  const struct report_space *device =
      space->inside ? report_find_space(process, space->inside) : space;
  struct outside outside = {.natural_limit = REPORT_UNMEASURED};
  if (!device || !device->device) return outside;
  outside.whole = WHOLE_DEVICE;
  for (size_t i = 0; i < READING_MOMENTS; i++) {
    const struct report_reading *reading = device->device->readings[i];
    if (!reading) continue;
    outside.foreign_bytes = GREATER(outside.foreign_bytes, reading->unattributed_bytes);
    outside.natural_limit = reading->total_bytes;
  }
  const struct report_split *split = space->tensors ? space->tensors->splits[SPLIT_AT_PEAK] : NULL;
  outside.kept_bytes = not_below_zero(device->peak_bytes - space->peak_bytes -
                                      (split ? not_below_zero(split->outside_bytes) : 0));
  outside.bytes = device->peak_bytes - space->peak_bytes + outside.foreign_bytes;
  return outside;
}

struct outside outside_of_run(const struct report *report, const struct report_process *process,
                              const struct report_space *space, bool is_space_asked) {
  struct outside outside = {.natural_limit = REPORT_UNMEASURED};
  if (report_is_on_device(space)) {
    outside = of_device(process, space);
  } else if (space->kind == SPACE_HOST || (space->inside && !is_space_asked)) {
    outside = of_host(report, process, space);
  }
  outside.bytes = GREATER(outside.bytes, 0);
  outside.kept_bytes = LESSER(outside.kept_bytes, outside.bytes);
  return outside;
}

struct outside outside_of_sample(const struct samples *samples, const struct sample *sample) {
  return outside_of_run(&sample->report, sample->process, sample->space, samples->is_space_asked);
}

/* A space that was not resident in proportion grew only in its reserve. */
static int64_t growth_of_other_spaces(const struct sample *small, const struct sample *large) {
  const struct report_space *outer =
      large->space->inside ? report_find_space(large->process, large->space->inside) : NULL;
  int64_t bytes = 0;
  for (size_t i = 0; i < large->process->space_count; i++) {
    const struct report_space *space = &large->process->spaces[i];
    const struct report_space *before = report_find_space(small->process, space->name);
    if (space == large->space || space == outer || space->kind != SPACE_HOST || space->inside)
      continue;
    int64_t growth = space->peak_bytes - (before ? before->peak_bytes : 0);
    if (growth > SPACE_NOISE_BYTES) bytes += growth;
  }
  return bytes;
}

struct outside outside_of(const struct samples *samples) {
  const struct sample *small = samples->items, *large = samples_largest(samples);
  struct outside outside = outside_of_sample(samples, large),
                 first = outside_of_sample(samples, small);
  int64_t growth = outside.bytes - first.bytes;
  /* The allocator's part has a margin of its own. */
  int64_t unkept_growth = LESSER(growth, growth - (outside.kept_bytes - first.kept_bytes));
  bool is_host = outside.whole == WHOLE_RSS || outside.whole == WHOLE_JOB;
  int64_t counted = is_host ? LESSER(growth_of_other_spaces(small, large), GREATER(growth, 0)) : 0;
  double span = (double)(large->size - small->size);
  outside.counted_slope = (double)counted / span;
  if (unkept_growth - counted > RSS_NOISE_BYTES)
    outside.seen_slope = (double)(unkept_growth - counted) / span;
  SAMPLES_EACH(samples, sample) {
    struct outside each = outside_of_sample(samples, sample);
    if (each.bytes <= outside.bytes) continue;
    outside.bytes = each.bytes;
    outside.kept_bytes = each.kept_bytes;
  }
  return outside;
}
