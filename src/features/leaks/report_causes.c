/* Splits a space's growth by cause.
 *
 * A cause is a line of the program or, without one, an op. All that a model's layers keep has one
 * cause. A cause that is small, or does not rise steadily by itself, counts with the largest. */
#include <string.h>

#include "base/buffer.h"
#include "features/keepers/report.h"
#include "features/leaks/report.h"
#include "features/lines/model.h"

enum {
  ONEDNN_CODE_BYTES = 256 << 10, /* it maps this much for each kernel that it compiles */
  MIN_FULL_CACHE_BYTES = 32 << 20,
};

static const char in_model[] = "model";

static int64_t weight_of(const struct part *parts, size_t count) {
  int64_t weight = 0;
  for (size_t i = 0; i < count; i++) weight += parts[i].weight;
  return weight;
}

static const struct part *heaviest(const struct part *parts, size_t count) {
  const struct part *most = parts;
  for (size_t i = 0; i < count; i++)
    if (parts[i].weight > most->weight) most = &parts[i];
  return most;
}

/* The op whose first `depth` names are those of three quarters of the weight, if there is one. A
 * majority vote finds the only candidate in one pass. */
static const struct report_op *find_majority(const struct part *parts, size_t count, size_t depth) {
  const struct report_op *leader = parts->history->op;
  int64_t lead = 0, behind = 0;
  for (const struct part *at = parts; at < parts + count; at++) {
    lead +=
        leaks_share_names(leader->path, at->history->op->path, depth) ? at->weight : -at->weight;
    if (lead < 0) leader = at->history->op, lead = -lead;
  }
  for (const struct part *at = parts; at < parts + count; at++)
    if (leaks_share_names(leader->path, at->history->op->path, depth)) behind += at->weight;
  return behind >= weight_of(parts, count) / 4 * 3 && behind ? leader : NULL;
}

void leaks_name_ops(struct report_leak *leak, const struct part *parts, size_t count) {
  if (!count) return;
  const struct report_op *op = heaviest(parts, count)->history->op, *common;
  size_t depth = 0;
  for (; (common = find_majority(parts, count, depth + 1)); depth++) op = common;
  leak->path = op->path;
  leak->library = op->library;
  leak->is_spread = !depth && op->path.depth;
  if (depth) leak->path.depth = depth;
}

static bool is_operator(const struct report_op *op, const char *name) {
  for (size_t i = 0; i < op->path.depth; i++)
    if (strcmp(op->path.names[i], name) == 0) return true;
  return false;
}

static bool is_in_torch(const struct report_op *op) {
  return leaks_has_tag(op, TAG_OPERATOR) || leaks_has_tag(op, TAG_AUTOGRAD) ||
         (op->library && (strstr(op->library, "libtorch") || strstr(op->library, "libc10")));
}

static bool maps_onednn_code(const struct space_history *history, const struct report_op *op) {
  bool calls_it = is_in_torch(op) || (op->library && strstr(op->library, "dnn"));
  int64_t mean_bytes = report_mean(op->total_bytes, op->allocs);
  return strcmp(history->space->name, "mmap") == 0 && calls_it &&
         mean_bytes >= ONEDNN_CODE_BYTES / 2 && mean_bytes <= 2 * ONEDNN_CODE_BYTES;
}

static const char *layer_of(const struct report_op *op) {
  for (size_t i = op->path.depth; i--;)
    if (report_kind_at(op->path, i) == TAG_LAYER) return op->path.names[i];
  return NULL;
}

/* What the model's part in the growth looks like. */
static enum leak_kind find_kind(const struct space_history *history, const struct part *rows,
                                size_t count) {
  int64_t in_layers = 0, appended = 0, compiled = 0, whole = weight_of(rows, count);
  const char *first_layer = NULL;
  bool has_many_layers = false;
  for (const struct part *row = rows; row < rows + count; row++) {
    const struct report_op *op = row->history->op;
    if (maps_onednn_code(history, op)) compiled += row->weight;
    const char *layer = layer_of(op);
    if (!layer) continue;
    in_layers += row->weight;
    if (is_operator(op, KV_CACHE_OPERATOR)) appended += row->weight;
    if (row->weight * 1000 < whole) continue;
    has_many_layers |= first_layer && strcmp(layer, first_layer) != 0;
    first_layer = layer;
  }
  if (compiled * 2 > whole) return LEAK_ONEDNN_CACHE;
  if (appended > in_layers / 4 * 3) return LEAK_KV_CACHE;
  return has_many_layers ? LEAK_GRAPH : LEAK_PLAIN;
}

