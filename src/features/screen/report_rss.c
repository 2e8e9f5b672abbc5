/* Measured fragmentation, in a line: what RSS was made of, and a pool's holes. */
#include "base/number.h"
#include "features/resident/report_stranded.h"
#include "features/screen/report_parts.h"

/* Whole MiB, with a decimal in a small process. */
static struct number in_mib(int64_t bytes, int64_t rss_bytes) {
  if (rss_bytes < 100 * MIB) return number_fixed((double)bytes / MIB, 1);
  return number_count(bytes / MIB + (bytes % MIB >= MIB / 2));
}

static const char *sum_of_parts(struct arena *arena, const struct report_resident *of) {
  int64_t shared = not_below_zero(of->shared_memory_bytes);
  int64_t written = not_below_zero(of->written_file_bytes);
  const struct {
    const char *label;
    int64_t bytes;
    bool always;
  } parts[] = {
      {"live heap", of->live_bytes, true},
      {"mmap", of->mmap_bytes},
      {"shared memory", shared},
      {"written file pages", written},
      {"code and files", not_below_zero(not_below_zero(of->file_bytes - shared) - written)},
      {"stacks and static", of->static_bytes},
      {"rounding", of->rounding_bytes},
      {"freed but kept", of->retained_bytes, true},
      {"stranded", of->stranded_bytes, true},
      {"memspy", of->memspy_bytes},
      {"unexplained", of->unexplained_bytes},
  };
  struct buffer text = {.arena = arena};
  int64_t rest = of->rss_bytes;
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    if (parts[i].bytes < (parts[i].always ? 0 : GREATER(of->rss_bytes / 100, 1))) continue;
    buffer_printf(&text, "%s%s %s", text.length ? " + " : "",
                  in_mib(parts[i].bytes, of->rss_bytes).text, parts[i].label);
    rest = not_below_zero(rest - parts[i].bytes);
  }
  if (rest >= of->rss_bytes / 200)
    buffer_printf(&text, "%s%s other", text.length ? " + " : "", in_mib(rest, of->rss_bytes).text);
  return text.length ? text.text : "0";
}

void screen_write_rss(struct page *page, const struct report_process *process) {
  const struct report_resident *peak = process->resident_near_peak;
  const struct report_resident *of = peak ? peak : process->resident_now;
  if (!of) {
    page_text(page, "The parts of RSS were not measured.");
    return;
  }
  struct arena *arena = page->out->arena;
  bool missed = of->rss_bytes < process->peak_rss_bytes / 10 * 9 - MIB && process->reset_ns < 0;
  const struct report_space *heap = report_heap(process);
  const char *caveat = missed ? " The peak itself was not itemised." : "";
  if (!missed && peak && heap && peak->heap_live_bytes >= 0 &&
      peak->heap_live_bytes < heap->peak_bytes / 10 * 9 - MIB)
    caveat =
        arena_printf(arena, " The heap was then at %s of its own peak.",
                     number_percent(report_ratio(peak->heap_live_bytes, heap->peak_bytes)).text);
  page_text(page, "RSS %s, in MiB: %s = %s.%s",
            peak && !missed ? "near the peak" : moment_text(arena, process, of->moment),
            in_mib(of->rss_bytes, of->rss_bytes).text, sum_of_parts(arena, of), caveat);
}

void screen_write_holes(struct page *page, const struct report_space *space) {
  const struct report_holes *holes = space->holes;
  if (!holes || !holes->ranges || !holes->count || space->tensors) return;
  page_text(page, "%s had %s free of %s reserved when last measured; its largest hole was %s.",
            space->name, number_bytes(holes->free_bytes).text,
            number_bytes(holes->reserved_bytes).text, number_bytes(holes->largest_free_bytes).text);
}
