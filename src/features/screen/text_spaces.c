/* Chooses the spaces that the screen is about. The table of RSS tells of the host's memory.
 * Any other space keeps a table of its own, as does one whose peak came at another moment. */
#include <string.h>

#include "base/number.h"
#include "features/screen/text_parts.h"
#include "report/render/text.h"

/* A further space gets a table if its work holds this share of the largest one's. One of the host's
 * must also matter to the process as a whole. */
static const double TABLE_SHARE = 0.2, RSS_SHARE = 0.15;
enum { MAX_TABLES = 3, MAX_LISTED = 6 };

static int64_t find_work_bytes(const struct report_process *process,
                               const struct screen_space *of) {
  int64_t bytes = 0;
  for (const struct screen_holder *at = of->holders; at < of->holders + of->holder_count; at++)
    if (!at->is_imports)
      bytes = saturated_sum(bytes, at->figures.at_peak_bytes - at->figures.untouched_bytes);
  for (size_t i = 0; i < process->space_count; i++) {
    const struct report_space *inner = &process->spaces[i];
    if (!inner->inside || strcmp(inner->inside, of->space->name) != 0) continue;
    /* A device is charged for the whole cache, under whichever ops made that grow. */
    if (inner->kind == SPACE_DEVICE_POOL && inner->peak_bytes >= bytes / 10) return 0;
    bytes = not_below_zero(bytes - inner->peak_bytes);
  }
  return bytes;
}

/* A program on a GPU is short of that memory, however large its heap is. */
static int urgency(const struct screen_space *of) {
  if (!of->work_bytes) return 0;
  return 2 * (of->space->failure != NULL) +
         (report_is_on_device(of->space) && of->work_bytes >= MIB);
}

static int by_interest(const void *a, const void *b) {
  const struct screen_space *first = a, *second = b;
  int order = COMPARE(urgency(second), urgency(first));
  return order ? order : COMPARE(second->work_bytes, first->work_bytes);
}

/* If the program touched next to nothing, what it asked for is all that there is to tell. */
static bool is_all_untouched(const struct report_process *process, const struct screen_space *of) {
  int64_t untouched = 0;
  for (const struct screen_holder *at = of->holders; at < of->holders + of->holder_count; at++)
    if (!at->is_imports) untouched = saturated_sum(untouched, at->figures.untouched_bytes);
  int64_t work = screen_resident_work(process, NULL);
  return untouched > work && report_ratio(work, process->peak_rss_bytes) < RSS_SHARE;
}

/* A space whose work has less than half of its peak in the table of RSS peaked at another moment.
 * That matters if the peak is large beside what the table shows. */
static bool is_in_rss(const struct report_process *process, const struct screen_space *of) {
  const struct report_space *space = of->space;
  const struct report_space *outer =
      space->inside ? report_find_space(process, space->inside) : NULL;
  bool is_listed = space->source != SOURCE_OTHER || space->kind == SPACE_SAMPLED ||
                   (outer && outer->source != SOURCE_OTHER);
  if (!process->rss_holders || !is_listed || of->comes_before_rss) return false;
  return screen_resident_work(process, space->name) >= of->work_bytes / 2 ||
         report_ratio(of->work_bytes, screen_resident_work(process, NULL)) < TABLE_SHARE;
}

static bool deserves_table(const struct report_process *process, const struct screen_space *of,
                           const struct screen_space *lead) {
  if (of->space->failure) return true;
  if (report_ratio(of->work_bytes, GREATER(lead->work_bytes, 1)) < TABLE_SHARE) return false;
  return (of->space->kind != SPACE_HOST && of->space->kind != SPACE_SAMPLED) ||
         process->peak_rss_bytes <= 0 ||
         report_ratio(of->work_bytes, process->peak_rss_bytes) >= RSS_SHARE;
}

