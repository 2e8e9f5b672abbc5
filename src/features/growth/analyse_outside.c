/* Growth that no space holds. The anonymous part of RSS gives its size, and a line that makes more
 * and more threads, or maps more and more files, gives its cause. Clean pages of a file are not in
 * that part. Without such a line, the last breakdown of RSS says whether a block is merely filling.
 */
#include "base/buffer.h"
#include "base/number.h"
#include "features/growth/analyse.h"
#include "features/resident/model.h"

enum {
  LEAST_STACK_BYTES = 8 << 10, /* a thread's descriptor and its first frames stay resident */
  MIN_UNNAMED_BYTES = 8 << 20, /* RSS moves by less as allocators and libraries settle */
  OVERHEAD_SHARE = 7,          /* headers and memspy's own map add up to one part in this many */
};

/* What RSS gained beyond the heap and the program's own mappings. */
static int64_t unheld(const struct judging *judging, const struct group *rss, size_t from,
                      size_t to) {
  struct group held = {0};
  for (size_t i = 0; i < judging->history->part_count; i++) {
    const struct report_part *part = &judging->history->parts[i];
    if (report_part_is_exact(part) &&
        (part->space->source == SOURCE_MALLOC || part->space->source == SOURCE_MMAP))
      growth_add_to_group(judging->analysis->arena, &held, part);
  }
  int64_t bytes = held.bytes[to] - held.bytes[from];
  return rss->bytes[to] - rss->bytes[from] - bytes - not_below_zero(bytes) / OVERHEAD_SHARE;
}

/* Only that of the two breakdowns which found more, since the last may have followed a teardown. */
static const struct report_resident *fuller_breakdown(const struct report_process *process) {
  const struct report_resident *now = process->resident_now, *peak = process->resident_near_peak;
  return now && peak && peak->rss_bytes > now->rss_bytes ? peak : now;
}

/* The share of a line's mapped files that has been written, or -1 if that was not measured. */
static double written_share(const struct report_resident *resident, const struct group *line) {
  if (!resident || !resident->owners) return -1;
  const struct report_place *place = line->parts[line->count - 1]->place;
  int64_t written = 0, mapped = 0;
  for (const struct report_owner *at = resident->owners;
       at < resident->owners + resident->owner_count; at++)
    if (at->kind == OWNED_WRITTEN && (!place || at->place.line == place->line)) {
      written = saturated_sum(written, at->resident_bytes);
      mapped = saturated_sum(mapped, at->size_bytes);
    }
  return report_ratio(written, mapped);
}

/* Returns what it accounts for. */
static int64_t judge_maker(struct judging *judging, const struct group *rss,
                           const struct group *line, int64_t claimed) {
  const struct rise *rise = &line->rise;
  struct gain gain = growth_measure(judging, line);
  int64_t made = growth_gained(line->bytes, rise), alike = 0;
  int64_t bytes = unheld(judging, rss, rise->start, rise->last) - claimed;
  bool is_threads = (*line->parts)->kind == HELD_IN_THREADS;
  double share =
      is_threads ? -1 : written_share(fuller_breakdown(judging->analysis->process), line);
  for (const struct group *at = line; at < judging->lines.items + judging->lines.count; at++)
    if ((*at->parts)->kind == (*line->parts)->kind) alike += growth_gained(at->bytes, rise);
  if (share < 0) share = (double)not_below_zero(bytes) / (double)alike;
  share = is_threads ? GREATER(share, (double)LEAST_STACK_BYTES / THREAD_WEIGHT) : LESSER(share, 1);
  struct leak_share like = {.gain = growth_scale(gain, (int64_t)(share * (double)gain.bytes)),
                            .thread_count = is_threads ? gain.bytes / THREAD_WEIGHT : 0};
  const struct work *at = judging->history->looks.at;
  if (!floor_is_notable(like.gain.bytes,
                        at[rise->last].on[WORK_STEPS] - at[rise->start].on[WORK_STEPS]))
    return 0;
  growth_share_out(judging, line, rise, like);
  return (int64_t)(share * (double)made);
}

static void note_filling(const struct analysis *analysis, const struct report_resident *resident,
                         int64_t bytes) {
  for (const struct report_owner *at = resident->owners;
       at && at < resident->owners + resident->owner_count; at++) {
    if (at->kind == OWNED_FILE || at->kind == OWNED_SHARED || at->resident_bytes < bytes / 2 ||
        at->resident_bytes > at->size_bytes / 20 * 19)
      continue;
    report_note(analysis->arena, analysis->process, "filling",
                "RSS rises as the memory that %s reserved is written. That is no leak: %s is "
                "resident so far, and it will take %s when it is full.",
                owner_label(analysis->arena, at), number_bytes(at->resident_bytes).text,
                number_bytes(at->size_bytes).text);
    return;
  }
}

void growth_judge_outside(struct judging *judging) {
  struct group rss = {0};
  for (size_t i = 0; i < judging->history->part_count; i++)
    if (judging->history->parts[i].kind == HELD_RESIDENT)
      growth_add_to_group(judging->analysis->arena, &rss, &judging->history->parts[i]);
  int64_t claimed = 0;
  /* Files come first, since their size is measured and that of stacks is what remains. */
  for (enum part_kind kind = HELD_IN_FILES; kind >= HELD_IN_THREADS; kind--)
    for (size_t i = 0; i < judging->lines.count; i++)
      if ((*judging->lines.items[i].parts)->kind == kind &&
          judging->lines.items[i].rise.finding == FINDING_LEAK)
        claimed += judge_maker(judging, &rss, &judging->lines.items[i], claimed);

  const struct report_resident *resident = fuller_breakdown(judging->analysis->process);
  floor_judge(&judging->phase, rss.bytes, &rss.rise);
  if (rss.rise.finding != FINDING_LEAK) return;
  /* The later half is asked, since the rise may begin with loading or with reserving a block. */
  size_t middle = rss.rise.stairs[rss.rise.stair_count / 2].look, last = rss.rise.last;
  double share =
      report_ratio(unheld(judging, &rss, middle, last), rss.bytes[last] - rss.bytes[middle]);
  int64_t bytes = (int64_t)(share * (double)rss.rise.bytes) - claimed;
  if (bytes < GREATER(MIN_UNNAMED_BYTES, rss.rise.bytes / 4)) return;
  if (!resident) {
    judging->analysis->process->growth_doubt =
        arena_printf(judging->analysis->arena,
                     "RSS rose steadily by %s that was not allocated meanwhile, and the run "
                     "was too brief to measure where. Run it for longer.",
                     number_bytes(bytes).text);
    return;
  }
  if (resident->unexplained_bytes < bytes / 2) {
    note_filling(judging->analysis, resident, bytes);
    return;
  }
  struct gain gain = growth_measure(judging, &rss);
  growth_share_out(
      judging, &rss, &rss.rise,
      (struct leak_share){.gain = growth_scale(gain, bytes + gain.bytes - rss.rise.bytes)});
}
