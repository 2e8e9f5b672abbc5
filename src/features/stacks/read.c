/* Reads call stacks into the model. */
#include <limits.h>
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "capture/site.h"
#include "features/stacks/format.h"
#include "features/stacks/model.h"
#include "features/stacks/section.h"
#include "report/read/reader.h"

static void read_modules(struct reader *reader, struct report_modules *modules) {
  const struct capture_module *record;
  READER_EACH(reader, RECORD_MODULE, record) {
    if (!reader_expect(reader, record->build_id_bytes <= sizeof record->build_id &&
                                   modules->count < CAPTURE_MAX_MODULES))
      return;
    struct buffer id = {.arena = reader->arena};
    for (size_t i = 0; i < record->build_id_bytes; i++)
      buffer_printf(&id, "%02x", record->build_id[i]);
    const char *path = reader_tail_text(reader, record, record->path);
    int capacity = (int)LESSER(record->record.bytes - sizeof *record, PATH_MAX);
    const char *raw_path = arena_printf(reader->arena, "%.*s", capacity, record->path);
    *ARENA_APPEND(reader->arena, modules->items, modules->count) = (struct report_module){
        path, basename(path), id.text, record->file_bytes, record->modified_ns, raw_path};
  }
}

static struct report_frame *read_frames(struct reader *reader, const uint64_t *words,
                                        size_t count) {
  const struct report_modules *modules = reader->process->modules;
  struct report_frame *frames = ARENA_NEW(reader->arena, struct report_frame, count);
  for (size_t i = 0; i < count; i++) {
    uint64_t id = words[i] >> FRAME_OFFSET_BITS;
    frames[i].line = REPORT_UNMEASURED;
    if (id == FRAME_NO_MODULE || !reader_expect(reader, id < modules->count)) continue;
    frames[i].module = &modules->items[id];
    frames[i].offset = words[i] - (id << FRAME_OFFSET_BITS);
  }
  return frames;
}

/* A capture from before sites has a record for each stack of each op, with its figures. */
static void read_stack(struct reader *reader, const struct capture_stack *record,
                       const struct capture_space *heap) {
  size_t bytes = sizeof *record + record->frame_count * sizeof *record->frames;
  if (!reader_expect(reader, record->row < reader->row_count && bytes <= record->record.bytes &&
                                 record->frame_count <= CAPTURE_MAX_FRAMES))
    return;
  /* The same rule as for the row's cells. */
  bool saved = record->seen_peak >= heap->peak_bytes &&
               reader->process->spaces->live_bytes <= heap->peak_bytes;
  struct report_site_figures figures = {
      .allocs = not_below_zero((int64_t)record->counts.allocs),
      .frees = not_below_zero((int64_t)record->counts.frees),
      .total_bytes = not_below_zero((int64_t)record->counts.total_bytes),
      .live_bytes = not_below_zero(record->live_bytes),
      .at_peak_bytes = not_below_zero(saved ? record->at_peak_bytes : record->live_bytes),
  };
  struct report_op *op = reader->rows[record->row];
  if (!op || !op->stacks) return;
  if (!record->frame_count) {
    report_add_site_figures(&op->stacks->skipped, &figures);
  } else if (figures.allocs || figures.frees || figures.live_bytes) {
    *ARENA_APPEND(reader->arena, op->stacks->items, op->stacks->count) =
        (struct report_stack){.figures = figures,
                              .frames = read_frames(reader, record->frames, record->frame_count),
                              .frame_count = record->frame_count,
                              .truncated = record->truncated};
  }
}

static void read_site_stacks(struct reader *reader, struct report_modules *modules) {
  const struct capture_native_stack *record;
  READER_EACH(reader, RECORD_NATIVE_STACK, record) {
    size_t bytes = sizeof *record + record->frame_count * sizeof *record->frames;
    if (!reader_expect(reader, record->id > 0 && record->id <= CAPTURE_MAX_NATIVE_STACKS &&
                                   bytes <= record->record.bytes && record->frame_count > 0 &&
                                   record->frame_count <= CAPTURE_MAX_FRAMES))
      return;
    while (modules->site_stack_count <= record->id)
      (void)ARENA_APPEND(reader->arena, modules->site_stacks, modules->site_stack_count);
    modules->site_stacks[record->id] =
        (struct report_stack){.frames = read_frames(reader, record->frames, record->frame_count),
                              .frame_count = record->frame_count,
                              .truncated = record->truncated,
                              .id = record->id};
  }
}

void stacks_read(struct reader *reader) {
  struct arena *arena = reader->arena;
  struct report_process *process = reader->process;
  const struct capture_stack_settings *settings =
      reader_next(reader, NULL, RECORD_STACK_SETTINGS, sizeof *settings);
  if (!settings) return;
  const struct capture_space *heap = reader_next(reader, NULL, RECORD_SPACE, sizeof *heap);
  if (!reader_expect(reader, heap && settings->min_block_bytes >= 0)) return;
  if (settings->abandoned) {
    report_warn(arena, process, "stacks_abandoned",
                "Call stacks were given up: memory ran out, or a signal handler kept a thread from "
                "finishing one. Other figures are not affected.");
    return;
  }
  if (settings->beyond_limit)
    report_warn(arena, process, "too_many_stacks",
                "Blocks whose call stack found no room, of the %s that are kept: %s. They are "
                "shown as skipped; a larger MEMSPY_STACKS makes fewer stacks.",
                number_count(CAPTURE_MAX_STACKS).text,
                number_count(not_below_zero((int64_t)settings->beyond_limit)).text);

  process->modules = ARENA_NEW(arena, struct report_modules, 1);
  process->modules->min_block_bytes = settings->min_block_bytes;
  read_modules(reader, process->modules);

  struct report_op *ops = process->spaces->ops;
  size_t op_count = process->spaces->op_count;
  for (size_t i = 0; i < op_count; i++)
    if (ops[i].library) ops[i].stacks = ARENA_NEW(arena, struct report_stacks, 1);
  read_site_stacks(reader, process->modules);
  const struct capture_stack *record;
  size_t framed_count = 0;
  READER_EACH(reader, RECORD_STACK, record) {
    framed_count += record->frame_count > 0;
    if (!reader_expect(reader, framed_count <= CAPTURE_MAX_STACKS)) return;
    read_stack(reader, record, heap);
  }
}
