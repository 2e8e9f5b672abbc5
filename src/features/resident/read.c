/* Copies the measurements of resident memory and of holes. */
#include "capture/site.h"
#include "features/resident/model.h"
#include "features/resident/section.h"
#include "report/read/reader.h"

static struct report_stranded *read_stranded(struct reader *reader,
                                             const struct capture_pinner *pinners, size_t *count) {
  struct report_stranded *list = ARENA_NEW(reader->arena, struct report_stranded, CAPTURE_PINNERS);
  *count = 0;
  for (const struct capture_pinner *at = pinners; at < pinners + CAPTURE_PINNERS && at->row; at++) {
    /* A row may be newer than the copy of a running process, or emptied by a reset. */
    const struct report_op *op = at->row < reader->row_count ? reader->rows[at->row] : NULL;
    if (op && at->bytes > 0)
      list[(*count)++] = (struct report_stranded){op->path, op->library, at->bytes};
  }
  return list;
}

static struct report_occasion read_moment(struct reader *reader, int64_t clock_ns,
                                          uint32_t occasion) {
  const struct capture_resident *resident =
      reader_next(reader, NULL, RECORD_RESIDENT, sizeof *resident);
  return (struct report_occasion){
      reader_since_start(reader, clock_ns),
      resident ? reader_since_start(reader, resident->active_clock_ns) : 0,
      occasion == OCCASION_EXIT, occasion == OCCASION_REQUEST};
}

static struct report_owner *read_owners(struct reader *reader, const struct capture_owner *owners,
                                        size_t most, uint32_t kinds, size_t *count) {
  struct report_owner *list = ARENA_NEW(reader->arena, struct report_owner, most + 1);
  for (const struct capture_owner *from = owners; from < owners + most && from->size_bytes > 0;
       from++) {
    if (from->kind >= kinds) continue;
    struct report_owner *owner = &list[(*count)++];
    *owner = (struct report_owner){
        .kind = from->kind,
        .site = from->site,
        .place.line = REPORT_UNMEASURED,
        .count = from->count,
        .size_bytes = from->size_bytes,
        .resident_bytes = LESSER(not_below_zero(from->resident_bytes), from->size_bytes)};
    /* A row that only lends its op to a mapped file is empty, and so is not among reader->rows. */
    uint32_t op =
        site_row(from->site) < reader->row_count ? reader->row_ops[site_row(from->site)] : 0;
    if (!op) continue;
    owner->path = reader_path(reader, op);
    if (reader->ops[op].is_library) owner->library = reader->ops[op].name;
  }
  return list;
}

/* NULL if the capture has none for this count of its list. */
static const struct capture_owner_list *find_list(struct reader *reader, enum capture_list list,
                                                  uint64_t serial) {
  const struct capture_owner_list *record;
  READER_EACH(reader, RECORD_OWNER_LIST, record) {
    size_t bytes = sizeof *record + record->count * sizeof *record->owners;
    if (record->list == list && record->serial == serial &&
        reader_expect(reader, bytes <= record->record.bytes))
      return record;
  }
  return NULL;
}

/* All owners if there is a list, and otherwise the largest. */
static struct report_owner *read_sites(struct reader *reader, const struct capture_owner_list *list,
                                       const struct capture_owner *largest, size_t *count) {
  return list ? read_owners(reader, list->owners, list->count, OWNED_LIVE + 1, count)
              : read_owners(reader, largest, CAPTURE_OWNERS, OWNED_KINDS, count);
}

static int by_resident_bytes(const void *a, const void *b) {
  const struct report_mapped_file *first = a, *second = b;
  return COMPARE(second->resident_bytes, first->resident_bytes);
}

static void read_files(struct reader *reader, const struct capture_file *files,
                       const struct capture_detail *detail, const struct capture_owner_list *list,
                       struct report_resident *resident) {
  for (const struct capture_file *at = files; at < files + CAPTURE_FILES && at->mapped_bytes > 0;
       at++)
    *ARENA_APPEND(reader->arena, resident->files, resident->file_count) =
        (struct report_mapped_file){reader_text(reader, at->path, sizeof at->path),
                                    at->mapped_bytes,
                                    GREATER(at->resident_bytes, REPORT_UNMEASURED),
                                    detail && detail->written_file_bytes >= 0
                                        ? not_below_zero(detail->written_bytes[at - files])
                                        : REPORT_UNMEASURED,
                                    at->is_code,
                                    list ? list->file_sites[at - files] : 0};
  arena_sort(reader->arena, resident->files, resident->file_count, sizeof *resident->files,
             by_resident_bytes);
}

/* `detail` is NULL in a capture from before it was recorded. */
static void read_detail(struct reader *reader, const struct capture_detail *detail,
                        const struct capture_owner_list *list, struct report_resident *resident) {
  resident->written_file_bytes = resident->shared_memory_bytes = REPORT_UNMEASURED;
  resident->pss_bytes = resident->private_bytes = REPORT_UNMEASURED;
  if (!detail) return;
  resident->written_file_bytes = LESSER(detail->written_file_bytes, resident->file_bytes);
  resident->shared_memory_bytes =
      LESSER(detail->shared_memory_bytes,
             resident->file_bytes - not_below_zero(resident->written_file_bytes));
  resident->pss_bytes = LESSER(detail->pss_bytes, resident->rss_bytes);
  resident->private_bytes = LESSER(detail->private_bytes, resident->rss_bytes);
  resident->stack_bytes = not_below_zero(LESSER(detail->stack_bytes, resident->static_bytes));
  resident->thread_arena_bytes =
      not_below_zero(LESSER(detail->thread_arena_bytes, resident->retained_bytes));
  resident->owners = read_sites(reader, NULL, detail->owners, &resident->owner_count);
  resident->sites = read_sites(reader, list, detail->owners, &resident->site_count);
  resident->unlisted_bytes = list ? not_below_zero(list->unlisted_bytes) : 0;
}

