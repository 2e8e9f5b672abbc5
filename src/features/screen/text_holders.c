/* The holders of one space's peak. */
#include "features/lines/model.h"
#include "features/roles/model.h"
#include "features/screen/text_parts.h"
#include "features/stacks/model.h"

static void add(struct arena *arena, struct screen_holders *pieces, struct screen_holder piece) {
  if (piece.figures.at_peak_bytes > 0 || piece.figures.held_bytes > 0)
    *ARENA_APPEND(arena, pieces->items, pieces->count) = piece;
}

static const char *purpose_of(const struct report_line_site *site) {
  return site->stack < 0 ? NULL : site->op->stacks->items[site->stack].purpose;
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

static void add_lines(struct arena *arena, struct screen_holders *pieces,
                      const struct report_space *space, struct report_site_figures *left) {
  for (const struct report_line *line = space->lines; line < space->lines + space->line_count;
       line++) {
    for (const struct report_line_site *site = line->sites; site < line->sites + line->site_count;
         site++) {
      if (!site->figures.at_peak_bytes && !site->figures.held_bytes) continue;
      struct screen_holder piece = screen_imports();
      if (line->is_import) {
        piece.estimated = site->estimated;
      } else if (site->op->forward_layer_count) {
        continue;
      } else if (screen_path_is_a_name(site->op->path)) {
        piece = screen_name_by_path(arena, site->op->path, NULL);
        if (line->place.file) piece.place = &line->place;
      } else {
        piece = screen_name_by_line(arena, &line->place, line->source, purpose_of(site));
        piece.estimated = site->estimated;
        piece.inferred = site->inferred;
      }
      piece.figures = take(&left[site->op - space->ops], site->figures);
      add(arena, pieces, piece);
    }
  }
}

static void add_rest_of_op(struct arena *arena, struct screen_holders *pieces,
                           const struct report_space *space, const struct report_op *op,
                           struct report_site_figures *left) {
  if (!left->at_peak_bytes && !left->held_bytes) return;
  const struct report_place *from =
      op->forward_layer_count && op->from && op->from->file ? op->from : NULL;
  for (size_t i = 0; op->path.depth && i < op->forward_layer_count; i++) {
    const struct report_forward_layer *layer = &op->forward_layers[i];
    struct screen_holder piece = screen_name_by_path(arena, op->path, layer->layer);
    piece.figures = take(left, (struct report_site_figures){.at_peak_bytes = layer->at_peak_bytes});
    piece.place = from;
    add(arena, pieces, piece);
  }
  /* Without lines, imports cannot be told from the rest of start-up. */
  struct screen_holder piece = op->startup && !space->line_count ? screen_named("(start-up)")
                               : op->path.depth ? screen_name_by_path(arena, op->path, NULL)
                                                : screen_named(report_op_label(arena, op));
  piece.figures = take(left, *left);
  piece.place = from;
  add(arena, pieces, piece);
}

struct screen_space screen_find_holders(struct arena *arena, const struct report_space *space) {
  struct report_site_figures *left = ARENA_NEW(arena, struct report_site_figures, space->op_count);
  for (size_t i = 0; i < space->op_count; i++) {
    const struct report_op *op = &space->ops[i];
    left[i] = (struct report_site_figures){.at_peak_bytes = not_below_zero(op->at_peak_bytes),
                                           .held_bytes = not_below_zero(report_held_bytes(op)),
                                           .untouched_bytes = not_below_zero(op->untouched_bytes)};
  }
  struct screen_holders pieces = {0};
  add_lines(arena, &pieces, space, left);
  for (size_t i = 0; i < space->op_count; i++)
    add_rest_of_op(arena, &pieces, space, &space->ops[i], &left[i]);
  struct screen_holders sums = screen_sum_up(arena, pieces);
  for (size_t i = 0; i < sums.count; i++) sums.items[i].estimated |= space->kind == SPACE_SAMPLED;
  arena_sort(arena, sums.items, sums.count, sizeof *sums.items,
             report_is_sparse(space) ? screen_by_resident_bytes : report_by_site_figures);
  return (struct screen_space){space, sums.items, sums.count};
}
