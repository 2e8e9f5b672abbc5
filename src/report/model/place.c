#include "report/model/place.h"

#include <string.h>

#include "base/buffer.h"

static const char *with_line(struct arena *arena, const char *file, int64_t line) {
  return line < 0 ? file : arena_printf(arena, "%s:%lld", file, (long long)line);
}

/* Many files are called __init__.py or mod.rs, so those keep their folder. */
static const char *short_file(const char *file) {
  const char *name = *file == '<' ? file : basename(file);
  if (name == file || (strncmp(name, "__", 2) != 0 && strcmp(name, "mod.rs") != 0)) return name;
  const char *slash = memrchr(file, '/', (size_t)(name - 1 - file));
  return slash ? slash + 1 : file;
}

const char *report_place_label(struct arena *arena, const struct report_place *place) {
  if (place->file) return with_line(arena, short_file(place->file), place->line);
  if (place->function) return place->function;
  if (!place->library) return "(generated code)";
  return arena_printf(arena, "%s+0x%llx", place->library, (unsigned long long)place->offset);
}

const char *report_place_in_function(struct arena *arena, const struct report_place *place) {
  const char *label = report_place_label(arena, place);
  return place->file && place->function ? arena_printf(arena, "%s (%s)", place->function, label)
                                        : label;
}

const char *report_place_describe(struct arena *arena, const struct report_place *place) {
  const char *where = place->file ? with_line(arena, place->file, place->line) : place->library;
  if (!place->function) return place->file ? where : report_place_label(arena, place);
  return where ? arena_printf(arena, "%s (%s)", place->function, where) : place->function;
}

static int by_text(const char *a, const char *b) {
  if (a == b) return 0;
  return a && b ? strcmp(a, b) : COMPARE(!a, !b);
}

int report_by_place(const void *a, const void *b) {
  const struct report_place *first = a, *second = b;
  int order = COMPARE(first->line, second->line);
  if (!order) order = COMPARE(first->offset, second->offset);
  if (!order) order = by_text(first->file, second->file);
  if (!order) order = by_text(first->function, second->function);
  return order ? order : by_text(first->library, second->library);
}
