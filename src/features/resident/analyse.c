/* Advice on free memory that stays resident. */
#include "base/buffer.h"
#include "base/number.h"
#include "features/resident/analyse_holes.h"
#include "features/resident/analyse_owners.h"
#include "features/resident/model.h"
#include "features/resident/section.h"

enum {
  MIN_ADVICE_BYTES = 16 << 20, /* less is not worth a change to a program */
  SMALL_HEAP_PART = 32,        /* a heap under one part in this many of RSS hardly moves its peak */
};

/* Shares of RSS from which free memory earns advice. A healthy training loop reaches the last, so
 * that earns only a note. */
static const double RETAINED_SHARE = 0.4, STRANDED_SHARE = 0.25, REUSED_SHARE = 0.25;
/* Together the two kinds may be most of RSS, though neither has its share. */
static const double BOTH_SHARE = 0.67;

/* One arena would have used the same pages again, so it takes several to keep that much. */
static bool exceeds_the_heap(const struct report_process *process, int64_t bytes) {
  const struct report_space *heap = report_heap(process);
  return heap && process->reset_ns < 0 && bytes / 2 > heap->peak_bytes;
}

/* Free memory that needs no remedy. What a program frees just before it exits was in use. And no
 * trim lowers the peak of RSS by the pages that the heap needed at its own peak. */
static int64_t was_needed(const struct report_process *process,
                          const struct report_resident *resident) {
  const struct report_space *heap = report_heap(process);
  if (!heap) return 0;
  int64_t bytes = resident->moment.at_exit ? not_below_zero(heap->last_fall_bytes) : 0;
  if (resident == process->resident_now || heap->peak_bytes > resident->rss_bytes) return bytes;
  return GREATER(bytes, heap->peak_bytes - resident->heap_live_bytes);
}

static bool matters(const struct report_process *process, const struct report_resident *resident,
                    int64_t bytes, double least_share) {
  int64_t whole = resident->rss_bytes - resident->memspy_bytes;
  int64_t freed = was_needed(process, resident);
  int64_t both = not_below_zero(resident->stranded_bytes + resident->retained_bytes - freed);
  bytes = LESSER(bytes, both);
  if (bytes < MIN_ADVICE_BYTES) return false;
  if (report_ratio(both, whole) >= BOTH_SHARE) least_share = LESSER(least_share, STRANDED_SHARE);
  return report_ratio(bytes, whole) >= least_share;
}

static const char *when(struct arena *arena, const struct report_process *process,
                        const struct report_resident *resident) {
  return resident == process->resident_now ? moment_text(arena, process, resident->moment)
                                           : "near the peak";
}

static bool advise_on_retained(struct arena *arena, struct report_process *process,
                               const struct report_resident *resident) {
  if (!resident || !resident->glibc_heap ||
      !matters(process, resident, resident->retained_bytes, RETAINED_SHARE))
    return false;
  struct buffer remedy = {.arena = arena};
  if (exceeds_the_heap(process, GREATER(resident->thread_arena_bytes, resident->thread_top_bytes)))
    buffer_puts(&remedy,
                "That is over twice the heap's peak, as when each thread's arena keeps what that "
                "thread freed: set MALLOC_ARENA_MAX=1 or 2, or use fewer threads. ");
  if (resident->thread_top_bytes < resident->retained_bytes / 10) {
    buffer_puts(&remedy, "malloc_trim(0) returns them.");
  } else {
    buffer_printf(&remedy,
                  "malloc_trim(0) returns them, except up to %s at the top of threads' arenas, "
                  "for which it also needs MALLOC_ARENA_MAX=1.",
                  number_bytes(resident->thread_top_bytes).text);
  }
  report_advise(arena, process, "retained_memory",
                "%s of the %s resident %s is heap pages with no live block. %s If large blocks "
                "left them, MALLOC_MMAP_THRESHOLD_=65536 prevents it, at some cost in speed.",
                number_bytes(resident->retained_bytes).text, number_bytes(resident->rss_bytes).text,
                when(arena, process, resident), remedy.text);
  return true;
}

static bool note_retained(struct arena *arena, struct report_process *process,
                          const struct report_resident *resident) {
  if (!resident || !resident->glibc_heap ||
      !matters(process, resident, resident->retained_bytes, REUSED_SHARE))
    return false;
  report_note(arena, process, "retained_for_reuse",
              "%s of the %s resident %s was freed, and glibc keeps it for reuse. "
              "If memory is short, MALLOC_MMAP_THRESHOLD_=65536 has large blocks returned at once, "
              "which slows a loop that allocates them.",
              number_bytes(resident->retained_bytes).text, number_bytes(resident->rss_bytes).text,
              when(arena, process, resident));
  return true;
}

static bool advise_on_stranded(struct arena *arena, struct report_process *process,
                               const struct report_resident *resident) {
  if (!resident || !resident->stranded_count ||
      !matters(process, resident, resident->stranded_bytes, STRANDED_SHARE))
    return false;
  report_advise(arena, process, "stranded_memory",
                "%s of the %s resident %s is free space on pages that live blocks pin, which no "
                "trim can return. Blocks of %s pin %s of it. Allocate them together, apart from "
                "short-lived ones.",
                number_bytes(resident->stranded_bytes).text, number_bytes(resident->rss_bytes).text,
                when(arena, process, resident), stranded_label(arena, resident->stranded_by),
                number_bytes(resident->stranded_by->stranded_bytes).text);
  return true;
}

/* A process too small to be measured as it ran may have freed everything by its exit. That
 * matters unless the heap was a small part of it. */
static bool missed_the_peak(const struct report_process *process,
                            const struct report_resident *peak) {
  const struct report_space *heap = report_heap(process);
  return heap && (peak->moment.at_exit || peak->moment.on_request) &&
         heap->peak_bytes > peak->rss_bytes / SMALL_HEAP_PART &&
         peak->heap_live_bytes + peak->mmap_live_bytes < heap->peak_bytes / 2;
}

/* A breakdown may be newer than the last reading of the kernel's mark. */
static void raise_peak_rss(struct report_process *process, const struct report_resident *resident) {
  if (resident && process->peak_rss_bytes >= 0)
    process->peak_rss_bytes = GREATER(process->peak_rss_bytes, resident->rss_bytes);
}

void resident_analyse(const struct analysis *analysis) {
  struct arena *arena = analysis->arena;
  struct report_process *process = analysis->process;
  if (process->resident_near_peak && missed_the_peak(process, process->resident_near_peak))
    process->resident_near_peak = NULL;
  const struct report_resident *now = process->resident_now, *peak = process->resident_near_peak;
  raise_peak_rss(process, now);
  raise_peak_rss(process, peak);
  holes_advise(arena, process);
  owners_analyse(analysis);
  if (!advise_on_retained(arena, process, peak) && !advise_on_retained(arena, process, now) &&
      !note_retained(arena, process, peak))
    note_retained(arena, process, now);
  if (!advise_on_stranded(arena, process, now)) advise_on_stranded(arena, process, peak);
}
