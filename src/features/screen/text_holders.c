/* Sums a space's bytes under the names that its user thinks in. Bytes are known by their layer or
 * tag where they have one, and otherwise by their line. */
#include <string.h>

#include "features/lines/model.h"
#include "features/roles/model.h"
#include "features/screen/text_parts.h"
#include "features/stacks/model.h"
#include "report/model/engine.h"

static const char IMPORTS[] = REPORT_IMPORTS;

/* The part of one op that goes to one holder from one line. */
struct piece {
  struct report_site_figures figures;
  const char *key;      /* pieces with one key are one holder */
  const char *instance; /* the label, with the numbers that `key` has stars for */
  const char *from;
  bool is_source, estimated, inferred;
};

struct pieces {
  struct arena *arena;
  struct piece *items;
  size_t count;
};

static void add(struct pieces *pieces, struct piece piece) {
  if (piece.figures.at_peak_bytes > 0 || piece.figures.held_bytes > 0)
    *ARENA_APPEND(pieces->arena, pieces->items, pieces->count) = piece;
}

static struct piece named(const char *label) {
  return (struct piece){.key = label, .instance = label, .from = ""};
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

/* The part of a repeated block stands for all of its layers and operators. `layer`, unless it is
 * NULL, is the one that an op of the backward pass worked for. */
static struct piece name_by_path(struct arena *arena, struct report_path path, const char *layer) {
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
    const char *end = i + 1 == depth && kind != TAG_USER ? end_of_block_part(name) : NULL;
    buffer_add(&label, name, end ? (size_t)(end - name) : strlen(name));
    if (end) break;
  }
  struct piece piece = named(label.text);
  piece.key = report_fold_label(arena, label.text);
  return piece;
}

static const char *purpose_of(const struct report_line_site *site) {
  return site->stack < 0 ? NULL : site->op->stacks->items[site->stack].purpose;
}

static struct piece name_by_line(struct arena *arena, const struct report_line *line,
                                 const struct report_line_site *site) {
  const struct report_place *place = &line->place;
  const char *where = report_place_label(arena, place), *purpose = purpose_of(site);
  struct piece piece = named(line->source ? line->source : place->function);
  if (!piece.instance) piece.instance = where;
  piece.is_source = line->source;
  if (place->file && piece.instance != where) piece.from = where;
  if (!place->file && place->function && *place->function != '(' && place->library)
    piece.from = place->library;
  if (purpose) piece.instance = arena_printf(arena, "%s: %s", purpose, piece.instance);
  /* Two files may have one name, so the key has the whole path. */
  piece.key = arena_printf(arena, "%s\n%s", piece.instance, report_place_describe(arena, place));
  piece.estimated = site->estimated;
  piece.inferred = site->inferred;
  return piece;
}

/* An operator outside any layer or tag says less than the line that called it. */
static bool has_own_name(const struct report_op *op) {
  return op->path.depth && report_kind_at(op->path, 0) != TAG_OPERATOR;
}

/* Moves what `left` has of `wanted` out of it. */
static struct report_site_figures take(struct report_site_figures *left,
                                       struct report_site_figures wanted) {
  struct report_site_figures taken = {
      .at_peak_bytes = LESSER(left->at_peak_bytes, not_below_zero(wanted.at_peak_bytes)),
      .held_bytes = LESSER(left->held_bytes, not_below_zero(wanted.held_bytes))};
  taken.untouched_bytes = LESSER(LESSER(left->untouched_bytes, taken.at_peak_bytes),
                                 not_below_zero(wanted.untouched_bytes));
  left->at_peak_bytes -= taken.at_peak_bytes;
  left->held_bytes -= taken.held_bytes;
  left->untouched_bytes -= taken.untouched_bytes;
  return taken;
}

static void add_lines(struct pieces *pieces, const struct report_space *space,
                      struct report_site_figures *left) {
  struct arena *arena = pieces->arena;
  for (const struct report_line *line = space->lines; line < space->lines + space->line_count;
       line++) {
    for (const struct report_line_site *site = line->sites; site < line->sites + line->site_count;
         site++) {
      if (!site->figures.at_peak_bytes && !site->figures.held_bytes) continue;
      struct piece piece = named(IMPORTS);
      if (line->is_import) {
        piece.estimated = site->estimated;
      } else if (site->op->forward_layer_count) {
        continue;
      } else if (has_own_name(site->op)) {
        piece = name_by_path(arena, site->op->path, NULL);
        if (line->place.file) piece.from = report_place_label(arena, &line->place);
      } else {
        piece = name_by_line(arena, line, site);
      }
      piece.figures = take(&left[site->op - space->ops], site->figures);
      add(pieces, piece);
    }
  }
}

