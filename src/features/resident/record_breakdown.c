/* The kernel says how much of each area is resident. It merges neighbouring anonymous mappings, so
 * those areas are cut into pieces by owner, and a page counts for the first of these that it is:
 *
 *   memspy's, the program's own mapping, a loaded object's static data, pinned by a heap block,
 *   in a heap, in a stack
 *
 * Any other page stays unexplained. No area yields more than the kernel counted in it, so the parts
 * never exceed the whole, though other threads carry on meanwhile. */
#include "features/resident/record_breakdown.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "capture/writer.h"
#include "features/peak_rss/record.h"
#include "features/resident/record_pinning.h"
#include "guest/proc/quick_smaps.h"
#include "record/blocks/block_map.h"
#include "record/blocks/mappings.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"

enum {
  MIN_QUICK_BYTES = 16 << 20, /* below it, smaps is quick enough */
  MAX_ROLLUP_BYTES = 1 << 30, /* the rollup inspects every page, as smaps does */
  BATCH_AREAS = 4096,
  SPARE_SPANS = 256, /* for the capture's segments, and for what is mapped meanwhile */
  MAX_GUARD_BYTES = 64 << 10,
  THREAD_HEAP_BYTES = 64 << 20, /* the size and alignment of a heap in glibc's other arenas */
};

struct area {
  struct smaps_area counts;
  bool is_brk, is_stack;
};

struct spans {
  struct private_span *next, *end; /* by address */
};

struct mappings {
  struct mapping_span *next, *end; /* by address */
};

struct work {
  struct capture_breakdown *out;
  bool sees_pages; /* false if the kernel gives only a total for each area */
  struct capture_detail *detail;
  struct mappings mapped, mapped_files; /* the same, but the second is ahead of the batch */
  struct spans own;
  struct spans own_files; /* the same as `own`, but ahead of the batch */
  struct private_span *own_limit;
  struct private_span library; /* libmemspy.so */
  uintptr_t guard_end, thread_heap_end;
  int64_t left_bytes; /* of the area at hand */
  int64_t top_bytes;  /* of the thread's heap at hand */
  size_t area_count;
  struct files files;
  struct smaps_buffers buffers;
  struct area areas[BATCH_AREAS];
  struct presence presence;
  struct pinning pinning;
  struct private_span spans[];
};

static int64_t credit(struct work *work, enum capture_part part, int64_t bytes) {
  bytes = LESSER(bytes, work->left_bytes);
  work->left_bytes -= bytes;
  work->out->parts[part] += bytes;
  return bytes;
}

static void credit_stack(struct work *work, int64_t bytes) {
  work->detail->stack_bytes += credit(work, PART_STATIC, bytes);
}

/* The pages of the loaded object at `address`; empty if there is none. */
static struct private_span object_at(uintptr_t address) {
  struct dl_find_object found;
  if (_dl_find_object((void *)address, &found) != 0) return (struct private_span){0};
  return (struct private_span){(uintptr_t)found.dlfo_map_start & -(uintptr_t)getpagesize(),
                               ROUND_UP((uintptr_t)found.dlfo_map_end, (uintptr_t)getpagesize())};
}

static bool holds(struct private_span span, uintptr_t address) {
  return span.start <= address && address < span.end;
}

/* Whether a span holds `address`. Lowers `*end` to where that changes. Go by rising address. */
static bool spans_hold(struct spans *spans, uintptr_t address, uintptr_t *end) {
  while (spans->next < spans->end && spans->next->end <= address) spans->next++;
  if (spans->next == spans->end) return false;
  bool inside = holds(*spans->next, address);
  *end = LESSER(*end, inside ? spans->next->end : spans->next->start);
  return inside;
}

/* The same for the program's mappings. Returns the one that holds `address`, or NULL. */
static const struct mapping_span *mapping_at(struct mappings *mappings, uintptr_t address,
                                             uintptr_t *end) {
  while (mappings->next < mappings->end && mappings->next->end <= address) mappings->next++;
  if (mappings->next == mappings->end) return NULL;
  bool inside = mappings->next->start <= address;
  *end = LESSER(*end, inside ? mappings->next->end : mappings->next->start);
  return inside ? mappings->next : NULL;
}

