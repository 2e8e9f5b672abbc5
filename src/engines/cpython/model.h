/* Python's stacks, which sites refer to by id. */
#pragma once

#include "base/arena.h"
#include "engines/cpython/stacks/format.h"

struct report_python_file {
  const char *path;     /* absolute, unless the file was not found or is not a file */
  const char *raw_path; /* for opening: `path` spells out bytes that are not UTF-8 */
  const char *package;  /* "torch", if it is installed; otherwise NULL */
  enum python_origin origin;
  /* Both are 0 unless the file was known to be the one that ran. */
  int64_t file_bytes, modified_ns;
};

struct report_python_frame {
  const struct report_python_file *file;
  const char *function;
  int64_t line; /* or REPORT_UNMEASURED */
};

struct report_python_stack {
  struct report_python_frame *frames; /* innermost first */
  size_t frame_count;
  bool is_import; /* the innermost frame began an import, whose own frames are left out */
  bool truncated; /* some outer frames are missing */
  bool inferred;  /* another thread allocated, which this stack started or was waiting for */
};

struct report_python {
  struct report_python_file *files;
  const char **functions;
  struct capture_python_frame *frames;
  size_t file_count, function_count, frame_count;
  uint64_t shortened, dropped; /* stacks, for lack of room */
};

struct reader;
void cpython_read(struct reader *reader);

/* `id` is as the recorder gave it, with its flags. An id that is 0 or unknown has no frames, nor
 * has any if `python` is NULL. */
struct report_python_stack report_python_stack(struct arena *arena,
                                               const struct report_python *python, uint32_t id);
