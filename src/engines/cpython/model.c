#include "engines/cpython/model.h"

#include "capture/site.h"
#include "report/model/fields.h"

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
