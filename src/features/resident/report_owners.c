/* Who made the mappings and large blocks that resident pages belong to, and what follows from that
 * for pages that the kernel cannot drop and for address space that was never used. */
#include <string.h>

#include "base/number.h"
#include "features/lines/model.h"
#include "features/resident/report.h"

enum {
  MIN_ADVICE_BYTES = 16 << 20,
  MIN_SHOWN_BYTES = 4 << 20,
  MANY_SEGMENTS = 16, /* more than a data loader has in flight */
};

/* A row that only lends its op to a mapped file is empty, and so is not among reader->rows. */
static void name_op(struct reader *reader, uint32_t id, struct report_owner *owner) {
  uint32_t op = id < reader->row_count ? reader->row_ops[id] : 0;
  if (!op) return;
  owner->path = reader_path(reader, op);
  if (reader->ops[op].is_library) owner->library = reader->ops[op].name;
}

static void set_place(const struct report_process *process, uint64_t site,
                      struct report_owner *owner) {
  const struct report_place *place = report_site_place(process, site);
  if (!place) return;
  owner->file = place->file;
  owner->function = place->function;
  owner->line = place->line;
}

static struct report_owner read_owner(struct reader *reader, const struct capture_owner *from) {
  struct report_owner owner = {
      .kind = from->kind,
      .count = from->count,
      .size_bytes = from->size_bytes,
      .resident_bytes = LESSER(not_below_zero(from->resident_bytes), from->size_bytes),
      .line = REPORT_UNMEASURED};
  name_op(reader, site_row(from->site), &owner);
  set_place(reader->process, from->site, &owner);
  return owner;
}

static const char *op_label(struct arena *arena, const struct report_owner *owner) {
  if (!owner->path.depth && !owner->library) return "(not seen)";
  return report_op_label(arena, &(struct report_op){.path = report_without_helpers(owner->path),
                                                    .library = owner->library});
}

/* "train.py:31", or the op where no line is known. */
static const char *owner_label(struct arena *arena, const struct report_owner *owner) {
  if (owner->file && owner->line >= 0)
    return arena_printf(arena, "%s:%lld", basename(owner->file), (long long)owner->line);
  return op_label(arena, owner);
}

static bool is_same_text(const char *a, const char *b) { return a && b ? !strcmp(a, b) : a == b; }

static bool is_same_owner(struct arena *arena, const struct report_owner *a,
                          const struct report_owner *b) {
  return a->kind == b->kind && a->line == b->line && is_same_text(a->file, b->file) &&
         is_same_text(a->function, b->function) &&
         is_same_text(op_label(arena, a), op_label(arena, b));
}

static int by_resident_bytes(const void *a, const void *b) {
  const struct report_owner *first = a, *second = b;
  return COMPARE(second->resident_bytes, first->resident_bytes);
}

/* Sites whose stacks differ only inside libraries are one owner. */
void owners_read(struct reader *reader, const struct capture_owner *owners,
                 struct report_resident *resident) {
  resident->owners = ARENA_NEW(reader->arena, struct report_owner, CAPTURE_OWNERS);
  for (const struct capture_owner *from = owners;
       from < owners + CAPTURE_OWNERS && from->size_bytes > 0 && from->kind < OWNED_KINDS; from++) {
    struct report_owner owner = read_owner(reader, from), *at = resident->owners;
    const struct report_owner *end = at + resident->owner_count;
    while (at < end && !is_same_owner(reader->arena, at, &owner)) at++;
    if (at == end) {
      resident->owners[resident->owner_count++] = owner;
      continue;
    }
    at->count += owner.count;
    at->size_bytes = saturated_sum(at->size_bytes, owner.size_bytes);
    at->resident_bytes = saturated_sum(at->resident_bytes, owner.resident_bytes);
  }
  arena_sort(reader->arena, resident->owners, resident->owner_count, sizeof *resident->owners,
             by_resident_bytes);
}

static bool is_itemised(const struct report_space *space) {
  return space->source == SOURCE_MALLOC || space->source == SOURCE_MMAP;
}

/* A count from well below a space's peak says nothing of the blocks that were live at that peak. */
static void read_untouched(struct reader *reader, const struct capture_absent *absent) {
  struct report_process *process = reader->process;
  for (size_t i = 0; i < process->space_count; i++) {
    struct report_space *space = &process->spaces[i];
    bool is_known =
        absent && is_itemised(space) && absent->level_bytes >= space->peak_bytes / 5 * 4;
    space->untouched_bytes = is_known ? 0 : REPORT_UNMEASURED;
    for (size_t j = 0; j < space->op_count; j++)
      space->ops[j].untouched_bytes = space->untouched_bytes;
  }
  for (size_t i = 0; absent && i < CAPTURE_OWNERS && absent->owners[i].size_bytes > 0; i++) {
    const struct capture_owner *owner = &absent->owners[i];
    uint32_t id = site_row(owner->site);
    struct report_op *op = id < reader->row_count ? reader->rows[id] : NULL;
    if (!op || op->untouched_bytes < 0) continue;
    int64_t bytes = not_below_zero(owner->size_bytes - not_below_zero(owner->resident_bytes));
    bytes = LESSER(bytes, op->at_peak_bytes - op->untouched_bytes);
    op->untouched_bytes += bytes;
    struct report_space *space = &process->spaces[report_space_of(process, op) - process->spaces];
    space->untouched_bytes += bytes;
    const struct report_site *site = report_find_site(space->sites, owner->site);
    if (site)
      space->sites->items[site - space->sites->items].figures.untouched_bytes =
          LESSER(bytes, site->figures.at_peak_bytes);
  }
}

