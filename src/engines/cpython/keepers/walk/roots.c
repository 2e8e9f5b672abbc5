#include "engines/cpython/keepers/walk/roots.h"

#include <string.h>

#include "engines/cpython/interpreter/frames.h"
#include "engines/cpython/keepers/walk/objects.h"
#include "engines/cpython/keepers/walk/types.h"
#include "engines/cpython/stacks/record_names.h"

enum {
  MAX_THREADS = 4096,
  MAX_FRAMES = 1024,  /* of a deeper stack, the outermost */
  SPECIAL_NAMES = 16, /* __name__ and __file__ are among a module's first */
};

static struct python_frame_details details;

static const char *text_of(uintptr_t text) {
  python_read_text(&(struct python_reader){PYTHON_DIRECT}, text, details.file, sizeof details.file);
  return details.file;
}

/* Asking the dict could compare the name with a key of the program's own class. */
static uintptr_t find_value(uintptr_t dict, const char *name) {
  void *key, *value;
  ssize_t at = 0;
  for (int i = 0; i < SPECIAL_NAMES && python_api.PyDict_Next((void *)dict, &at, &key, &value); i++)
    if (object_is_text((uintptr_t)key) && strcmp(text_of((uintptr_t)key), name) == 0)
      return (uintptr_t)value;
  return 0;
}

static uintptr_t find_text(uintptr_t dict, const char *name) {
  uintptr_t value = find_value(dict, name);
  return value && object_is_text(value) ? value : 0;
}

static uintptr_t loaders_path;

static void take_path(struct edge edge) {
  if (edge.label == LABEL_VARIABLES && !loaders_path) loaders_path = find_text(edge.to, "path");
  if (edge.label == LABEL_ATTRIBUTE && object_is_text(edge.to) &&
      strcmp(text_of((uintptr_t)edge.name), "path") == 0)
    loaders_path = edge.to;
}

/* Python deletes the main script's __file__ when the script ends. Its loader keeps the path. */
uintptr_t roots_file_of(uintptr_t globals) {
  loaders_path = find_text(globals, "__file__");
  uintptr_t loader = loaders_path ? 0 : find_value(globals, "__loader__");
  if (loader) object_each_named(loader, false, take_path);
  return loaders_path;
}

static void offer_module(const struct root_visitor *visitor, uintptr_t module, uintptr_t globals) {
  uintptr_t name = globals ? find_text(globals, "__name__") : 0;
  if (!name) return;
  uintptr_t file = find_text(globals, "__file__");
  bool is_users = strcmp(text_of(name), "__main__") == 0 ||
                  (file && python_origin_of(text_of(file)) == PYTHON_USER);
  visitor->module(module, globals, (const void *)name, is_users);
}

static void each_frame(const struct root_visitor *visitor, uintptr_t at) {
  static uintptr_t frames[MAX_FRAMES];
  struct python_reader reader = {PYTHON_DIRECT};
  size_t count = 0;
  for (; at && graph_spend(1); at = python_read_frame(&reader, at).previous)
    frames[count++ % MAX_FRAMES] = at;
  for (size_t i = 1; i <= LESSER(count, MAX_FRAMES); i++) {
    struct python_frame frame = python_read_frame(&reader, frames[(count - i) % MAX_FRAMES]);
    if (!python_describe_frame(&reader, &frame, &details)) continue;
    enum python_origin origin = python_origin_of(details.file);
    if (origin == PYTHON_MEMSPY) continue;
    if (visitor->frame)
      visitor->frame(frame.address, (const void *)word_at(frame.code + python_layout.code_name),
                     origin == PYTHON_USER);
    if (visitor->module)
      offer_module(visitor, 0, word_at(frame.address + python_layout.frame_globals));
  }
}

void roots_each(const struct root_visitor *visitor) {
  void *modules = python_api.PyImport_GetModuleDict(), *key, *value;
  for (ssize_t at = 0;
       visitor->module && python_api.PyDict_Next(modules, &at, &key, &value) && graph_spend(16);)
    if (type_of((uintptr_t)value)->shape == SHAPE_MODULE)
      offer_module(visitor, (uintptr_t)value, object_dict((uintptr_t)value));
  /* A thread's state may be deleted without the GIL, though not while it has frames. */
  struct python_reader reader = {PYTHON_PROBED};
  uintptr_t thread =
      (uintptr_t)python_api.PyInterpreterState_ThreadHead(python_api.PyInterpreterState_Main());
  for (int i = 0; thread && i < MAX_THREADS; i++) {
    each_frame(visitor, python_top_frame(&reader, thread));
    thread = python_read_word(&reader, thread + python_layout.thread_next);
  }
}
