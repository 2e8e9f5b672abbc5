/* Shares out the resident set near its peak among its holders.
 *
 * Each holder draws on one of the measured parts, and what is left of a part is a holder too, so
 * the holders add up to RSS. The pages of mappings and of large blocks were counted. Of smaller
 * blocks only the total was, and their sites share that by their sizes. */
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "features/resident/model.h"
#include "features/roles/model.h"
#include "features/screen/analyse_names.h"
#include "features/screen/section.h"

/* An op within one part in this many of what it held at its space's peak holds the same blocks. */
enum { SAME_LEVEL_PART = 32 };

static const struct report_place nowhere = {.line = REPORT_UNMEASURED, .offset = REPORT_UNMEASURED};

struct sharing {
  struct arena *arena;
  const struct report_process *process;
  const struct report_resident *resident;
  struct namer namer;
  struct report_owner *owners; /* by site, and then by kind */
  size_t owner_count;
  int64_t left[OWNED_KINDS]; /* of the part that each kind draws on */
  struct screen_holders pieces;
};

static int by_site_and_kind(const void *a, const void *b) {
  const struct report_owner *first = a, *second = b;
  int order = COMPARE(first->site, second->site);
  return order ? order : COMPARE(first->kind, second->kind);
}

/* In the form in which OWNED_LIVE has it. */
static uint64_t listed_site(uint64_t site) {
  return site & SITE_IMPORT ? site_without_stacks(site) | SITE_IMPORT : site;
}

static int64_t draw(int64_t *left, int64_t bytes) {
  bytes = LESSER(*left, not_below_zero(bytes));
  *left -= bytes;
  return bytes;
}

static bool is_in_heap(const struct sharing *sharing, const struct report_owner *owner) {
  const struct report_space *space = namer_space(&sharing->namer, owner);
  return space && space->source == SOURCE_MALLOC;
}

/* Leaves OWNED_LIVE with only the blocks whose pages were not counted. */
static void remove_large_blocks(struct sharing *sharing) {
  struct report_owner *owners = sharing->owners;
  for (const struct report_owner *at = owners; at < owners + sharing->owner_count; at++) {
    if (at->kind != OWNED_BLOCKS) continue;
    struct report_owner *live =
        bsearch(&(struct report_owner){.kind = OWNED_LIVE, .site = listed_site(at->site)}, owners,
                sharing->owner_count, sizeof *owners, by_site_and_kind);
    if (live) draw(&live->size_bytes, at->size_bytes);
  }
}

enum group { HEAP_EXACT, HEAP_SAMPLED, MAPPED_POOLS, HEAP_POOLS };

static enum group group_of(const struct sharing *sharing, const struct report_owner *owner) {
  if (!is_in_heap(sharing, owner)) {
    const struct report_space *space = namer_space(&sharing->namer, owner);
    const struct report_space *outer =
        space && space->inside ? report_find_space(sharing->process, space->inside) : NULL;
    return outer && outer->source == SOURCE_MALLOC ? HEAP_POOLS : MAPPED_POOLS;
  }
  return site_is_sampled(owner->site) ? HEAP_SAMPLED : HEAP_EXACT;
}

#define EACH_LIVE(at, sharing, group)                                                        \
  for (struct report_owner *at = (sharing)->owners; /* NOLINT(bugprone-macro-parentheses) */ \
       (at) < (sharing)->owners + (sharing)->owner_count; (at)++)                            \
    if ((at)->kind == OWNED_LIVE && group_of(sharing, at) == (group))

static int64_t size_of(struct sharing *sharing, enum group group) {
  int64_t bytes = 0;
  EACH_LIVE(at, sharing, group) bytes = saturated_sum(bytes, at->size_bytes);
  return bytes;
}

/* Takes `size_bytes` of the group's blocks to have `resident_bytes` of `*left`. */
static void share_out(struct sharing *sharing, enum group group, int64_t size_bytes,
                      int64_t resident_bytes, int64_t *left) {
  EACH_LIVE(at, sharing, group) {
    at->resident_bytes = draw(left, report_part(resident_bytes, at->size_bytes, size_bytes));
    /* The size of a sample is too rough to say that a part of it was untouched. */
    at->size_bytes = site_is_sampled(at->site) ? at->resident_bytes
                                               : GREATER(at->size_bytes, at->resident_bytes);
  }
}

static void share_small_blocks(struct sharing *sharing, int64_t large_bytes) {
  int64_t *left = &sharing->left[OWNED_BLOCKS], exact = size_of(sharing, HEAP_EXACT);
  int64_t live = not_below_zero(not_below_zero(sharing->resident->heap_live_bytes) - large_bytes);
  share_out(sharing, HEAP_EXACT, exact, report_part(exact, *left, GREATER(live, exact)), left);
  int64_t sampled =
      saturated_sum(size_of(sharing, HEAP_SAMPLED), sharing->resident->unlisted_bytes);
  share_out(sharing, HEAP_SAMPLED, sampled, *left, left);
}

