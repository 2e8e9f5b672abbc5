#include "features/screen/analyse_names.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "features/lines/analyse_frames.h"
#include "features/lines/analyse_source.h"
#include "features/lines/model.h"
#include "features/stacks/model.h"

/* A native stack beneath an interpreter's is named only for one part in this many of RSS, since
 * that may mean reading a large library's symbols. */
enum { PURPOSE_PART = 50 };

static int by_id(const void *a, const void *b) {
  return COMPARE(((const struct named_row *)a)->id, ((const struct named_row *)b)->id);
}

struct namer namer_start(const struct analysis *analysis, const struct report_resident *resident) {
  const struct report_process *process = analysis->process;
  struct namer namer = {analysis, resident};
  for (const struct report_space *in = process->spaces; in < process->spaces + process->space_count;
       in++)
    for (const struct report_op *op = in->ops; op < in->ops + in->op_count; op++)
      *ARENA_APPEND(analysis->arena, namer.rows, namer.row_count) =
          (struct named_row){op->row, op, in};
  arena_sort(analysis->arena, namer.rows, namer.row_count, sizeof *namer.rows, by_id);
  return namer;
}

static struct named_row row_of(const struct namer *namer, const struct report_owner *owner) {
  struct named_row wanted = {site_row(owner->site)};
  const struct named_row *row =
      namer->rows ? bsearch(&wanted, namer->rows, namer->row_count, sizeof *row, by_id) : NULL;
  return row ? *row : wanted;
}

const struct report_op *namer_op(const struct namer *namer, const struct report_owner *owner) {
  return row_of(namer, owner).op;
}

const struct report_space *namer_space(const struct namer *namer,
                                       const struct report_owner *owner) {
  return row_of(namer, owner).space;
}

static const struct line_stack *stack_of(const struct namer *namer, uint64_t site) {
  const struct line_stack *stack = lines_stack_of(namer->analysis->process, site);
  return stack ? stack : lines_find_stack(namer->analysis, site);
}

static const char *source_of(struct namer *namer, const struct line_stack *stack) {
  for (size_t i = 0; i < namer->source_count; i++)
    if (report_by_place(namer->sources[i].place, &stack->own) == 0) return namer->sources[i].text;
  if (namer->source_count == NAMER_SOURCES) return NULL;
  struct arena *arena = namer->analysis->arena;
  const char *text = lines_read_source(arena, &stack->source, stack->own.line);
  *ARENA_APPEND(arena, namer->sources, namer->source_count) =
      (struct named_source){&stack->own, text};
  return text;
}

static const char *purpose_of(const struct namer *namer, const struct report_owner *owner) {
  const struct analysis *analysis = namer->analysis;
  struct report_stack *stack = report_site_stack(analysis->process->modules, owner->site);
  if (stack && analysis->choices.name_frames &&
      owner->resident_bytes >= namer->resident->rss_bytes / PURPOSE_PART)
    analysis->choices.name_frames(analysis->arena, analysis->process, stack);
  return stack ? stack->purpose : NULL;
}

static struct screen_holder name_blocks(struct namer *namer, const struct report_owner *owner) {
  struct arena *arena = namer->analysis->arena;
  if (owner->site & SITE_IMPORT) return screen_imports();
  const struct line_stack *stack = stack_of(namer, owner->site);
  if (stack && !screen_path_is_a_name(owner->path))
    return screen_name_by_line(arena, &stack->own, source_of(namer, stack),
                               purpose_of(namer, owner));
  if (!owner->path.depth) return screen_named(owner_op_label(arena, owner));
  struct screen_holder piece = screen_name_by_path(arena, owner->path, NULL);
  if (stack && stack->own.file) piece.place = &stack->own;
  return piece;
}

static bool holds_weights(const struct report_process *process, const char *path) {
  for (size_t i = 0; process->weights_stay_mapped && i < process->weights_file_count; i++)
    if (owners_is_same_file(process->weights_files[i].path, path)) return true;
  return false;
}

/* "weights: mapped file model.gguf" */
static struct screen_holder name_file(const struct namer *namer, const struct report_owner *owner) {
  struct arena *arena = namer->analysis->arena;
  const struct report_resident *resident = namer->resident;
  const struct report_mapped_file *first = NULL;
  int64_t mapped_bytes = 0;
  for (const struct report_mapped_file *at = resident->files;
       at < resident->files + resident->file_count; at++) {
    /* An older capture does not say who mapped a file, but the size may tell. */
    if (at->is_code || (at->site ? at->site != owner->site : at->mapped_bytes != owner->size_bytes))
      continue;
    if (!first) first = at;
    mapped_bytes = GREATER(mapped_bytes, at->mapped_bytes);
  }
  struct buffer label = {.arena = arena};
  if (first && holds_weights(namer->analysis->process, first->path))
    buffer_puts(&label, "weights: ");
  bool is_one = first && mapped_bytes >= owner->size_bytes;
  buffer_printf(&label, "%s file%s", owner->kind == OWNED_WRITTEN ? "written pages of" : "mapped",
                is_one ? "" : "s");
  if (first)
    buffer_printf(&label, "%s %s", is_one ? "" : " such as", owners_file_label(arena, first->path));
  struct screen_holder piece = screen_named(label.text);
  const struct line_stack *stack = stack_of(namer, owner->site);
  if (stack && !(owner->site & SITE_IMPORT)) {
    piece.place = &stack->own;
    piece.key = screen_key(arena, label.text, piece.place);
  }
  return piece;
}

static struct screen_holder name_pools(const struct namer *namer,
                                       const struct report_space *outer) {
  const struct report_process *process = namer->analysis->process;
  struct buffer names = {.arena = namer->analysis->arena};
  for (const struct report_space *at = process->spaces; at < process->spaces + process->space_count;
       at++)
    if (outer && at->op_count && at->inside && strcmp(at->inside, outer->name) == 0)
      buffer_printf(&names, "%s%s", names.length ? " and " : "", at->name);
  return screen_named(
      arena_printf(names.arena, "(free space in %s)", names.length ? names.text : "a pool"));
}

struct screen_holder namer_name(struct namer *namer, const struct report_owner *owner) {
  struct arena *arena = namer->analysis->arena;
  if (owner->kind == OWNED_FILE || owner->kind == OWNED_WRITTEN) return name_file(namer, owner);
  const struct report_space *space = namer_space(namer, owner);
  bool is_pools = owner->site & SITE_FOR_POOL;
  struct screen_holder piece = is_pools ? name_pools(namer, space) : name_blocks(namer, owner);
  piece.space = space ? space->name : NULL;
  piece.estimated = is_pools || site_is_sampled(owner->site);
  piece.inferred = owner->site & SITE_INFERRED;
  if (owner->kind == OWNED_SHARED) {
    piece.label = arena_printf(arena, "shared memory: %s", piece.label);
    piece.key = arena_printf(arena, "shared memory: %s", piece.key);
  }
  return piece;
}
