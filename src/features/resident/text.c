/* What the resident set was made of, and the holes in pools. */
#include "features/resident/text.h"

#include <string.h>

#include "base/number.h"
#include "features/resident/model.h"
#include "features/resident/section.h"

enum { MIN_SHOWN_BYTES = 1 << 20, MIN_OWNER_BYTES = 4 << 20, SHOWN_LIBRARIES = 3 };

/* Whether the measurement is so far below the peak RSS that it cannot stand for it. */
static bool is_below_peak(const struct report_process *process, const struct report_resident *of) {
  return of->rss_bytes < process->peak_rss_bytes / 10 * 9 - MIN_SHOWN_BYTES &&
         process->reset_ns < 0;
}

/* The heap's level at `peak` as a share of its own peak, if that is well below it; otherwise NULL.
 */
static const char *low_heap_share(struct arena *arena, const struct report_process *process,
                                  const struct report_resident *peak) {
  const struct report_space *heap = report_heap(process);
  if (!heap || !peak || peak->heap_live_bytes < 0 ||
      peak->heap_live_bytes >= heap->peak_bytes / 10 * 9 - MIN_SHOWN_BYTES)
    return NULL;
  return arena_printf(arena, "%s",
                      number_percent(report_ratio(peak->heap_live_bytes, heap->peak_bytes)).text);
}

/* Leaves out the ops that strand less than a twentieth of `total_bytes`, but for the first. */
static void write_stranded(struct page *page, const char *title, const struct report_stranded *list,
                           size_t count, int64_t total_bytes) {
  struct page_table table = {.page = page};
  PAGE_ROW(&table, title, "stranded", "share");
  for (size_t i = 0; i < LESSER(count, page->top_rows); i++) {
    if (i && list[i].stranded_bytes < total_bytes / 20) break;
    PAGE_ROW(&table, stranded_label(page->out->arena, &list[i]),
             number_bytes(list[i].stranded_bytes).text,
             number_percent(report_ratio(list[i].stranded_bytes, total_bytes)).text);
  }
  page_write_table(&table);
}

/* The tables of ops already tell of the blocks that are resident as a whole. */
static bool is_worth_showing(const struct report_owner *owner, int64_t rss_bytes) {
  if (owner->kind == OWNED_BLOCKS && owner->resident_bytes > owner->size_bytes / 4 * 3)
    return false;
  return owner->resident_bytes >= GREATER(MIN_OWNER_BYTES, rss_bytes / 20);
}

static void write_owners(struct page *page, const struct report_resident *resident) {
  static const char *const kinds[OWNED_KINDS] = {"heap blocks", "own mappings", "shared memory",
                                                 "written file pages", "mapped files"};
  struct arena *arena = page->out->arena;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Made by", "kind", "count", "resident", "size");
  for (const struct report_owner *at = resident->owners;
       at < resident->owners + resident->owner_count && table.row_count <= page->top_rows; at++)
    if (is_worth_showing(at, resident->rss_bytes))
      PAGE_ROW(&table, owner_label(arena, at), kinds[at->kind], number_count(at->count).text,
               number_bytes(at->resident_bytes).text, number_bytes(at->size_bytes).text);
  page_write_table(&table);
}

static int64_t droppable_bytes(const struct report_resident *resident) {
  return resident->file_bytes - not_below_zero(resident->written_file_bytes) -
         not_below_zero(resident->shared_memory_bytes);
}

static void write_parts(struct page *page, const struct report_resident *first,
                        const struct report_resident *second, const char *const titles[2]) {
#define PART(field) first->field, second ? second->field : 0
  const struct {
    const char *label;
    int64_t bytes, second_bytes;
  } parts[] = {
      {"live heap blocks", PART(block_bytes)},
      {"rounding and headers", PART(rounding_bytes)},
      {first->rounding_bytes < 0 ? "stranded: unused on pinned pages, with rounding"
                                 : "stranded: free on pinned pages",
       PART(stranded_bytes)},
      {"retained: heap pages with no block", PART(retained_bytes)},
      {"the program's own mappings", PART(mmap_bytes)},
      {"shared memory", PART(shared_memory_bytes)},
      {"written pages of mapped files", PART(written_file_bytes)},
      {"mapped files and code", droppable_bytes(first), second ? droppable_bytes(second) : 0},
      {"stacks and static data", PART(static_bytes)},
      {"memspy", PART(memspy_bytes)},
      {"unexplained", PART(unexplained_bytes)},
  };
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Part", titles[0], "share", second ? titles[1] : NULL, "share");
  for (size_t i = 0; i < COUNT_OF(parts); i++) {
    if (parts[i].bytes <= 0 && parts[i].second_bytes <= 0) continue;
    int64_t other = parts[i].second_bytes;
    PAGE_ROW(&table, parts[i].label, number_bytes(parts[i].bytes).text,
             number_percent(report_ratio(parts[i].bytes, first->rss_bytes)).text,
             second ? number_bytes(other).text : NULL,
             number_percent(report_ratio(other, second ? second->rss_bytes : 0)).text);
  }
  page_write_table(&table);
}

void resident_write_parts_near_peak(struct page *page, const struct report_process *process) {
  const struct report_resident *peak = process->resident_near_peak;
  if (!peak) return;
  write_parts(page, peak, NULL, (const char *[]){"near peak", NULL});
  write_owners(page, peak);
}

