#include "features/resident/analyse_owners.h"

#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/lines/analyse_frames.h"
#include "features/resident/model.h"
#include "report/model/engine.h"

enum {
  MIN_ADVICE_BYTES = 16 << 20, /* less is not worth a change to a program */
  MIN_PART = 20,               /* nor is less than one part in this many of the resident set */
  MANY_SEGMENTS = 16,          /* more than a data loader has in flight */
  MIN_PART_IN_FEW = 4,         /* a few segments are most often meant to be there */
  MIN_MAPPED_BYTES = 64 << 20, /* segments that are only mapped may be partly empty */
};

static void find_place(const struct analysis *analysis, struct report_owner *owner) {
  const struct report_place *place = lines_find_place(analysis, owner->site);
  if (place) owner->place = (struct report_place){place->file, place->line, place->function};
}

static bool is_same_owner(struct arena *arena, const struct report_owner *a,
                          const struct report_owner *b) {
  return a->kind == b->kind && report_by_place(&a->place, &b->place) == 0 &&
         strcmp(owner_op_label(arena, a), owner_op_label(arena, b)) == 0;
}

static int by_resident_bytes(const void *a, const void *b) {
  const struct report_owner *first = a, *second = b;
  return COMPARE(second->resident_bytes, first->resident_bytes);
}

/* Sites whose stacks differ only inside libraries are one owner. */
static void merge_owners(const struct analysis *analysis, struct report_resident *resident) {
  struct report_owner *kept_end = resident->owners;
  for (size_t i = 0; i < resident->owner_count; i++) {
    struct report_owner owner = resident->owners[i], *at = resident->owners;
    find_place(analysis, &owner);
    while (at < kept_end && !is_same_owner(analysis->arena, at, &owner)) at++;
    if (at == kept_end) {
      *kept_end++ = owner;
      continue;
    }
    at->count += owner.count;
    at->size_bytes = saturated_sum(at->size_bytes, owner.size_bytes);
    at->resident_bytes = saturated_sum(at->resident_bytes, owner.resident_bytes);
  }
  resident->owner_count = (size_t)(kept_end - resident->owners);
  arena_sort(analysis->arena, resident->owners, resident->owner_count, sizeof *resident->owners,
             by_resident_bytes);
}

/* NULL if there is none. */
static const struct report_owner *largest_of(const struct report_resident *resident,
                                             enum capture_owned kind) {
  for (size_t i = 0; i < resident->owner_count; i++)
    if (resident->owners[i].kind == kind) return &resident->owners[i];
  return NULL;
}

static const char *segments_remedy(struct arena *arena, const struct report_process *process) {
  struct buffer text = {.arena = arena};
  buffer_puts(&text,
              "The kernel cannot drop it, and it counts against /dev/shm and a container's limit.");
  ENGINES_EACH(engine)
    if (engine->segments_remedy && engine_ran(engine, process))
      buffer_printf(&text, " %s", engine->segments_remedy);
  return text.text;
}

static bool advise_on_resident_shared(struct arena *arena, struct report_process *process,
                                      const struct report_resident *resident) {
  const struct report_owner *owner = largest_of(resident, OWNED_SHARED);
  int64_t bytes = resident->shared_memory_bytes;
  if (!owner || bytes < MIN_ADVICE_BYTES ||
      bytes < resident->rss_bytes / (owner->count >= MANY_SEGMENTS ? MIN_PART : MIN_PART_IN_FEW))
    return false;
  report_advise(arena, process, "shared_memory",
                "%s of the %s resident is shared memory, %s of it in %s segment%s mapped by %s. %s",
                number_bytes(bytes).text, number_bytes(resident->rss_bytes).text,
                number_bytes(owner->resident_bytes).text, number_count(owner->count).text,
                owner->count == 1 ? "" : "s", owner_label(arena, owner),
                owner->count >= MANY_SEGMENTS
                    ? segments_remedy(arena, process)
                    : "The kernel cannot drop it, and it counts against a container's limit.");
  return true;
}

/* Segments that another process wrote, and this one keeps without reading, are not in its RSS. */
static void advise_on_mapped_shared(const struct analysis *analysis) {
  struct arena *arena = analysis->arena;
  struct report_process *process = analysis->process;
  const struct report_space *space = report_host_space(process, SOURCE_SHARED);
  if (!space || !space->op_count || space->peak_bytes < MIN_MAPPED_BYTES) return;
  int64_t segments = 0;
  for (size_t i = 0; i < space->class_count; i++)
    segments = GREATER(segments, space->classes[i].total_blocks);
  if (segments < MANY_SEGMENTS) return;
  struct report_owner owner = {.path = space->ops->path, .library = space->ops->library};
  const struct report_site *most = NULL;
  for (size_t i = 0; space->sites && i < space->sites->count; i++)
    if (!most || space->sites->items[i].figures.at_peak_bytes > most->figures.at_peak_bytes)
      most = &space->sites->items[i];
  if (most) owner.site = most->key;
  find_place(analysis, &owner);
  report_advise(arena, process, "shared_memory",
                "Up to %s of shared memory was mapped at once, most of it by %s. RSS leaves out "
                "what only another process has touched. %s",
                number_bytes(space->peak_bytes).text, owner_label(arena, &owner),
                segments_remedy(arena, process));
}

static void note_written(struct arena *arena, struct report_process *process,
                         const struct report_resident *resident) {
  const struct report_owner *owner = largest_of(resident, OWNED_WRITTEN);
  int64_t bytes = resident->written_file_bytes;
  if (!owner || bytes < GREATER(MIN_ADVICE_BYTES, resident->rss_bytes / MIN_PART)) return;
  const struct report_mapped_file *most = NULL;
  for (const struct report_mapped_file *at = resident->files;
       at < resident->files + resident->file_count; at++)
    if (at->written_bytes > (most ? most->written_bytes : 0)) most = at;
  report_note(
      arena, process, "written_file_pages",
      "%s of the %s resident is pages of %s that were written after %s mapped them, as "
      "training does to loaded weights. They are private copies, which the kernel cannot "
      "drop.",
      number_bytes(bytes).text, number_bytes(resident->rss_bytes).text,
      most && most->written_bytes > bytes / 2 ? owners_file_label(arena, most->path) : "files",
      owner_label(arena, owner));
}

void owners_analyse(const struct analysis *analysis) {
  struct arena *arena = analysis->arena;
  struct report_process *process = analysis->process;
  struct report_resident *now = process->resident_now, *peak = process->resident_near_peak;
  if (!now) {
    advise_on_mapped_shared(analysis);
    return;
  }
  merge_owners(analysis, now);
  if (peak) merge_owners(analysis, peak);
  if (!peak) peak = now;
  note_written(arena, process, now->written_file_bytes > peak->written_file_bytes ? now : peak);
  if (!advise_on_resident_shared(arena, process,
                                 now->shared_memory_bytes > peak->shared_memory_bytes ? now : peak))
    advise_on_mapped_shared(analysis);
}
