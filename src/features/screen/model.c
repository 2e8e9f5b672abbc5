#include "features/screen/model.h"

#include <string.h>

#include "base/buffer.h"
#include "features/lines/model.h"
#include "report/model/engine.h"

struct screen_holder screen_named(const char *label) {
  return (struct screen_holder){.label = label, .key = label};
}

struct screen_holder screen_imports(void) {
  return (struct screen_holder){.label = REPORT_IMPORTS, .key = REPORT_IMPORTS, .is_imports = true};
}

/* Where the part of a repeated block ends: after "mlp" in "model.layers.3.mlp.up_proj". NULL if the
 * name has no number, or nothing after its numbers. */
static const char *end_of_block_part(const char *name) {
  bool numbered = false;
  for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
    if (report_is_index(dot + 1)) {
      numbered = true;
    } else if (numbered) {
      return strchrnul(dot + 1, '.');
    }
  }
  return NULL;
}

struct screen_holder screen_name_by_path(struct arena *arena, struct report_path path,
                                         const char *layer) {
  path = report_without_helpers(path);
  size_t depth = report_layer_depth(path);
  struct buffer label = {.arena = arena};
  for (size_t i = 0; i < path.depth; i++) {
    enum tag_kind kind = report_kind_at(path, i);
    const char *name = path.names[i];
    ENGINES_EACH(engine)
      if (engine->shorten_tag) name = engine->shorten_tag(name);
    if (i) buffer_puts(&label, REPORT_PATH_JOINER);
    if (kind == TAG_AUTOGRAD) {
      bool has_layer = layer && i + 1 == depth && strchr(layer, '.');
      buffer_puts(&label, has_layer ? "backward of " : "backward");
      name = has_layer ? layer : "";
    }
    const char *end =
        i + 1 == depth && kind != TAG_USER && kind != TAG_ROUTE ? end_of_block_part(name) : NULL;
    buffer_add(&label, name, end ? (size_t)(end - name) : strlen(name));
    if (end) break;
  }
  struct screen_holder piece = screen_named(label.text);
  piece.key = report_fold_label(arena, label.text);
  return piece;
}

/* Two files may have one name, so the key has the whole path. It has no function, since a closure
 * or a comprehension shares its line with the code around it. */
const char *screen_key(struct arena *arena, const char *label, const struct report_place *place) {
  struct report_place line = *place;
  if (line.file) line.function = NULL;
  return arena_printf(arena, "%s\n%s", label, report_place_describe(arena, &line));
}

struct screen_holder screen_name_by_line(struct arena *arena, const struct report_place *place,
                                         const char *source, const char *purpose) {
  const char *label = source ? source : place->function;
  if (!label) label = report_place_label(arena, place);
  if (purpose) label = arena_printf(arena, "%s: %s", purpose, label);
  return (struct screen_holder){
      .label = label, .key = screen_key(arena, label, place), .place = place, .is_source = source};
}

const char *screen_from(struct arena *arena, const char *label, const struct report_place *place) {
  if (!place) return "";
  if (!place->file)
    return place->function && *place->function != '(' && place->library ? place->library : "";
  const char *where = report_place_label(arena, place);
  return strcmp(where, label) != 0 ? where : "";
}

static int by_key(const struct screen_holder *first, const struct screen_holder *second) {
  int order = strcmp(first->key, second->key);
  return order ? order
               : strcmp(first->space ? first->space : "", second->space ? second->space : "");
}

static int by_place(const struct screen_holder *first, const struct screen_holder *second) {
  if (!first->place || !second->place) return COMPARE(!second->place, !first->place);
  return report_by_place(first->place, second->place);
}

static int by_key_and_place(const void *a, const void *b) {
  int order = by_key(a, b);
  return order ? order : by_place(a, b);
}

static int by_label(const void *a, const void *b) {
  return strcmp(((const struct screen_holder *)a)->label, ((const struct screen_holder *)b)->label);
}

/* The pieces share a key, and are in order of place. */
static struct screen_holder sum_of(struct arena *arena, struct screen_holder *first,
                                   struct screen_holder *end) {
  struct screen_holder holder = *first;
  struct report_site_figures estimated = {0}, inferred = {0}, line = {0}, largest_line = {0};
  holder.figures = line;
  for (const struct screen_holder *at = first; at < end; at++) {
    report_add_site_figures(&holder.figures, &at->figures);
    if (at->estimated) report_add_site_figures(&estimated, &at->figures);
    if (at->inferred) report_add_site_figures(&inferred, &at->figures);
    if (at > first && by_place(at - 1, at)) line = (struct report_site_figures){0};
    report_add_site_figures(&line, &at->figures);
    if (report_by_site_figures(&line, &largest_line) >= 0) continue;
    largest_line = line;
    holder.place = at->place;
  }
  holder.estimated = report_is_notable_part(&estimated, &holder.figures);
  holder.inferred = report_is_notable_part(&inferred, &holder.figures);
  arena_sort(arena, first, (size_t)(end - first), sizeof *first, by_label);
  size_t instances = 1;
  for (const struct screen_holder *at = first + 1; at < end; at++)
    instances += by_label(at - 1, at) != 0;
  if (instances > 1) holder.label = report_repeated(arena, holder.key, instances);
  return holder;
}

struct screen_holders screen_sum_up(struct arena *arena, struct screen_holders pieces) {
  struct screen_holders sums = {0};
  arena_sort(arena, pieces.items, pieces.count, sizeof *pieces.items, by_key_and_place);
  for (size_t first = 0, end = 0; first < pieces.count; first = end) {
    while (end < pieces.count && by_key(&pieces.items[first], &pieces.items[end]) == 0) end++;
    *ARENA_APPEND(arena, sums.items, sums.count) =
        sum_of(arena, pieces.items + first, pieces.items + end);
  }
  return sums;
}

int screen_by_resident_bytes(const void *a, const void *b) {
  const struct report_site_figures *first = a, *second = b;
  int order = COMPARE(second->at_peak_bytes - second->untouched_bytes,
                      first->at_peak_bytes - first->untouched_bytes);
  return order ? order : report_by_site_figures(a, b);
}
