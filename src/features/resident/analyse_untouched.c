/* The part of each op's bytes at the peak that was not resident. */
#include "features/resident/model.h"
#include "features/resident/section.h"
#include "report/model/sites.h"

/* A count from below this share of a space's peak says nothing of the blocks that were live at that
 * peak. */
enum { MIN_LEVEL_FIFTHS = 4 };

static void charge(struct report_space *space, const struct report_owner *owner) {
  struct report_op *op = space->ops, *end = op + space->op_count;
  while (op < end && op->row != site_row(owner->site)) op++;
  if (op == end || owner->kind > OWNED_MAPPINGS) return;
  int64_t bytes =
      LESSER(owner->size_bytes - owner->resident_bytes, op->at_peak_bytes - op->untouched_bytes);
  op->untouched_bytes += bytes;
  space->untouched_bytes += bytes;
  const struct report_site *site = report_find_site(space->sites, owner->site);
  if (site)
    space->sites->items[site - space->sites->items].figures.untouched_bytes =
        LESSER(bytes, site->figures.at_peak_bytes);
}

/* The peak may have had more blocks than were measured. What exceeds `most_bytes` cannot have been
 * resident, and whose it was is not known, so all ops give up the same share. */
static void charge_excess(struct report_space *space, int64_t most_bytes) {
  int64_t claimed = space->at_peak_bytes - space->untouched_bytes;
  if (claimed <= most_bytes) return;
  for (struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    int64_t had = op->at_peak_bytes - op->untouched_bytes;
    int64_t lost = had - report_part(had, most_bytes, claimed);
    op->untouched_bytes += lost;
    space->untouched_bytes += lost;
  }
}

void untouched_analyse(const struct analysis *analysis) {
  const struct report_process *process = analysis->process;
  const struct report_absent *absent = process->absent;
  int64_t rss_bytes = process->peak_rss_bytes;
  if (process->resident_near_peak)
    rss_bytes = GREATER(rss_bytes, process->resident_near_peak->rss_bytes);
  for (size_t id = 0; id < process->space_count; id++) {
    struct report_space *space = &process->spaces[id];
    bool is_itemised = space->source == SOURCE_MALLOC || space->source == SOURCE_MMAP;
    bool is_known =
        absent && is_itemised && absent->level_bytes >= space->peak_bytes / 5 * MIN_LEVEL_FIFTHS;
    space->untouched_bytes = is_known ? 0 : REPORT_UNMEASURED;
    for (size_t i = 0; i < space->op_count; i++)
      space->ops[i].untouched_bytes = space->untouched_bytes;
    for (size_t i = 0; is_known && i < absent->owner_count; i++) charge(space, &absent->owners[i]);
    if (is_known && rss_bytes >= 0) charge_excess(space, rss_bytes);
  }
}
