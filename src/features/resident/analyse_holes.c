#include "features/resident/analyse_holes.h"

#include "base/buffer.h"
#include "base/number.h"

/* A pool that strands less than this, or than one part in so many of its reserve, loses too little
 * to be worth changing. */
enum { MIN_STRANDED_BYTES = 4 << 20, MIN_STRANDED_PART = 4 };

static const char *pool_remedy(struct arena *arena, const struct report_holes *holes) {
  if (!holes_are_pinned(holes))
    return "Most of it is in empty ranges: release those, and reserve a larger one.";
  return arena_printf(arena,
                      "Blocks of %s strand %s of it. Allocate them together, before the "
                      "short-lived ones, or from a pool of their own.",
                      stranded_label(arena, holes->stranded_by),
                      number_bytes(holes->stranded_by->stranded_bytes).text);
}

/* A cache of empty ranges has many holes too, but can return them: only stranded bytes count. */
static bool is_fragmented(const struct report_holes *holes) {
  int64_t scattered = holes->stranded_bytes - holes->largest_free_bytes;
  return holes->stranded_bytes >=
             GREATER(MIN_STRANDED_BYTES, holes->reserved_bytes / MIN_STRANDED_PART) &&
         scattered > holes->free_bytes / 2;
}

bool holes_advise_on_failure(struct arena *arena, struct report_process *process,
                             const struct report_space *space, int64_t more_bytes,
                             const char *remedy) {
  const struct report_holes *failed = space->holes->at_failure;
  if (failed->largest_free_bytes >= failed->request_bytes || more_bytes >= failed->request_bytes ||
      failed->request_bytes - more_bytes > failed->free_bytes)
    return false;
  report_advise(arena, process, "failed_by_fragmentation",
                "A request for %s failed in %s because no hole was large enough: there was %s. %s",
                number_bytes(failed->request_bytes).text, space->name,
                holes_describe(arena, failed), remedy);
  return true;
}

void holes_advise_on_fragmentation(struct arena *arena, struct report_process *process,
                                   const struct report_space *space, const char *remedy) {
  const struct report_holes *holes = space->holes;
  if (is_fragmented(holes))
    report_advise(arena, process, "fragmented_pool", "%s is %s fragmented: it has %s. %s",
                  space->name, number_percent(report_fragmentation(holes)).text,
                  holes_describe(arena, holes), remedy);
}

static void advise(struct arena *arena, struct report_process *process,
                   const struct report_space *space) {
  const struct report_holes *failed = space->holes->at_failure;
  if (!failed || !holes_advise_on_failure(arena, process, space, 0, pool_remedy(arena, failed)))
    holes_advise_on_fragmentation(arena, process, space, pool_remedy(arena, space->holes));
}

void holes_advise(struct arena *arena, struct report_process *process) {
  for (size_t i = 0; i < process->space_count; i++)
    if (process->spaces[i].holes && !process->spaces[i].inside)
      advise(arena, process, &process->spaces[i]);
}
