/* What the process's resident pages hold. */
#include "features/resident/report.h"

#include <string.h>

#include "base/number.h"
#include "features/resident/report_stranded.h"

enum {
  MIN_ADVICE_BYTES = 16 << 20,
  MIN_SHOWN_BYTES = 1 << 20,
  SHOWN_LIBRARIES = 3,
};

static int by_resident_bytes(const void *a, const void *b) {
  const struct report_mapped_file *first = a, *second = b;
  return COMPARE(second->resident_bytes, first->resident_bytes);
}

static void read_files(struct reader *reader, const struct capture_file *files,
                       const struct capture_detail *detail, struct report_resident *resident) {
  for (const struct capture_file *at = files; at < files + CAPTURE_FILES && at->mapped_bytes > 0;
       at++)
    *ARENA_APPEND(reader->arena, resident->files, resident->file_count) =
        (struct report_mapped_file){reader_text(reader, at->path, sizeof at->path),
                                    at->mapped_bytes,
                                    GREATER(at->resident_bytes, REPORT_UNMEASURED),
                                    detail && detail->written_file_bytes >= 0
                                        ? not_below_zero(detail->written_bytes[at - files])
                                        : REPORT_UNMEASURED,
                                    at->is_code};
  arena_sort(reader->arena, resident->files, resident->file_count, sizeof *resident->files,
             by_resident_bytes);
}

/* `detail` is NULL in a capture from before it was recorded. */
static void read_detail(struct reader *reader, const struct capture_detail *detail,
                        struct report_resident *resident) {
  resident->written_file_bytes = resident->shared_memory_bytes = REPORT_UNMEASURED;
  resident->pss_bytes = resident->private_bytes = REPORT_UNMEASURED;
  if (!detail) return;
  resident->written_file_bytes = LESSER(detail->written_file_bytes, resident->file_bytes);
  resident->shared_memory_bytes =
      LESSER(detail->shared_memory_bytes,
             resident->file_bytes - not_below_zero(resident->written_file_bytes));
  resident->pss_bytes = LESSER(detail->pss_bytes, resident->rss_bytes);
  resident->private_bytes = LESSER(detail->private_bytes, resident->rss_bytes);
  owners_read(reader, detail->owners, resident);
}

static struct report_resident *read_breakdown(struct reader *reader,
                                              const struct capture_resident *record,
                                              const struct capture_breakdown *from,
                                              const struct capture_detail *detail) {
  int64_t parts[PART_COUNT], left = GREATER(from->rss_bytes, 0);
  for (size_t i = 0; i < PART_COUNT; i++) {
    parts[i] = from->parts[i] < 0 ? REPORT_UNMEASURED : LESSER(from->parts[i], left);
    left -= GREATER(parts[i], 0);
  }
  struct report_resident *resident = ARENA_NEW(reader->arena, struct report_resident, 1);
  *resident = (struct report_resident){
      .rss_bytes = GREATER(from->rss_bytes, 0),
      .live_bytes = parts[PART_LIVE],
      .rounding_bytes = parts[PART_ROUNDING],
      .stranded_bytes = parts[PART_STRANDED],
      .retained_bytes = parts[PART_RETAINED],
      .mmap_bytes = parts[PART_MMAP],
      .file_bytes = parts[PART_FILE],
      .static_bytes = parts[PART_STATIC],
      .memspy_bytes = parts[PART_MEMSPY],
      .unexplained_bytes = left,
      .moment = moment_read(reader, from->clock_ns, from->occasion),
      .heap_live_bytes = from->heap_level_bytes,
      .thread_top_bytes = from->glibc_heap ? LESSER(from->thread_top_bytes, parts[PART_RETAINED])
                                           : REPORT_UNMEASURED,
      .glibc_heap = from->glibc_heap,
      .measurements = record->measurements,
      .total_pause_ns = record->total_pause_ns,
      .longest_pause_ns = record->longest_pause_ns,
  };
  resident->stranded_by = stranded_read(reader, from->pinners, &resident->stranded_count);
  read_files(reader, from->files, detail, resident);
  read_detail(reader, detail, resident);
  return resident;
}

/* Free memory at the peak adds to the most that the process needs. Away from it, much is about to
 * be used again or has just been torn down, so it must be a larger share. What a program leaves
 * after it has freed nearly everything is no concern, unless it is more than was ever live. */
struct shares {
  double near_peak, running, at_exit;
};
static const struct shares retained_shares = {0.4, 0.5, 0.67}, stranded_shares = {0.25, 0.25, 0.5};

/* A healthy training loop reaches these shares, so they earn a note and no advice. */
static const struct shares reused_shares = {0.25, 0.33, 0.4};

/* One arena would have used the same pages again, so it takes several to keep that much. */
static bool exceeds_the_heap(const struct report_process *process, int64_t bytes) {
  const struct report_space *heap = report_heap(process);
  return heap && process->reset_ns < 0 && bytes / 2 > heap->peak_bytes;
}