/* A name in brackets stands for no one place, such as the arenas of Python's objects. */
static const struct report_place *place_of(const struct reader *reader, uint64_t site) {
  const struct report_place *place = report_site_place(reader->process, site);
  return place && (place->file || (place->function && *place->function != '(')) ? place : NULL;
}

static struct part *find_parts(struct reader *reader, const struct space_history *history,
                               enum levels_kind kind, size_t *count) {
  struct histories rows = history->of[LEVELS_ROW], all = history->of[kind];
  bool *grows = ARENA_NEW(reader->arena, bool, reader->row_count);
  for (size_t i = 0; i < rows.count; i++) grows[rows.items[i].op->row] = rows.items[i].grows;
  struct part *parts = NULL;
  *count = 0;
  for (size_t i = 0; i < all.count; i++) {
    struct part part = {&all.items[i], trend_change(all.items[i].bytes, history->judged.trend)};
    if (part.weight <= 0 || (history->only_rows_grow && !grows[part.history->op->row])) continue;
    if (kind == LEVELS_SITE) part.place = place_of(reader, part.history->site);
    *ARENA_APPEND(reader->arena, parts, *count) = part;
  }
  return parts;
}

static const char *place_key(struct arena *arena, const struct report_place *place) {
  return arena_printf(arena, "at %s %s", report_place_label(arena, place),
                      place->file ? place->file : "");
}

static const char *cause_of(struct arena *arena, const struct part *part, enum leak_kind kind) {
  struct report_op op = *part->history->op;
  if (layer_of(&op) || (kind != LEAK_PLAIN && kind != LEAK_KV_CACHE && is_in_torch(&op)))
    return in_model;
  if (part->place) return place_key(arena, part->place);
  op.path = report_without_helpers(op.path);
  return arena_printf(arena, "in %s", report_op_label(arena, &op));
}

/* The line that calls the model may also make its input. */
static void join_model(struct part *parts, size_t count) {
  const struct part *most = NULL;
  for (const struct part *at = parts; at < parts + count; at++)
    if (at->cause == in_model && (!most || at->weight > most->weight)) most = at;
  for (struct part *at = parts; most && most->place && at < parts + count; at++)
    if (at->place && !report_by_place(at->place, most->place)) at->cause = in_model;
}

static int by_cause(const void *a, const void *b) {
  return strcmp(((const struct part *)a)->cause, ((const struct part *)b)->cause);
}

static size_t count_alike(const struct part *parts, size_t count) {
  size_t alike = 1;
  while (alike < count && by_cause(parts, parts + alike) == 0) alike++;
  return alike;
}

/* Of parts that are sorted by cause: the first of those whose cause weighs most. */
static struct part *find_main_cause(struct part *parts, size_t count) {
  struct part *main = parts;
  int64_t most = 0;
  for (size_t at = 0, alike; at < count; at += alike) {
    int64_t weight = weight_of(parts + at, alike = count_alike(parts + at, count - at));
    if (weight > most) most = weight, main = parts + at;
  }
  return main;
}

/* Takes the line at which most of `parts` was made. */
static void name_place(struct arena *arena, struct report_leak *leak, const struct part *parts,
                       size_t count) {
  struct part *placed = NULL;
  size_t placed_count = 0;
  for (const struct part *at = parts; at < parts + count; at++)
    if (at->place && at->weight)
      *ARENA_APPEND(arena, placed, placed_count) =
          (struct part){at->history, at->weight, at->place, place_key(arena, at->place)};
  leak->line = REPORT_UNMEASURED;
  if (!placed_count || weight_of(placed, placed_count) < weight_of(parts, count) / 4) return;
  arena_sort(arena, placed, placed_count, sizeof *placed, by_cause);
  const struct report_place *place = find_main_cause(placed, placed_count)->place;
  leak->place = place;
  leak->file = place->file;
  leak->line = place->line;
  leak->function = place->function;
}

static void name_keeper(struct reader *reader, struct report_leak *leak, const struct part *parts,
                        size_t count) {
  struct keeper_ballot *ballots = ARENA_NEW(reader->arena, struct keeper_ballot, count);
  for (size_t i = 0; i < count; i++)
    ballots[i] = (struct keeper_ballot){parts[i].history->site, (uint32_t)parts[i].history->op->row,
                                        parts[i].weight};
  leak->keeper = keepers_elect(reader, ballots, count, leak->kind == LEAK_GRAPH, &leak->kept_by);
}

