/* Reads the tree of Python frames. */
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "capture/site.h"
#include "engines/cpython/model.h"
#include "report/read/reader.h"

struct report_python {
  struct report_python_file *files;
  const char **functions;
  struct capture_python_frame *frames;
  size_t file_count, function_count, frame_count;
};

static const char *copy_text(struct arena *arena, const char *text, size_t length) {
  return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

static void read_file(struct reader *reader, struct report_python *python,
                      const struct capture_python_file *record) {
  struct arena *arena = reader->arena;
  size_t length = strnlen(record->path, record->record.bytes - sizeof *record);
  if (!reader_expect(reader, record->origin < PYTHON_ORIGINS && record->package_at <= length))
    return;
  const char *raw_path = copy_text(arena, record->path, length);
  const char *package = raw_path + record->package_at;
  *ARENA_APPEND(arena, python->files, python->file_count) = (struct report_python_file){
      .path = utf8_valid(arena, raw_path),
      .raw_path = raw_path,
      .package = record->origin == PYTHON_PACKAGE
                     ? utf8_valid(arena, copy_text(arena, package, strcspn(package, "/.")))
                     : NULL,
      .origin = record->origin,
      .file_bytes = not_below_zero(record->file_bytes),
      .modified_ns = not_below_zero(record->modified_ns),
  };
}

/* Frames are added in place, so a copy of a running process may have some whose names came too
 * late for it. Reading ends at the first of those. */
static void read_frames(struct reader *reader, struct report_python *python) {
  const struct capture_python_frames *record;
  READER_EACH(reader, RECORD_PYTHON_FRAMES, record) {
    if (!reader_expect(reader, record->count <= COUNT_OF(record->frames))) return;
    for (size_t i = 0; i < record->count; i++) {
      struct capture_python_frame frame = record->frames[i];
      if (frame.file >= python->file_count || frame.function >= python->function_count ||
          !reader_expect(reader, frame.caller <= python->frame_count))
        return;
      *ARENA_APPEND(reader->arena, python->frames, python->frame_count) = frame;
    }
    if (record->count < COUNT_OF(record->frames)) return;
  }
}

static void warn_of_limits(struct reader *reader, const struct capture_python *record) {
  if (!record->shortened && !record->dropped) return;
  report_warn(
      reader->arena, reader->process, "python_stacks_full",
      "memspy keeps %s Python frames, from %s files and %s functions, and ran short. "
      "Stacks cut to one frame: %s. Stacks dropped, whose memory has no Python line: %s.",
      number_count(CAPTURE_MAX_PYTHON_FRAMES).text, number_count(CAPTURE_MAX_PYTHON_FILES).text,
      number_count(CAPTURE_MAX_PYTHON_FUNCTIONS).text,
      number_count((int64_t)record->shortened).text, number_count((int64_t)record->dropped).text);
}

void cpython_read(struct reader *reader) {
  const struct capture_python *record = reader_next(reader, NULL, RECORD_PYTHON, sizeof *record);
  if (!record) return;
  struct report_python *python = ARENA_NEW(reader->arena, struct report_python, 1);
  const struct capture_python_file *file;
  READER_EACH(reader, RECORD_PYTHON_FILE, file) read_file(reader, python, file);
  const struct capture_python_function *function;
  READER_EACH(reader, RECORD_PYTHON_FUNCTION, function) {
    *ARENA_APPEND(reader->arena, python->functions, python->function_count) =
        reader_tail_text(reader, function, function->name);
  }
  read_frames(reader, python);
  warn_of_limits(reader, record);
  reader->process->python = python;
}

struct report_python_stack report_python_stack(struct arena *arena,
                                               const struct report_python *python, uint32_t id) {
  struct report_python_stack stack = {.inferred = id & SITE_PYTHON_INFERRED};
  id &= ~(SITE_PYTHON_INFERRED | SITE_PYTHON_IMPORT);
  if (!python || id == 0 || id > python->frame_count) return (struct report_python_stack){0};
  stack.is_import = python->frames[id - 1].flags & PYTHON_FRAME_IMPORTS;
  for (uint32_t at = id; at && stack.frame_count < CAPTURE_MAX_PYTHON_DEPTH; stack.frame_count++)
    at = python->frames[at - 1].caller;
  stack.frames = ARENA_NEW(arena, struct report_python_frame, stack.frame_count);
  for (size_t i = 0; i < stack.frame_count; i++) {
    const struct capture_python_frame *frame = &python->frames[id - 1];
    stack.frames[i] = (struct report_python_frame){
        &python->files[frame->file], python->functions[frame->function], REPORT_UNMEASURED};
    if (frame->line) stack.frames[i].line = frame->line;
    stack.truncated |= (frame->flags & PYTHON_FRAME_AFTER_GAP) != 0;
    id = frame->caller;
  }
  return stack;
}