static void ask_for_places(struct reader *reader, const struct capture_detail *detail) {
  for (size_t i = 0; i < CAPTURE_OWNERS && detail->owners[i].size_bytes > 0; i++)
    *ARENA_APPEND(reader->arena, reader->more_sites, reader->more_site_count) =
        detail->owners[i].site;
}

static void read_before_lines(struct reader *reader) {
  const struct capture_resident_detail *detail =
      reader_next(reader, NULL, RECORD_RESIDENT_DETAIL, sizeof *detail);
  bool has_absent = detail && detail->absent_count;
  read_untouched(reader, has_absent ? &detail->absent[detail->absent_count % 2] : NULL);
  for (size_t slot = 0; detail && slot < 2; slot++) {
    ask_for_places(reader, &detail->now[slot]);
    ask_for_places(reader, &detail->near_peak[slot]);
  }
}

const struct report_section owners_section = {.read = read_before_lines};

const char *owners_file_label(struct arena *arena, const char *path) {
  const char *model = strstr(path, "/models--"), *end = model ? strstr(model, "/blobs/") : NULL;
  if (!end) return basename(path);
  model += strlen("/models--");
  const char *gap = strstr(model, "--");
  if (!gap || gap > end) return arena_printf(arena, "%.*s", (int)(end - model), model);
  return arena_printf(arena, "%.*s/%.*s", (int)(gap - model), model, (int)(end - gap - 2), gap + 2);
}

/* NULL if there is none. */
static const struct report_owner *largest_of(const struct report_resident *resident,
                                             enum capture_owned kind) {
  for (size_t i = 0; i < resident->owner_count; i++)
    if (resident->owners[i].kind == kind) return &resident->owners[i];
  return NULL;
}

#define SHARED_REMEDY                                                                           \
  "The kernel cannot drop it, and it counts against /dev/shm and a container's limit. A batch " \
  "from a DataLoader worker keeps its whole segment: keep a .clone() of what you need."

static bool advise_on_resident_shared(struct arena *arena, struct report_process *process,
                                      const struct report_resident *resident) {
  const struct report_owner *owner = largest_of(resident, OWNED_SHARED);
  int64_t bytes = resident->shared_memory_bytes;
  if (!owner || bytes < MIN_ADVICE_BYTES ||
      bytes < resident->rss_bytes / (owner->count >= MANY_SEGMENTS ? 20 : 4))
    return false;
  report_advise(arena, process, "shared_memory",
                "%s of the %s resident is shared memory, %s of it in %s segment%s mapped by %s. %s",
                number_bytes(bytes).text, number_bytes(resident->rss_bytes).text,
                number_bytes(owner->resident_bytes).text, number_count(owner->count).text,
                owner->count == 1 ? "" : "s", owner_label(arena, owner),
                owner->count >= MANY_SEGMENTS
                    ? SHARED_REMEDY
                    : "The kernel cannot drop it, and it counts against a container's limit.");
  return true;
}

/* Segments that another process wrote, and this one keeps without reading, are not in its RSS. */
static void advise_on_mapped_shared(struct arena *arena, struct report_process *process) {
  const struct report_space *space = report_host_space(process, SOURCE_SHARED);
  if (!space || !space->op_count || space->peak_bytes < 4 * MIN_ADVICE_BYTES) return;
  int64_t segments = 0;
  for (size_t i = 0; i < space->class_count; i++)
    segments = GREATER(segments, space->classes[i].total_blocks);
  if (segments < MANY_SEGMENTS) return;
  struct report_owner owner = {.path = space->ops->path, .library = space->ops->library};
  const struct report_site *most = NULL;
  for (size_t i = 0; space->sites && i < space->sites->count; i++)
    if (!most || space->sites->items[i].figures.at_peak_bytes > most->figures.at_peak_bytes)
      most = &space->sites->items[i];
  if (most) set_place(process, most->key, &owner);
  report_advise(arena, process, "shared_memory",
                "Up to %s of shared memory was mapped at once, most of it by %s. RSS leaves out "
                "what only another process has touched. " SHARED_REMEDY,
                number_bytes(space->peak_bytes).text, owner_label(arena, &owner));
}

static void note_written(struct arena *arena, struct report_process *process,
                         const struct report_resident *resident) {
  const struct report_owner *owner = largest_of(resident, OWNED_WRITTEN);
  int64_t bytes = resident->written_file_bytes;
  if (!owner || bytes < GREATER(MIN_ADVICE_BYTES, resident->rss_bytes / 20)) return;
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

void owners_advise(struct arena *arena, struct report_process *process) {
  const struct report_resident *now = process->resident_now;
  if (!now) {
    advise_on_mapped_shared(arena, process);
    return;
  }
  const struct report_resident *peak =
      process->resident_near_peak ? process->resident_near_peak : now;
  note_written(arena, process, now->written_file_bytes > peak->written_file_bytes ? now : peak);
  if (!advise_on_resident_shared(arena, process,
                                 now->shared_memory_bytes > peak->shared_memory_bytes ? now : peak))
    advise_on_mapped_shared(arena, process);
}

/* The tables of ops already tell of the blocks that are resident as a whole. */
static bool is_worth_showing(const struct report_owner *owner, int64_t rss_bytes) {
  if (owner->kind == OWNED_BLOCKS && owner->resident_bytes > owner->size_bytes / 4 * 3)
    return false;
  return owner->resident_bytes >= GREATER(MIN_SHOWN_BYTES, rss_bytes / 20);
}

void owners_write_text(struct page *page, const struct report_resident *resident) {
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