static bool matters(const struct report_process *process, const struct report_resident *resident,
                    int64_t bytes, const struct shares *shares) {
  bool at_exit = resident->moment.at_exit, is_peak = resident == process->resident_near_peak;
  int64_t whole = resident->rss_bytes - resident->memspy_bytes;
  int64_t pinned = resident->live_bytes + resident->stranded_bytes;
  if (bytes < MIN_ADVICE_BYTES) return false;
  if (at_exit && pinned < whole / 30 && !exceeds_the_heap(process, bytes)) return false;
  double share = report_ratio(bytes, whole);
  double both = report_ratio(resident->stranded_bytes + resident->retained_bytes, whole);
  if (both >= retained_shares.at_exit && share >= stranded_shares.running) return true;
  return share >= (at_exit ? shares->at_exit : is_peak ? shares->near_peak : shares->running);
}

static const char *when(struct arena *arena, const struct report_process *process,
                        const struct report_resident *resident) {
  return resident == process->resident_now ? moment_text(arena, process, resident->moment)
                                           : "near the peak";
}

static bool advise_on_retained(struct arena *arena, struct report_process *process,
                               const struct report_resident *resident) {
  if (!resident || !resident->glibc_heap ||
      !matters(process, resident, resident->retained_bytes, &retained_shares))
    return false;
  struct buffer remedy = {.arena = arena};
  if (resident->thread_top_bytes > 0 && exceeds_the_heap(process, resident->retained_bytes))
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
      !matters(process, resident, resident->retained_bytes, &reused_shares))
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
      !matters(process, resident, resident->stranded_bytes, &stranded_shares))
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
                            const struct capture_breakdown *breakdown) {
  const struct report_space *heap = report_heap(process);
  return heap && breakdown->occasion != OCCASION_RUNNING &&
         heap->peak_bytes > breakdown->rss_bytes / 32 &&
         breakdown->heap_level_bytes + breakdown->mmap_level_bytes < heap->peak_bytes / 2;
}

static void read_resident(struct reader *reader) {
  const struct capture_resident *record =
      reader_next(reader, NULL, RECORD_RESIDENT, sizeof *record);
  const struct capture_resident_detail *detail =
      reader_next(reader, NULL, RECORD_RESIDENT_DETAIL, sizeof *detail);
  if (!record || !record->now.count) {
    owners_advise(reader->arena, reader->process);
    return;
  }
  size_t now_slot = record->now.count % 2, peak_slot = record->near_peak.count % 2;
  struct report_process *process = reader->process;
  const struct capture_breakdown *peak = &record->near_peak.slots[peak_slot];
  process->resident_now = read_breakdown(reader, record, &record->now.slots[now_slot],
                                         detail ? &detail->now[now_slot] : NULL);
  if (record->near_peak.count && !missed_the_peak(process, peak))
    process->resident_near_peak =
        read_breakdown(reader, record, peak, detail ? &detail->near_peak[peak_slot] : NULL);
  owners_advise(reader->arena, process);
  if (!advise_on_retained(reader->arena, process, process->resident_now) &&
      !advise_on_retained(reader->arena, process, process->resident_near_peak) &&
      !note_retained(reader->arena, process, process->resident_near_peak))
    note_retained(reader->arena, process, process->resident_now);
  if (!advise_on_stranded(reader->arena, process, process->resident_now))
    advise_on_stranded(reader->arena, process, process->resident_near_peak);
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
      {"live heap blocks", PART(live_bytes)},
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
  owners_write_text(page, peak);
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

static void write_text(struct page *page, const struct report_process *process) {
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

  if (first->rss_bytes < process->peak_rss_bytes / 10 * 9 - MIN_SHOWN_BYTES &&
      process->reset_ns < 0)
    page_line(page, "The first column has %s of the peak RSS. The peak itself was not itemised.",
              number_percent(report_ratio(first->rss_bytes, process->peak_rss_bytes)).text);
  const struct report_space *heap = report_heap(process);
  if (heap && peak && peak->heap_live_bytes >= 0 &&
      peak->heap_live_bytes < heap->peak_bytes / 10 * 9)
    page_line(page, "The first column was measured with the heap at %s of its peak.",
              number_percent(report_ratio(peak->heap_live_bytes, heap->peak_bytes)).text);
  int64_t untouched = first->live_bytes < 0 ? 0 : first->heap_live_bytes - first->live_bytes;
  if (untouched >= GREATER(MIN_SHOWN_BYTES, first->rss_bytes / 20))
    page_line(page, "Another %s of live blocks was not resident%s: untouched, or swapped out.",
              number_bytes(untouched).text, peak ? " near the peak" : "");

  const struct report_resident *worst = now->stranded_bytes > first->stranded_bytes ? now : first;
  if (worst->stranded_bytes >= GREATER(MIN_SHOWN_BYTES, worst->rss_bytes / 50))
    stranded_text(page, worst == peak ? "Pins pages near the peak" : "Pins pages",
                  worst->stranded_by, worst->stranded_count, worst->stranded_bytes);
  owners_write_text(page, first);
  write_files(page, first);
}

const struct report_section resident_section = {.read = read_resident,
                                                .op_fields = &resident_op_table,
                                                .space_fields = &resident_space_table,
                                                .process_fields = &resident_process_table,
                                                .process_text = write_text};