/* What a pool has obtained goes to the blocks in it, and what they do not fill stays the pool's. */
static void share_pools(struct sharing *sharing, enum group group, uint32_t kind) {
  struct report_owner *end = sharing->owners + sharing->owner_count;
  int64_t obtained = 0, size = size_of(sharing, group);
  for (const struct report_owner *at = sharing->owners; at < end; at++)
    if (at->kind == kind && at->site & SITE_FOR_POOL) obtained += at->resident_bytes;
  /* Where a pool's regions were not seen, they are already listed under other names. */
  if (!obtained && group == HEAP_POOLS) EACH_LIVE(at, sharing, group) at->size_bytes = 0;
  int64_t left = obtained;
  share_out(sharing, group, size, LESSER(size, obtained), &left);
  int64_t owed = obtained - left;
  for (struct report_owner *at = sharing->owners; at < end; at++) {
    if (at->kind != kind || !(at->site & SITE_FOR_POOL)) continue;
    int64_t had = at->resident_bytes;
    int64_t given = draw(&owed, had - report_part(had, left, obtained));
    at->resident_bytes -= given;
    at->size_bytes -= given;
  }
}

/* A mapping of a file is recorded with its whole size twice if it has written pages. */
static void part_written_pages(struct sharing *sharing) {
  struct report_owner *owners = sharing->owners;
  for (struct report_owner *at = owners; at < owners + sharing->owner_count; at++) {
    if (at->kind != OWNED_WRITTEN) continue;
    struct report_owner *read =
        bsearch(&(struct report_owner){.kind = OWNED_FILE, .site = at->site}, owners,
                sharing->owner_count, sizeof *owners, by_site_and_kind);
    if (!read) continue;
    at->size_bytes = at->resident_bytes;
    read->size_bytes = GREATER(read->size_bytes - at->resident_bytes, read->resident_bytes);
  }
}

static void share_parts(struct sharing *sharing) {
  int64_t large_bytes = 0;
  remove_large_blocks(sharing);
  part_written_pages(sharing);
  for (struct report_owner *at = sharing->owners; at < sharing->owners + sharing->owner_count;
       at++) {
    at->resident_bytes =
        at->kind < OWNED_KINDS ? draw(&sharing->left[at->kind], at->resident_bytes) : 0;
    if (at->kind == OWNED_BLOCKS) large_bytes = saturated_sum(large_bytes, at->size_bytes);
  }
  share_small_blocks(sharing, large_bytes);
  share_pools(sharing, MAPPED_POOLS, OWNED_MAPPINGS);
  share_pools(sharing, HEAP_POOLS, OWNED_BLOCKS);
}

static void add_piece(struct sharing *sharing, struct screen_holder piece, int64_t size_bytes,
                      int64_t resident_bytes) {
  piece.figures = (struct report_site_figures){.at_peak_bytes = size_bytes,
                                               .untouched_bytes = size_bytes - resident_bytes};
  if (size_bytes > 0)
    *ARENA_APPEND(sharing->arena, sharing->pieces.items, sharing->pieces.count) = piece;
}

/* The layers that an op of the backward pass worked for are known only at its space's peak. They
 * apply if the owner's op holds as much now. */
static bool has_layers(const struct sharing *sharing, const struct report_owner *owner,
                       const struct report_op *op) {
  if (!op || !op->forward_layer_count || !op->path.depth || owner->kind == OWNED_FILE) return false;
  int64_t bytes = 0;
  for (size_t i = 0; i < sharing->owner_count; i++)
    if (site_row(sharing->owners[i].site) == op->row)
      bytes = saturated_sum(bytes, sharing->owners[i].size_bytes);
  return llabs(bytes - op->at_peak_bytes) <= op->at_peak_bytes / SAME_LEVEL_PART;
}

static void add_owner(struct sharing *sharing, const struct report_owner *owner) {
  struct screen_holder piece = namer_name(&sharing->namer, owner);
  const struct report_op *op = namer_op(&sharing->namer, owner);
  int64_t size = owner->size_bytes, resident = owner->resident_bytes;
  size_t layer_count = has_layers(sharing, owner, op) ? op->forward_layer_count : 0;
  for (size_t i = 0; i < layer_count; i++) {
    const struct report_forward_layer *layer = &op->forward_layers[i];
    struct screen_holder part = screen_name_by_path(sharing->arena, op->path, layer->layer);
    part.space = piece.space;
    part.place = piece.place;
    int64_t bytes = draw(
        &resident, report_part(owner->resident_bytes, layer->at_peak_bytes, op->at_peak_bytes));
    size -= bytes;
    add_piece(sharing, part, bytes, bytes);
  }
  add_piece(sharing, piece, size, resident);
}

