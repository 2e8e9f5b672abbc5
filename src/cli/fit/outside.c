#include "cli/fit/outside.h"

#include <string.h>

#include "features/job/model.h"
#include "features/resident/model.h"

/* The heap's peak need not be the moment of the RSS's, so this is what the RSS would lose if the
 * heap's pages came to no more than its peak. */
static int64_t kept_by_malloc(const struct sample *sample) {
  const struct report_resident *resident = sample->process->resident_near_peak;
  if (!resident || !resident->glibc_heap || sample->space->source != SOURCE_MALLOC) return 0;
  int64_t heap_bytes = resident->block_bytes + resident->stranded_bytes + resident->retained_bytes;
  int64_t others_bytes = resident->rss_bytes - heap_bytes;
  return GREATER(sample->process->peak_rss_bytes - others_bytes - sample->space->peak_bytes, 0);
}

static struct outside of_host(const struct sample *sample) {
  const struct report_job *job = job_of(&sample->report);
  int64_t total = sample->process->peak_rss_bytes;
  struct outside outside = {.what = "code, files, other spaces and what the allocator keeps",
                            .whole = "RSS",
                            .natural_limit = job ? job_first_limit(job) : REPORT_UNMEASURED};
  /* Each rank has a limit of its own in the user's mind, and grows like this one. */
  if (job && job->member_count > 1 && job->peak_pss_bytes > total && sample->process->rank < 0) {
    total = job->peak_pss_bytes;
    outside.what = "other processes, code, files and what the allocator keeps";
    outside.whole = "job";
  }
  outside.bytes = total - sample->space->peak_bytes;
  outside.kept_bytes = kept_by_malloc(sample);
  return outside;
}

struct outside outside_of_run(const struct sample *sample) {
  enum space_kind kind = sample->space->kind;
  struct outside outside = kind == SPACE_HOST ? of_host(sample)
                           : kind == SPACE_POOL
                               ? (struct outside){.natural_limit = REPORT_UNMEASURED}
                               : outside_of_device(sample);
  outside.bytes = GREATER(outside.bytes, 0);
  return outside;
}

struct outside outside_of(const struct samples *samples) {
  struct outside outside = outside_of_run(samples_largest(samples)),
                 first = outside_of_run(samples->items);
  outside.growth_bytes = outside.bytes - outside.kept_bytes - (first.bytes - first.kept_bytes);
  SAMPLES_EACH(samples, sample) {
    struct outside each = outside_of_run(sample);
    outside.bytes = GREATER(outside.bytes, each.bytes);
    outside.kept_bytes = GREATER(outside.kept_bytes, each.kept_bytes);
  }
  return outside;
}