struct screen_spaces screen_choose_spaces(struct arena *arena,
                                          const struct report_process *process) {
  struct screen_spaces spaces = {ARENA_NEW(arena, struct screen_space, process->space_count)};
  for (size_t i = 0; i < process->space_count; i++) {
    if (i && !process->spaces[i].op_count) continue;
    struct screen_space *next = &spaces.items[spaces.count++];
    *next = screen_find_holders(arena, &process->spaces[i]);
    next->work_bytes = find_work_bytes(process, next);
    next->comes_before_rss = report_is_on_device(next->space) || next->space->failure ||
                             (process->rss_holders && next->space->source == SOURCE_MALLOC &&
                              is_all_untouched(process, next));
    next->is_in_rss = is_in_rss(process, next);
  }
  arena_sort(arena, spaces.items, spaces.count, sizeof *spaces.items, by_interest);
  spaces.table_count = spaces.count > 0;
  for (size_t i = 1; i < spaces.count && spaces.table_count < MAX_TABLES; i++) {
    struct screen_space next = spaces.items[i];
    if (!deserves_table(process, &next, spaces.items)) continue;
    memmove(&spaces.items[spaces.table_count + 1], &spaces.items[spaces.table_count],
            (i - spaces.table_count) * sizeof next);
    spaces.items[spaces.table_count++] = next;
  }
  return spaces;
}

static const char *peak_label(struct arena *arena, const struct report_space *space) {
  return arena_printf(arena, "%s%s", space->kind == SPACE_SAMPLED ? "~" : "",
                      number_bytes(space->peak_bytes).text);
}

static const char *subject(struct arena *arena, const struct report_space *space) {
  if (space->source == SOURCE_MALLOC) return "The heap";
  const char *what = space->source == SOURCE_MMAP     ? "Mappings"
                     : space->source == SOURCE_SHARED ? "Shared memory"
                     : space->kind == SPACE_SAMPLED   ? "Small objects"
                                                      : NULL;
  return what ? arena_printf(arena, "%s (%s)", what, space->name) : space->name;
}

const char *screen_peak_sentence(struct arena *arena, const struct report_process *process,
                                 const struct screen_space *of) {
  const struct report_space *space = of->space;
  struct buffer text = {.arena = arena};
  buffer_printf(&text, "%s peaked at %s", subject(arena, space), peak_label(arena, space));
  if (report_ratio(space->peak_error_bytes, space->peak_bytes) >= 0.001)
    buffer_printf(&text, " (+/- %s)", number_bytes(space->peak_error_bytes).text);
  const char *phase = screen_peak_phase(arena, space);
  if (phase) {
    buffer_printf(&text, ", in %s.", phase);
  } else {
    if (space->peak_ns >= 0) buffer_printf(&text, ",%s", report_peak_time(arena, space->peak_ns));
    buffer_printf(&text, "; %s%s %s.", space->kind == SPACE_SAMPLED ? "~" : "",
                  number_bytes(report_held_bytes(space)).text,
                  process->state == STATE_RUNNING ? "is live now" : "was live at the end");
  }
  if (report_is_sparse(space) && !of->is_in_rss)
    buffer_printf(&text,
                  " Only %s of that peak was resident: the rest counts in RSS once it is written.",
                  number_bytes(space->at_peak_bytes - space->untouched_bytes).text);
  return text.text;
}

void screen_write_other_spaces(struct page *page, const struct screen_spaces *spaces,
                               size_t first) {
  struct buffer text = {.arena = page->out->arena};
  size_t listed = 0, more = 0;
  for (size_t i = first; i < spaces->count; i++) {
    const struct report_space *space = spaces->items[i].space;
    if (spaces->items[i].is_in_rss) continue;
    if (space->peak_bytes < spaces->items->space->peak_bytes / 100 && !space->failures) continue;
    if (listed == MAX_LISTED) {
      more++;
      continue;
    }
    buffer_printf(&text, "%s%s %s", listed++ ? ", " : "", space->name,
                  peak_label(text.arena, space));
    if (space->inside) buffer_printf(&text, " (inside %s)", space->inside);
    if (report_is_sparse(space))
      buffer_printf(&text, " (%s resident)",
                    number_bytes(space->at_peak_bytes - space->untouched_bytes).text);
  }
  if (more) buffer_printf(&text, ", and %s", page_more(page, more));
  if (listed) page_text(page, "Other peaks: %s.", text.text);
}