static void add_rest_of_op(struct pieces *pieces, const struct report_space *space,
                           const struct report_op *op, struct report_site_figures *left) {
  struct arena *arena = pieces->arena;
  if (!left->at_peak_bytes && !left->held_bytes) return;
  bool has_line = op->forward_layer_count && op->from && op->from->file;
  const char *from = has_line ? report_place_label(arena, op->from) : "";
  for (size_t i = 0; op->path.depth && i < op->forward_layer_count; i++) {
    const struct report_forward_layer *layer = &op->forward_layers[i];
    struct piece piece = name_by_path(arena, op->path, layer->layer);
    piece.figures = take(left, (struct report_site_figures){.at_peak_bytes = layer->at_peak_bytes});
    piece.from = from;
    add(pieces, piece);
  }
  /* Without lines, imports cannot be told from the rest of start-up. */
  struct piece piece = op->startup && !space->line_count ? named("(start-up)")
                       : op->path.depth                  ? name_by_path(arena, op->path, NULL)
                                                         : named(report_op_label(arena, op));
  piece.figures = take(left, *left);
  piece.from = from;
  add(pieces, piece);
}

static int by_key_and_line(const void *a, const void *b) {
  const struct piece *first = a, *second = b;
  int order = strcmp(first->key, second->key);
  return order ? order : strcmp(first->from, second->from);
}

static int by_instance(const void *a, const void *b) {
  return strcmp(((const struct piece *)a)->instance, ((const struct piece *)b)->instance);
}

/* The pieces share a key, and are in order of line. */
static struct screen_holder sum_up(struct arena *arena, struct piece *first, struct piece *end) {
  struct screen_holder holder = {
      .from = "", .is_source = first->is_source, .is_imports = first->key == IMPORTS};
  struct report_site_figures estimated = {0}, inferred = {0}, line = {0}, largest_line = {0};
  for (const struct piece *at = first; at < end; at++) {
    report_add_site_figures(&holder.figures, &at->figures);
    if (at->estimated) report_add_site_figures(&estimated, &at->figures);
    if (at->inferred) report_add_site_figures(&inferred, &at->figures);
    if (at > first && strcmp(at[-1].from, at->from) != 0) line = (struct report_site_figures){0};
    report_add_site_figures(&line, &at->figures);
    if (report_by_site_figures(&line, &largest_line) >= 0) continue;
    largest_line = line;
    holder.from = at->from;
  }
  holder.estimated = report_is_notable_part(&estimated, &holder.figures);
  holder.inferred = report_is_notable_part(&inferred, &holder.figures);
  arena_sort(arena, first, (size_t)(end - first), sizeof *first, by_instance);
  size_t instances = 1;
  for (const struct piece *at = first + 1; at < end; at++)
    instances += by_instance(at - 1, at) != 0;
  holder.label = instances > 1 ? report_repeated(arena, first->key, instances) : first->instance;
  return holder;
}

/* For holders, which start with their figures. */
static int by_resident_bytes(const void *a, const void *b) {
  const struct report_site_figures *first = a, *second = b;
  int order = COMPARE(second->at_peak_bytes - second->untouched_bytes,
                      first->at_peak_bytes - first->untouched_bytes);
  return order ? order : report_by_site_figures(a, b);
}

struct screen_space screen_find_holders(struct arena *arena, const struct report_space *space) {
  struct report_site_figures *left = ARENA_NEW(arena, struct report_site_figures, space->op_count);
  for (size_t i = 0; i < space->op_count; i++) {
    const struct report_op *op = &space->ops[i];
    left[i] = (struct report_site_figures){.at_peak_bytes = not_below_zero(op->at_peak_bytes),
                                           .held_bytes = not_below_zero(report_held_bytes(op)),
                                           .untouched_bytes = not_below_zero(op->untouched_bytes)};
  }
  struct pieces pieces = {arena};
  add_lines(&pieces, space, left);
  for (size_t i = 0; i < space->op_count; i++)
    add_rest_of_op(&pieces, space, &space->ops[i], &left[i]);
  arena_sort(arena, pieces.items, pieces.count, sizeof *pieces.items, by_key_and_line);

  struct screen_space found = {space};
  for (size_t first = 0, end = 0; first < pieces.count; first = end) {
    while (end < pieces.count && strcmp(pieces.items[first].key, pieces.items[end].key) == 0) end++;
    struct screen_holder holder = sum_up(arena, pieces.items + first, pieces.items + end);
    holder.estimated |= space->kind == SPACE_SAMPLED;
    *ARENA_APPEND(arena, found.holders, found.holder_count) = holder;
  }
  arena_sort(arena, found.holders, found.holder_count, sizeof *found.holders,
             report_is_sparse(space) ? by_resident_bytes : report_by_site_figures);
  return found;
}
