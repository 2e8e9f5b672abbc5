#include "report/model/path.h"

#include <string.h>

#include "base/buffer.h"

/* `path.depth` if there is none. */
static size_t find_kind(struct report_path path, size_t from, enum tag_kind kind) {
  while (from < path.depth && report_kind_at(path, from) != kind) from++;
  return from;
}

struct report_path report_without_operators(struct report_path path) {
  size_t depth = 0;
  while (depth < path.depth && !tag_is_operator(report_kind_at(path, depth))) depth++;
  path.depth = depth;
  return path;
}

struct report_path report_without_helpers(struct report_path path) {
  path.depth = find_kind(path, 0, TAG_HELPER);
  return path;
}

size_t report_layer_depth(struct report_path path) {
  for (size_t depth = report_without_helpers(path).depth; depth; depth--) {
    enum tag_kind kind = report_kind_at(path, depth - 1);
    if (kind == TAG_LAYER || kind == TAG_AUTOGRAD) return depth;
  }
  return find_kind(path, 0, TAG_OPERATOR);
}

const char *report_operator_name(struct report_path path) {
  size_t at = find_kind(path, report_layer_depth(path), TAG_OPERATOR);
  return path.names[LESSER(at, path.depth - 1)];
}

static size_t count_digits(const char *text) { return strspn(text, "0123456789"); }

bool report_is_index(const char *part) {
  size_t digits = count_digits(part);
  return digits && strchr("./ ", part[digits]); /* or the end of the text */
}

const char *report_fold_label(struct arena *arena, const char *label) {
  struct buffer folded = {.arena = arena};
  const char *rest = label;
  for (const char *dot = strchr(label, '.'); dot; dot = strchr(dot + 1, '.')) {
    if (!report_is_index(dot + 1)) continue;
    buffer_add(&folded, rest, (size_t)(dot - rest));
    buffer_puts(&folded, ".*");
    rest = dot + 1 + count_digits(dot + 1);
  }
  if (rest == label) return label;
  buffer_puts(&folded, rest);
  return folded.text;
}

const char *report_repeated(struct arena *arena, const char *folded, size_t count) {
  return arena_printf(arena, "%s x%zu", folded, count);
}