static bool is_thread_heap(struct work *work, uintptr_t start, uintptr_t end) {
  if (!recorder.host.glibc_heap) return false;
  if (start % THREAD_HEAP_BYTES == 0 && block_map_words(start)) {
    work->top_bytes = 0;
  } else if (start % THREAD_HEAP_BYTES == 0 || start != work->thread_heap_end) {
    return false;
  }
  work->thread_heap_end = end;
  return true;
}

static void count_heap_or_stack(struct work *work, const struct area *area, uintptr_t start,
                                uintptr_t end) {
  bool is_stack = area->is_stack && start == area->counts.start;
  if (!recorder.heap) {
    if (is_stack) credit_stack(work, presence_bytes(&work->presence, start, end));
    return;
  }
  struct pinning_sums sums = pinning_measure(&work->pinning, &work->presence, start, end);
  int64_t pinned = credit(work, PART_LIVE, sums.live) + credit(work, PART_ROUNDING, sums.rounding) +
                   credit(work, PART_STRANDED, sums.stranded);
  if (!area->is_brk && is_thread_heap(work, start, end)) {
    int64_t retained = credit(work, PART_RETAINED, sums.vacant);
    work->detail->thread_arena_bytes += retained;
    /* madvise can split a heap into several areas, and only the last has its top. */
    if (pinned) {
      work->out->thread_top_bytes -= work->top_bytes;
      work->top_bytes = 0;
    }
    work->top_bytes += LESSER(sums.top_vacant, retained);
    work->out->thread_top_bytes += LESSER(sums.top_vacant, retained);
  } else if (is_stack) {
    credit_stack(work, sums.vacant);
  } else if (area->is_brk ||
             (!recorder.host.glibc_heap && sums.had_blocks && recorder_has(FEATURE_MMAP))) {
    credit(work, PART_RETAINED, sums.vacant);
  }
}

static void count_anonymous(struct work *work, const struct area *area) {
  presence_begin(&work->presence, &area->counts);
  work->left_bytes = area->counts.resident_bytes;
  for (uintptr_t at = area->counts.start, end; at < area->counts.end; at = end) {
    end = area->counts.end;
    enum capture_part part;
    struct private_span object;
    const struct mapping_span *mapping = NULL;
    if (spans_hold(&work->own, at, &end)) {
      part = PART_MEMSPY;
    } else if ((mapping = mapping_at(&work->mapped, at, &end)) &&
               (mapping->kind == MAPPING_MEMORY || mapping->kind == MAPPING_RESERVED)) {
      part = PART_MMAP;
    } else if (holds(object = object_at(at), at)) {
      end = LESSER(end, object.end);
      part = holds(work->library, at) ? PART_MEMSPY : PART_STATIC;
    } else {
      count_heap_or_stack(work, area, at, end);
      continue;
    }
    int64_t bytes = credit(work, part, presence_bytes(&work->presence, at, end));
    if (part == PART_MMAP && mapping->site)
      owners_add(&work->pinning.owners,
                 (struct capture_owner){mapping->site, OWNED_MAPPINGS,
                                        at == mapping->start ? mapping->count : 0,
                                        (int64_t)(end - at), bytes});
  }
}