static struct report_resident *read_breakdown(struct reader *reader,
                                              const struct capture_resident *record,
                                              const struct capture_breakdown *from,
                                              const struct capture_detail *detail,
                                              const struct capture_owner_list *list) {
  int64_t parts[PART_COUNT], left = GREATER(from->rss_bytes, 0);
  for (size_t i = 0; i < PART_COUNT; i++) {
    parts[i] = from->parts[i] < 0 ? REPORT_UNMEASURED : LESSER(from->parts[i], left);
    left -= GREATER(parts[i], 0);
  }
  struct report_resident *resident = ARENA_NEW(reader->arena, struct report_resident, 1);
  *resident = (struct report_resident){
      .rss_bytes = GREATER(from->rss_bytes, 0),
      .block_bytes = parts[PART_LIVE],
      .rounding_bytes = parts[PART_ROUNDING],
      .stranded_bytes = parts[PART_STRANDED],
      .retained_bytes = parts[PART_RETAINED],
      .mmap_bytes = parts[PART_MMAP],
      .file_bytes = parts[PART_FILE],
      .static_bytes = parts[PART_STATIC],
      .memspy_bytes = parts[PART_MEMSPY],
      .unexplained_bytes = left,
      .moment = read_moment(reader, from->clock_ns, from->occasion),
      .heap_live_bytes = from->heap_level_bytes,
      .mmap_live_bytes = from->mmap_level_bytes,
      .thread_top_bytes = from->glibc_heap ? LESSER(from->thread_top_bytes, parts[PART_RETAINED])
                                           : REPORT_UNMEASURED,
      .glibc_heap = from->glibc_heap,
      .measurements = record->measurements,
      .total_pause_ns = record->total_pause_ns,
      .longest_pause_ns = record->longest_pause_ns,
  };
  resident->stranded_by = read_stranded(reader, from->pinners, &resident->stranded_count);
  read_files(reader, from->files, detail, list, resident);
  read_detail(reader, detail, list, resident);
  return resident;
}

static struct report_holes *read_scan(struct reader *reader,
                                      const struct capture_hole_scans *scans) {
  if (!scans->count) return NULL;
  const struct capture_hole_scan *scan = &scans->slots[scans->count % 2];
  struct report_holes *holes = ARENA_NEW(reader->arena, struct report_holes, 1);
  *holes = (struct report_holes){
      .reserved_bytes = GREATER(scan->reserved_bytes, 0),
      .free_bytes = GREATER(scan->free_bytes, 0),
      .largest_free_bytes = GREATER(scan->largest_free_bytes, 0),
      .count = GREATER(scan->holes, 0),
      .ranges = GREATER(scan->ranges, 0),
      .stranded_bytes = GREATER(scan->pinned_free_bytes, 0),
      .outside_bytes = GREATER(scan->outside_bytes, 0),
      .request_bytes = GREATER(scan->request_bytes, 0),
      .moment = read_moment(reader, scan->clock_ns, scan->occasion),
  };
  holes->stranded_by = read_stranded(reader, scan->pinners, &holes->stranded_count);
  return holes;
}

static void read_holes(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_holes *record;
  READER_EACH(reader, RECORD_HOLES, record) {
    if (!reader_expect(reader, record->space < process->space_count)) return;
    struct report_space *space = &process->spaces[record->space];
    if (!reader_expect(reader, !space->holes)) return;
    if (!(space->holes = read_scan(reader, &record->now))) continue;
    space->holes->at_failure = read_scan(reader, &record->at_failure);
  }
}

void resident_read(struct reader *reader) {
  struct report_process *process = reader->process;
  read_holes(reader);
  const struct capture_resident *record =
      reader_next(reader, NULL, RECORD_RESIDENT, sizeof *record);
  const struct capture_resident_detail *detail =
      reader_next(reader, NULL, RECORD_RESIDENT_DETAIL, sizeof *detail);
  if (!record || !record->now.count) return;
  size_t now = record->now.count % 2, peak = record->near_peak.count % 2;
  process->resident_now = read_breakdown(reader, record, &record->now.slots[now],
                                         detail ? &detail->now[now] : NULL, NULL);
  if (record->near_peak.count)
    process->resident_near_peak = read_breakdown(
        reader, record, &record->near_peak.slots[peak], detail ? &detail->near_peak[peak] : NULL,
        find_list(reader, LIST_NEAR_PEAK, record->near_peak.count));
}

void untouched_read(struct reader *reader) {
  const struct capture_resident_detail *detail =
      reader_next(reader, NULL, RECORD_RESIDENT_DETAIL, sizeof *detail);
  if (!detail || !detail->absent_count) return;
  const struct capture_absent *from = &detail->absent[detail->absent_count % 2];
  struct report_absent *absent = ARENA_NEW(reader->arena, struct report_absent, 1);
  absent->level_bytes = from->level_bytes;
  absent->owners = read_sites(reader, find_list(reader, LIST_ABSENT, detail->absent_count),
                              from->owners, &absent->owner_count);
  reader->process->absent = absent;
}