static int by_owner_bytes(const void *a, const void *b) {
  const struct report_owner *first = a, *second = b;
  return COMPARE(second->resident_bytes, first->resident_bytes);
}

static int by_holder_bytes(const void *a, const void *b) {
  const struct report_rss_holder *first = a, *second = b;
  return COMPARE(second->resident_bytes, first->resident_bytes);
}

static const char *name_of(const struct report_process *process, enum space_source source) {
  const struct report_space *space = report_host_space(process, source);
  return space ? space->name : NULL;
}

static void add_rest(const struct sharing *sharing, struct report_process *process) {
  const struct report_resident *of = sharing->resident;
  const char *heap = name_of(process, SOURCE_MALLOC);
  const struct {
    const char *what, *space;
    int64_t bytes;
    bool is_overhead;
  } parts[] = {
      {"(other heap blocks)", heap, sharing->left[OWNED_BLOCKS]},
      {"(freed, but kept by malloc)", heap, of->retained_bytes},
      {"(free space that malloc has between live blocks)", heap, of->stranded_bytes},
      {"(malloc's headers and rounding)", heap, of->rounding_bytes},
      {"(other mappings)", name_of(process, SOURCE_MMAP), sharing->left[OWNED_MAPPINGS]},
      {"(other shared memory)", name_of(process, SOURCE_SHARED), sharing->left[OWNED_SHARED]},
      {"(other written pages of files)", NULL, sharing->left[OWNED_WRITTEN]},
      {of->sites ? "(code of the program and its libraries)" : "(code and mapped files)", NULL,
       sharing->left[OWNED_FILE], true},
      {"(thread stacks)", NULL, of->stack_bytes},
      {of->stack_bytes ? "(static data)" : "(thread stacks and static data)", NULL,
       of->static_bytes - of->stack_bytes, true},
      {"(memspy itself)", NULL, of->memspy_bytes, true},
      {"(unexplained)", NULL, of->unexplained_bytes},
  };
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (parts[i].bytes > 0)
      *ARENA_APPEND(sharing->arena, process->rss_holders, process->rss_holder_count) =
          (struct report_rss_holder){.what = parts[i].what,
                                     .space = parts[i].space,
                                     .place = nowhere,
                                     .resident_bytes = parts[i].bytes,
                                     .size_bytes = REPORT_UNMEASURED,
                                     .is_overhead = parts[i].is_overhead};
}

static struct report_rss_holder holder_of(const struct screen_holder *sum) {
  const struct report_site_figures *figures = &sum->figures;
  return (struct report_rss_holder){
      .what = sum->label,
      .space = sum->space,
      .place = sum->place ? *sum->place : nowhere,
      .resident_bytes = not_below_zero(figures->at_peak_bytes - figures->untouched_bytes),
      .size_bytes = figures->at_peak_bytes,
      .is_source = sum->is_source,
      .is_overhead = sum->is_imports,
      .estimated = sum->estimated,
      .inferred = sum->inferred};
}

void screen_analyse(const struct analysis *analysis) {
  struct arena *arena = analysis->arena;
  struct report_process *process = analysis->process;
  const struct report_resident *of = process->resident_near_peak;
  if (!of || of->static_bytes < 0) return; /* the kernel did not say which pages are resident */
  int64_t shared = not_below_zero(of->shared_memory_bytes);
  int64_t written = not_below_zero(of->written_file_bytes);
  struct sharing sharing = {
      arena,
      process,
      of,
      namer_start(analysis, of),
      of->sites,
      of->site_count,
      .left = {[OWNED_BLOCKS] = not_below_zero(of->block_bytes),
               [OWNED_MAPPINGS] = not_below_zero(of->mmap_bytes),
               [OWNED_SHARED] = shared,
               [OWNED_WRITTEN] = written,
               [OWNED_FILE] = not_below_zero(of->file_bytes - shared - written)}};
  if (sharing.owners) {
    arena_sort(arena, sharing.owners, sharing.owner_count, sizeof *of->sites, by_site_and_kind);
    share_parts(&sharing);
    arena_sort(arena, sharing.owners, sharing.owner_count, sizeof *of->sites, by_owner_bytes);
    for (size_t i = 0; i < sharing.owner_count; i++)
      if (sharing.owners[i].size_bytes) add_owner(&sharing, &sharing.owners[i]);
  }
  struct screen_holders sums = screen_sum_up(arena, sharing.pieces);
  for (size_t i = 0; i < sums.count; i++)
    *ARENA_APPEND(arena, process->rss_holders, process->rss_holder_count) =
        holder_of(&sums.items[i]);
  add_rest(&sharing, process);
  arena_sort(arena, process->rss_holders, process->rss_holder_count, sizeof *process->rss_holders,
             by_holder_bytes);
}
