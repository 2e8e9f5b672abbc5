/* CPython's stacks as places, and which frame in them is the user's own. */
#include <string.h>

#include "base/number.h"
#include "capture/site.h"
#include "engines/cpython/model.h"
#include "features/lines/analyse_own.h"
#include "report/model/engine.h"
#include "report/model/section.h"

static bool starts(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* A package's command, such as bin/vllm, only calls into that package. */
static bool is_launcher(const struct report_python_frame *frame) {
  const char *path = frame->file->path, *name = basename(path);
  return name - path >= 5 && starts(name - 5, "/bin/") && !strstr(name, ".py") &&
         strcmp(frame->function, "<module>") == 0;
}

static bool is_generated(const char *path) {
  ENGINES_EACH(engine)
    if (engine->has_generated && engine->has_generated(path)) return true;
  return false;
}

static bool is_users(const struct report_python_frame *frame, const char *own) {
  const struct report_python_file *file = frame->file;
  if (file->origin == PYTHON_USER) return !is_launcher(frame) && !is_generated(file->path);
  return lines_is_listed(own, file->package) || starts(file->path, "<stdin") ||
         starts(file->path, "<python-input") || starts(file->path, "<ipython-input");
}

static size_t find_own_frame(const struct report_python_stack *stack, const char *own) {
  const struct report_python_frame *frames = stack->frames;
  size_t count = stack->frame_count;
  for (size_t i = 0; i < count; i++)
    if (is_users(&frames[i], own)) return i;
  /* Libraries generate code under this name too, but only `python -c` starts with it. */
  if (!stack->truncated && strcmp(frames[count - 1].file->path, "<string>") == 0)
    for (size_t i = 0; i < count; i++)
      if (strcmp(frames[i].file->path, "<string>") == 0) return i;
  for (size_t i = 0; i < count; i++)
    if (frames[i].file->origin == PYTHON_PACKAGE) return i;
  for (size_t i = 0; i < count; i++)
    if (frames[i].file->origin != PYTHON_MEMSPY) return i;
  return 0;
}

static bool find_stack(const struct analysis *analysis, uint64_t site, struct engine_stack *to) {
  struct report_python_stack stack =
      report_python_stack(analysis->arena, analysis->process->python, site_python(site));
  if (!stack.frame_count) return false;
  *to = (struct engine_stack){
      .frames = ARENA_NEW(analysis->arena, struct report_place, stack.frame_count),
      .frame_count = stack.frame_count,
      .own = find_own_frame(&stack, analysis->choices.own),
      .truncated = stack.truncated};
  for (size_t i = 0; i < stack.frame_count; i++) {
    const struct report_python_frame *frame = &stack.frames[i];
    to->frames[i] = (struct report_place){frame->file->path,    frame->line,       frame->function,
                                          frame->file->package, REPORT_UNMEASURED, true};
  }
  const struct report_python_file *file = stack.frames[to->own].file;
  if (file->modified_ns)
    to->source = (struct report_source){file->raw_path, file->file_bytes, file->modified_ns};
  return true;
}

/* CPython's own code runs without a Python frame as it starts, compiles a script and ends. */
static const char *name_module(const struct report_process *process, const char *module) {
  bool is_interpreter = starts(module, "python") || starts(module, "libpython");
  return process->python && is_interpreter ? "(Python itself)" : NULL;
}

/* The second is NumPy's. */
static const char *const allocators[] = {"pymalloc_*", "PyDataMem_*", "_PyBytes_FromSize", NULL};

static void warn_of_limits(const struct analysis *analysis) {
  const struct report_python *python = analysis->process->python;
  if (!python || (!python->shortened && !python->dropped)) return;
  report_warn(
      analysis->arena, analysis->process, "python_stacks_full",
      "memspy keeps %s Python frames, from %s files and %s functions, and ran short. "
      "Stacks cut to one frame: %s. Stacks dropped, whose memory has no Python line: %s.",
      number_count(CAPTURE_MAX_PYTHON_FRAMES).text, number_count(CAPTURE_MAX_PYTHON_FILES).text,
      number_count(CAPTURE_MAX_PYTHON_FUNCTIONS).text,
      number_count((int64_t)python->shortened).text, number_count((int64_t)python->dropped).text);
}

static const struct report_section section = {.read = cpython_read, .analyse = warn_of_limits};

const struct report_engine cpython_engine = {
    .attached = "python ",
    .section = &section,
    .allocators = allocators,
    .find_stack = find_stack,
    .name_module = name_module,
    .copies_remedy =
        "Python writes a reference count whenever it reads an object, so keep large data in a "
        "NumPy array, a tensor or an Arrow table, not in lists or dicts.",
    .helper_commands = (const char *const[]){"multiprocessing.resource_tracker", NULL},
};
