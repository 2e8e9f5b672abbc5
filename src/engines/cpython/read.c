/* Reads the tree of Python frames. */
#include <string.h>

#include "base/utf8.h"
#include "engines/cpython/model.h"
#include "report/read/reader.h"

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
  python->shortened = record->shortened;
  python->dropped = record->dropped;
  reader->process->python = python;
}
