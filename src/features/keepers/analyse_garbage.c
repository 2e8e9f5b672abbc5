/* Advises on garbage that waited for the cycle collector, when it was much of a peak. */
#include "base/buffer.h"
#include "base/number.h"
#include "features/keepers/model.h"
#include "features/lines/model.h"
#include "report/model/section.h"

enum {
  MIN_BYTES = 16 << 20,
  MIN_PART = 5, /* one part in this many of the peak */
};

/* Python's small objects matter only beside the heap. */
static int64_t peak_to_compare(const struct report_process *process,
                               const struct report_space *space) {
  const struct report_space *heap = report_heap(process);
  bool is_small = space->kind == SPACE_SAMPLED && heap;
  return is_small ? GREATER(space->peak_bytes, heap->peak_bytes) : space->peak_bytes;
}

/* A count from before a reset may be higher than the peak since. */
static bool is_much(const struct report_process *process, const struct garbage_count *count) {
  const struct report_space *space = &process->spaces[count->space];
  return count->bytes >= MIN_BYTES && count->bytes <= space->peak_bytes &&
         count->bytes >= peak_to_compare(process, space) / MIN_PART &&
         count->level_bytes >= space->peak_bytes / 2;
}

static void advise(const struct analysis *analysis, const struct report_garbage *record) {
  const struct garbage_count *count = &record->count;
  const struct report_space *space = &analysis->process->spaces[count->space];
  const struct report_place *place = report_site_place(analysis->process, count->site);
  const char *cycle = record->cycle;
  struct buffer text = {.arena = analysis->arena};
  buffer_printf(&text, "%s%s of the %s in %s was garbage that waited for the cycle collector",
                space->kind == SPACE_SAMPLED ? "About " : "", number_bytes(count->bytes).text,
                number_bytes(GREATER(count->level_bytes, count->bytes)).text,
                space->kind == SPACE_SAMPLED     ? "Python objects"
                : space->source == SOURCE_MALLOC ? "the heap"
                                                 : space->name);
  if (count->collector_is_off) buffer_puts(&text, ", which is disabled");
  buffer_puts(&text, ".");
  if (place && place->file)
    buffer_printf(&text, " %s made most of it.", report_place_label(analysis->arena, place));
  if (*cycle) buffer_printf(&text, " The cycle is %s.", cycle);
  buffer_puts(&text, " Clear one link or make it a weakref, or call gc.collect() in each round.");
  report_advise(analysis->arena, analysis->process, "cycle_garbage", "%s", text.text);
}

static void analyse_garbage(const struct analysis *analysis) {
  const struct report_keepers *keepers = analysis->process->keepers;
  const struct report_garbage *most = NULL;
  for (size_t i = 0; i < keepers->garbage_count; i++) {
    const struct report_garbage *at = &keepers->garbage[i];
    if (is_much(analysis->process, &at->count) && (!most || at->count.bytes > most->count.bytes))
      most = at;
  }
  if (most) advise(analysis, most);
}

const struct report_section garbage_section = {.analyse = analyse_garbage};