/* Areas wait in a batch, so that the slow part comes after the descriptor is closed. */
static void count_batch(struct work *work) {
  for (size_t i = 0; i < work->area_count; i++) count_anonymous(work, &work->areas[i]);
  work->area_count = 0;
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

/* The names serve for mappings that no hook saw being made. */
static bool is_shared_memory(const struct mapping_span *mapping, const char *path) {
  return (mapping && mapping->kind == MAPPING_SHARED) || starts_with(path, "/dev/shm/") ||
         starts_with(path, "/memfd:") || starts_with(path, "/SYSV");
}

static void add_area_to_owner(struct work *work, const struct smaps_area *area,
                              const struct mapping_span *mapping, enum capture_owned kind,
                              int64_t resident_bytes) {
  owners_add(&work->pinning.owners,
             (struct capture_owner){mapping ? mapping->site : 0, kind, 1,
                                    (int64_t)(area->end - area->start), resident_bytes});
}

static void count_file(struct work *work, const struct smaps_area *area,
                       const struct mapping_span *mapping, const char *path) {
  bool is_code = object_at(area->start).end;
  /* gVisor calls all pages of a private file mapping anonymous. */
  int64_t written = work->sees_pages ? LESSER(area->anonymous_bytes, area->resident_bytes) : 0;
  int64_t unwritten = area->resident_bytes - written;
  work->out->parts[is_code ? PART_STATIC : PART_FILE] += written;
  work->out->parts[PART_FILE] += unwritten;
  if (!smaps_has_file(area)) return;
  files_add(&work->files, area, path, is_code, written, mapping ? mapping->site : 0);
  if (is_code) return;
  bool is_shared = is_shared_memory(mapping, path);
  work->detail->written_file_bytes += written;
  if (is_shared) work->detail->shared_memory_bytes += unwritten;
  if (written) add_area_to_owner(work, area, mapping, OWNED_WRITTEN, written);
  if (unwritten || is_shared)
    add_area_to_owner(work, area, mapping, is_shared ? OWNED_SHARED : OWNED_FILE, unwritten);
}

static void count_sharing(const struct smaps_area *area, const char *name, void *detail) {
  (void)name;
  ((struct capture_detail *)detail)->pss_bytes += area->pss_bytes;
  ((struct capture_detail *)detail)->private_bytes += area->resident_bytes - area->shared_bytes;
}

static void visit_area(const struct smaps_area *area, const char *name, void *context) {
  struct work *work = context;
  struct capture_breakdown *out = work->out;
  bool after_guard = area->start == work->guard_end;
  out->rss_bytes += area->resident_bytes;
  if (!area->is_quick) count_sharing(area, name, work->detail);

  if (!area->accessible && !area->resident_bytes) {
    if (!smaps_has_file(area) && area->end - area->start <= MAX_GUARD_BYTES)
      work->guard_end = area->end;
  } else if (smaps_has_file(area) || strcmp(name, "[vdso]") == 0) {
    uintptr_t end = area->end;
    const struct mapping_span *mapping = mapping_at(&work->mapped_files, area->start, &end);
    if (holds(work->library, area->start) || spans_hold(&work->own_files, area->start, &end)) {
      out->parts[PART_MEMSPY] += area->resident_bytes;
    } else if (starts_with(name, "/dev/zero") || starts_with(name, "[anon_shmem:")) {
      out->parts[PART_MMAP] += area->resident_bytes; /* shared, and so backed by a file */
      if (mapping) add_area_to_owner(work, area, mapping, OWNED_MAPPINGS, area->resident_bytes);
    } else {
      count_file(work, area, mapping, name);
    }
  } else if (work->sees_pages) {
    work->areas[work->area_count++] = (struct area){*area, strcmp(name, "[heap]") == 0,
                                                    after_guard || strcmp(name, "[stack]") == 0};
    if (work->area_count == BATCH_AREAS) count_batch(work);
  }
}

static void add_segment(const void *start, size_t bytes, void *context) {
  struct work *work = context;
  if (work->own.end < work->own_limit)
    *work->own.end++ = (struct private_span){(uintptr_t)start, (uintptr_t)start + bytes};
}

/* Later mappings mostly lie at lower addresses, so the newest-first copy is nearly sorted. */
static void find_own_spans(struct work *work, size_t capacity) {
  struct private_span *first = work->spans, *last = first;
  size_t count = private_copy_spans(first, capacity);
  work->own = (struct spans){first, first + LESSER(count, capacity)};
  work->own_limit = first + capacity;
  capture_each_segment(add_segment, work);
  for (struct private_span *next = first; next < work->own.end; next++) {
    struct private_span span = *next, *at = next;
    for (; at > first && at[-1].start > span.start; at--) *at = at[-1];
    *at = span;
  }
  for (const struct private_span *next = first + 1; next < work->own.end; next++) {
    if (last->end != next->start) (++last)->start = next->start;
    last->end = next->end;
  }
  work->own.end = last + 1;
  work->own_files = work->own;
  work->library = object_at((uintptr_t)&recorder);
}

static void mark_unmeasured(struct capture_breakdown *out) {
  if (!recorder.heap)
    out->parts[PART_LIVE] = out->parts[PART_STRANDED] = out->parts[PART_RETAINED] = -1;
  if (!recorder.heap || !recorder.host.glibc_heap) out->parts[PART_ROUNDING] = -1;
  if (recorder_has(FEATURE_MMAP)) return;
  out->parts[PART_MMAP] = -1;
  if (!recorder.host.glibc_heap) out->parts[PART_RETAINED] = -1;
}

static void keep_only_files(struct capture_breakdown *out) {
  for (size_t part = 0; part < PART_COUNT; part++)
    if (part != PART_FILE) out->parts[part] = -1;
  notes_warn(
      "resident_unsplit",
      "This kernel does not say which pages are resident, so resident memory is not itemised "
      "beyond mapped files. Under gVisor, which is such a kernel, the total is too high for sparse "
      "data: one written byte can count as 2 MiB. The figures of allocations are not affected.");
}

static int read_areas(struct work *work, bool exact) {
  struct quick_smaps_limits limits = quick_smaps_limits();
  work->presence.avoids_mincore = limits.is_filtered;
  work->pinning.reads_whole_map = limits.is_filtered || limits.uses_swap;
  work->sees_pages = presence_is_knowable(limits.is_filtered);
  if (exact || !work->sees_pages)
    return smaps_read(SMAPS_WITH_COUNTS, &work->buffers, visit_area, work);
  if (limits.is_filtered || limits.uses_swap) return EAGAIN;
  struct quick_smaps quick = quick_smaps_read(&work->buffers, &work->presence, visit_area, work);
  work->out->rss_bytes += quick.library_bytes;
  work->out->parts[PART_FILE] += quick.library_bytes;
  if (!quick.done) return EAGAIN;
  if (work->out->occasion != OCCASION_RUNNING || work->out->rss_bytes <= MAX_ROLLUP_BYTES)
    (void)smaps_read(SMAPS_ROLLUP, &work->buffers, count_sharing, work->detail);
  return 0;
}

static void finish(struct work *work, struct capture_absent *absent) {
  struct capture_detail *detail = work->detail;
  count_batch(work);
  pinning_finish_block(&work->pinning);
  files_rank(&work->files, work->out->files, detail->written_bytes,
             work->pinning.owners.file_sites);
  pinners_rank(&work->pinning.pinners, work->out->pinners);
  owners_rank_by_resident(&work->pinning.owners, detail->owners);
  mark_unmeasured(work->out);
  if (!detail->pss_bytes || !work->sees_pages) detail->pss_bytes = detail->private_bytes = -1;
  if (work->sees_pages) {
    owners_rank_by_absent(&work->pinning.owners, absent->owners);
    absent->level_bytes = GREATER(work->out->heap_level_bytes, 0) + work->out->mmap_level_bytes;
  } else {
    keep_only_files(work->out);
    detail->written_file_bytes = -1;
  }
}

static int measure(struct measurement out, bool exact) {
  memset(&out.breakdown->rss_bytes, 0,
         sizeof *out.breakdown - offsetof(struct capture_breakdown, rss_bytes));
  memset(out.detail, 0, sizeof *out.detail);
  memset(out.absent, 0, sizeof *out.absent);
  size_t count, own_capacity = private_copy_spans(NULL, 0) + SPARE_SPANS;
  size_t mapped_capacity = mappings_copy_spans(NULL, 0, &count) + SPARE_SPANS;
  size_t bytes = sizeof(struct work) + own_capacity * sizeof(struct private_span) +
                 mapped_capacity * sizeof(struct mapping_span);
  struct work *work = private_map(bytes);
  if (!work) return ENOMEM;
  work->out = out.breakdown;
  work->detail = out.detail;
  find_own_spans(work, own_capacity);
  struct mapping_span *mapped = (struct mapping_span *)work->own_limit;
  mappings_copy_spans(mapped, mapped_capacity, &count);
  work->mapped = work->mapped_files = (struct mappings){mapped, mapped + count};
  int error = read_areas(work, exact);
  if (!error) {
    finish(work, out.absent);
    out.keep(out, &work->pinning.owners);
  }
  private_unmap(work, bytes);
  return error;
}

int breakdown_measure(struct measurement out, bool exact) {
  if (!exact && rss_read().bytes >= MIN_QUICK_BYTES && measure(out, false) == 0) return 0;
  return measure(out, true);
}