static void write_files(struct page *page, const struct report_resident *resident) {
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Largest mapped files", "resident", "mapped");
  size_t libraries = 0;
  for (const struct report_mapped_file *at = resident->files;
       at < resident->files + resident->file_count && table.row_count <= page->top_rows; at++) {
    int64_t bytes = at->is_code ? at->resident_bytes : at->mapped_bytes;
    if (at->resident_bytes < 0 || bytes < GREATER(4 * MIN_SHOWN_BYTES, resident->rss_bytes / 50) ||
        (at->is_code && libraries++ >= SHOWN_LIBRARIES))
      continue;
    PAGE_ROW(&table,
             at->is_code || strstr(at->path, "/blobs/")
                 ? owners_file_label(page->out->arena, at->path)
                 : at->path,
             number_bytes(at->resident_bytes).text, number_bytes(at->mapped_bytes).text);
  }
  page_write_table(&table);
}

void resident_write_process(struct page *page, const struct report_process *process) {
  const struct report_resident *now = process->resident_now, *peak = process->resident_near_peak;
  if (!now) return;
  if (peak && peak->moment.at_ns >= 0 && peak->moment.at_ns == now->moment.at_ns) peak = NULL;
  struct arena *arena = page->out->arena;
  const char *last = arena_printf(arena, "%s %s", number_bytes(now->rss_bytes).text,
                                  moment_text(arena, process, now->moment));
  const struct report_resident *first = peak ? peak : now;
  if (peak) {
    const char *at = peak->moment.at_ns < 0
                         ? ""
                         : arena_printf(arena, " (at %s)", number_time(peak->moment.at_ns).text);
    page_heading(page, "Resident: %s near the peak%s, %s", number_bytes(peak->rss_bytes).text, at,
                 last);
  } else {
    page_heading(page, "Resident: %s", last);
  }
  const char *const titles[] = {peak ? "near peak" : "resident",
                                now->moment.at_exit ? "at the end" : "latest"};
  write_parts(page, first, peak ? now : NULL, titles);

  if (is_below_peak(process, first))
    page_line(page, "The first column has %s of the peak RSS. The peak itself was not itemised.",
              number_percent(report_ratio(first->rss_bytes, process->peak_rss_bytes)).text);
  const char *share = low_heap_share(arena, process, peak);
  if (share)
    page_line(page, "The first column was measured with the heap at %s of its peak.", share);
  int64_t untouched = first->block_bytes < 0 ? 0 : first->heap_live_bytes - first->block_bytes;
  if (untouched >= GREATER(MIN_SHOWN_BYTES, first->rss_bytes / 20))
    page_line(page, "Another %s of live blocks was not resident%s: untouched, or swapped out.",
              number_bytes(untouched).text, peak ? " near the peak" : "");

  const struct report_resident *worst = now->stranded_bytes > first->stranded_bytes ? now : first;
  if (worst->stranded_bytes >= GREATER(MIN_SHOWN_BYTES, worst->rss_bytes / 50))
    write_stranded(page, worst == peak ? "Pins pages near the peak" : "Pins pages",
                   worst->stranded_by, worst->stranded_count, worst->stranded_bytes);
  write_owners(page, first);
  write_files(page, first);
}

void resident_write_space(struct page *page, const struct report_process *process,
                          const struct report_space *space) {
  const struct report_holes *holes = space->holes;
  if (!holes || !(holes->ranges || holes->at_failure)) return;
  struct arena *arena = page->out->arena;
  page_gap(page);
  if (holes->ranges)
    page_line(page, "Holes %s: %s", moment_text(arena, process, holes->moment),
              holes_describe(arena, holes));
  if (holes->ranges && holes->outside_bytes > 0)
    page_line(page, "Blocks of %s lay outside the reserved ranges.",
              number_bytes(holes->outside_bytes).text);
  if (holes->at_failure) {
    holes = holes->at_failure;
    page_line(page, "When %s failed, at %s: %s", number_bytes(holes->request_bytes).text,
              number_time(holes->moment.at_ns).text, holes_describe(arena, holes));
  }
  write_stranded(page,
                 holes == space->holes ? "Keeps ranges reserved" : "Kept ranges reserved then",
                 holes->stranded_by, holes->stranded_count, holes->stranded_bytes);
}

void resident_write_shortfall(struct page *page, const struct report_process *process) {
  const struct report_resident *peak = process->resident_near_peak;
  if (peak && is_below_peak(process, peak))
    page_line(page, "This is %s of the peak of RSS, which came and went between two measurements.",
              number_percent(report_ratio(peak->rss_bytes, process->peak_rss_bytes)).text);
}

void resident_sum_up_space(struct page *page, const struct report_process *process,
                           const struct report_space *space, bool leads) {
  (void)process, (void)leads;
  const struct report_holes *holes = space->holes;
  if (!holes || !holes->ranges || !holes->count || space->kind == SPACE_DEVICE_POOL) return;
  page_text(page, "%s had %s free of %s reserved when last measured; its largest hole was %s.",
            space->name, number_bytes(holes->free_bytes).text,
            number_bytes(holes->reserved_bytes).text, number_bytes(holes->largest_free_bytes).text);
}