static struct report_leak describe(struct reader *reader, const struct space_history *history,
                                   const struct part *parts, size_t count, struct gain gain,
                                   enum leak_kind kind) {
  struct report_leak leak = {
      .kind = kind,
      .space = history->space->name,
      .after_last_step = history->track->kind == TRACK_TAIL && reader->process->steps,
      .grown_bytes = leaks_whole_bytes(gain.bytes),
      .bytes_per_step = leaks_whole_bytes(gain.per_step < 0 ? -1 : GREATER(gain.per_step, 1)),
      .bytes_per_second = leaks_whole_bytes(gain.per_second)};
  leaks_name_ops(&leak, parts, count);
  name_place(reader->arena, &leak, parts, count);
  name_keeper(reader, &leak, parts, count);
  return leak;
}

/* What the parts gain together, if that is a leak by itself and leaves most of `rest`. */
static bool is_cause_apart(const struct space_history *history, const struct part *parts,
                           size_t count, struct gain *rest, struct gain *gain) {
  int64_t sum[TRACK_POINTS] = {0};
  for (const struct part *at = parts; at < parts + count; at++)
    for (size_t i = 0; i < history->track->count; i++)
      sum[i] = LESSER(sum[i] + GREATER(at->history->bytes[i], 0), TREND_MAX_BYTES);
  struct judgement judged = judge_history(history->track, sum);
  if (judged.finding != FINDING_LEAK || judged.clock != history->judged.clock) return false;
  *gain = leaks_gain(history->track, sum, judged);
  if (gain->bytes > rest->bytes * 0.6 ||
      (rest->per_step > 0 && gain->per_step > rest->per_step * 0.6))
    return false;
  rest->bytes -= gain->bytes;
  rest->per_second = GREATER(rest->per_second - gain->per_second, 0);
  if (rest->per_step > 0) rest->per_step -= gain->per_step;
  return true;
}

static bool are_small_blocks(const struct part *parts, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!site_is_sampled(parts[i].history->site)) return false;
  return true;
}

void leaks_find_causes(struct reader *reader, const struct space_history *history,
                       struct report_leaks *leaks) {
  struct arena *arena = reader->arena;
  size_t row_count, site_count;
  struct part *rows = find_parts(reader, history, LEVELS_ROW, &row_count);
  struct part *sites = find_parts(reader, history, LEVELS_SITE, &site_count);
  enum leak_kind kind = find_kind(history, rows, row_count);
  /* A few small blocks may have had no sample. */
  bool by_site = weight_of(sites, site_count) * 2 > weight_of(rows, row_count);
  struct part *parts = by_site ? sites : rows;
  size_t count = by_site ? site_count : row_count;
  for (size_t i = 0; i < count; i++) parts[i].cause = cause_of(arena, &parts[i], kind);
  join_model(parts, count);
  arena_sort(arena, parts, count, sizeof *parts, by_cause);

  const struct part *main = find_main_cause(parts, count);
  int64_t whole = weight_of(parts, count);
  struct gain rest = history->gain, gain;
  for (size_t i = 0, alike; i < count; i += alike) {
    struct part *at = &parts[i];
    alike = count_alike(at, count - i);
    int64_t least = whole / (are_small_blocks(at, alike) ? SMALLEST_COMPANION : SMALLEST_CAUSE);
    if (at == main || weight_of(at, alike) < least ||
        !is_cause_apart(history, at, alike, &rest, &gain))
      continue;
    struct report_leak leak =
        describe(reader, history, at, alike, gain, at->cause == in_model ? kind : LEAK_PLAIN);
    *ARENA_APPEND(arena, leaks->items, leaks->count) = leak;
    for (size_t taken = 0; taken < alike; taken++) at[taken].weight = 0;
  }
  struct report_leak leak = describe(reader, history, parts, count, rest,
                                     main && main->cause == in_model ? kind : LEAK_PLAIN);
  *ARENA_APPEND(arena, leaks->items, leaks->count) = leak;
}

bool leaks_find_full_cache(struct reader *reader, const struct space_history *history,
                           struct report_leak *cache) {
  struct histories all = history->of[history->of[LEVELS_SITE].count ? LEVELS_SITE : LEVELS_ROW];
  struct part *parts = NULL;
  size_t count = 0;
  for (size_t i = 0; i < all.count; i++) {
    const struct history *at = &all.items[i];
    struct part part = {at, at->bytes[history->track->count - 1] - at->bytes[0]};
    if (part.weight <= 0 || !maps_onednn_code(history, at->op)) continue;
    if (at->site) part.place = place_of(reader, at->site);
    *ARENA_APPEND(reader->arena, parts, count) = part;
  }
  int64_t bytes = weight_of(parts, count);
  if (history->track->kind != TRACK_STEPS || bytes < MIN_FULL_CACHE_BYTES) return false;
  *cache = describe(reader, history, parts, count, (struct gain){-1, -1, (double)bytes},
                    LEAK_ONEDNN_CACHE);
  return true;
}
