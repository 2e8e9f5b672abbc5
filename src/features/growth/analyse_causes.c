/* Makes one leak of the shares that have one cause: a line or, without one, an op. All that a
 * model's layers keep has one cause, and so has all that one variable keeps. */
#include <string.h>

#include "base/buffer.h"
#include "base/vote.h"
#include "features/growth/analyse.h"
#include "features/keepers/analyse.h"
#include "report/model/place.h"

/* Small blocks beside a leak this many times their size are its keys and headers. So is anything in
 * another space beside one that is larger still. */
enum { COMPANION = 8, COMPANION_ELSEWHERE = 50 };

static int64_t weight_of(const struct leak_share *share) {
  return share->is_echo ? 0 : share->gain.bytes;
}

static struct report_path path_of(const struct leak_share *share) {
  return share->part->op ? share->part->op->path : (struct report_path){0};
}

static bool share_names(struct report_path a, struct report_path b, size_t depth) {
  if (a.depth < depth || b.depth < depth) return false;
  for (size_t i = 0; i < depth; i++)
    if (strcmp(a.names[i], b.names[i]) != 0) return false;
  return true;
}

/* The share whose first `depth` names are those of three quarters of the weight, if there is one.
 */
static const struct leak_share *find_majority(const struct leak_share *shares, size_t count,
                                              size_t depth) {
  struct majority_vote vote = {shares};
  for (const struct leak_share *at = shares; at < shares + count; at++)
    vote_cast(&vote, at, weight_of(at), share_names(path_of(vote.leader), path_of(at), depth));
  const struct leak_share *leader = vote.leader;
  int64_t behind = 0, whole = 0;
  for (const struct leak_share *at = shares; at < shares + count; whole += weight_of(at++))
    if (share_names(path_of(leader), path_of(at), depth)) behind += weight_of(at);
  return behind && behind >= whole / 4 * 3 ? leader : NULL;
}

void growth_name_ops(struct report_leak *leak, const struct leak_share *shares, size_t count) {
  const struct leak_share *named = shares, *common;
  size_t depth = 0;
  for (; (common = find_majority(shares, count, depth + 1)); depth++) named = common;
  leak->path = path_of(named);
  leak->library = named->part->op ? named->part->op->library : NULL;
  leak->is_spread = !depth && leak->path.depth;
  if (depth) leak->path.depth = depth;
}

static int by_weight(const void *a, const void *b) { return COMPARE(weight_of(b), weight_of(a)); }

static int by_place(const void *a, const void *b) {
  const struct report_place *first = ((const struct leak_share *)a)->place,
                            *second = ((const struct leak_share *)b)->place;
  return first && second ? report_by_place(first, second) : COMPARE(!first, !second);
}

/* The line that made the most, unless that is next to nothing. */
static void name_place(struct arena *arena, struct report_leak *leak) {
  struct leak_share *shares = leak->shares;
  arena_sort(arena, shares, leak->share_count, sizeof *shares, by_place);
  int64_t most = leak->grown_bytes / COMPANION_ELSEWHERE, weight = 0;
  leak->place = NULL;
  for (size_t i = 0; i < leak->share_count && shares[i].place; i++) {
    weight = weight_of(&shares[i]) + (i && !by_place(&shares[i - 1], &shares[i]) ? weight : 0);
    if (weight > most) most = weight, leak->place = shares[i].place;
  }
  leak->file = leak->place ? leak->place->file : NULL;
  leak->function = leak->place ? leak->place->function : NULL;
  leak->line = leak->place ? leak->place->line : REPORT_UNMEASURED;
  arena_sort(arena, shares, leak->share_count, sizeof *shares, by_weight);
}

static bool is_on_host(const struct report_process *process, const struct report_space *space) {
  if (space && space->inside && report_find_space(process, space->inside))
    space = report_find_space(process, space->inside);
  return !space || space->kind == SPACE_HOST;
}

/* It takes its space and its rates' unit from what holds most. A device's bytes are not added to
 * those of the host, or of another device. */
static void add_up(const struct report_process *process, struct report_leak *leak) {
  const struct leak_share *end = leak->shares + leak->share_count, *lead = leak->shares;
  int64_t most = 0;
  for (const struct leak_share *at = leak->shares; at < end && at < leak->shares + 64; at++) {
    int64_t bytes = 0;
    for (const struct leak_share *other = leak->shares; other < end; other++)
      if (other->part->space == at->part->space && other->phase == at->phase)
        bytes += weight_of(other);
    if (bytes > most) most = bytes, lead = at;
  }
  leak->space = growth_space_name(lead->part);
  leak->after_last_step = lead->phase != BY_STEPS && process->steps;
  leak->grown_bytes = leak->bytes_per_step = leak->bytes_per_second = leak->thread_count = 0;
  for (struct leak_share *at = leak->shares; at < end; at++) {
    at->is_counted = false;
    if (at->is_echo ||
        (at->part->space != lead->part->space &&
         !(is_on_host(process, at->part->space) && is_on_host(process, lead->part->space))))
      continue;
    leak->grown_bytes = saturated_sum(leak->grown_bytes, at->gain.bytes);
    leak->thread_count += at->thread_count;
    if (at->phase != lead->phase) continue;
    at->is_counted = true;
    leak->bytes_per_step = saturated_sum(leak->bytes_per_step, not_below_zero(at->gain.per_step));
    leak->bytes_per_second = saturated_sum(leak->bytes_per_second, at->gain.per_second);
  }
  if (lead->phase == BY_WORK) leak->bytes_per_step = REPORT_UNMEASURED;
}

void growth_describe(const struct analysis *analysis, struct report_leak *leak) {
  if (!leak->share_count) return;
  arena_sort(analysis->arena, leak->shares, leak->share_count, sizeof *leak->shares, by_weight);
  add_up(analysis->process, leak);
  growth_find_routes(analysis->arena, leak);
  name_place(analysis->arena, leak);
  growth_name_ops(leak, leak->shares, leak->share_count);
  struct keeper_ballot *ballots =
      ARENA_NEW(analysis->arena, struct keeper_ballot, leak->share_count);
  for (size_t i = 0; i < leak->share_count; i++) {
    const struct report_part *part = leak->shares[i].part;
    if (part->space && part->op)
      ballots[i] = (struct keeper_ballot){part->site, (uint32_t)part->op->row};
    ballots[i].weight = weight_of(&leak->shares[i]);
  }
  leak->kept_by = NULL;
  leak->keeper = keepers_elect(analysis, ballots, leak->share_count, &leak->kept_by);
}

void growth_move_share(struct arena *arena, struct report_leak *from, size_t index,
                       struct report_leak *to) {
  *ARENA_APPEND(arena, to->shares, to->share_count) = from->shares[index];
  from->shares[index] = from->shares[--from->share_count];
}

static int by_size(const void *a, const void *b) {
  const struct report_leak *first = a, *second = b;
  return COMPARE(second->share_count ? second->grown_bytes : -1,
                 first->share_count ? first->grown_bytes : -1);
}

void growth_sort_leaks(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  arena_sort(analysis->arena, process->leaks, process->leak_count, sizeof *process->leaks, by_size);
  while (process->leak_count && !process->leaks[process->leak_count - 1].share_count)
    process->leak_count--;
}

/* One may keep the items of a container, and the other what is inside them. */
static bool share_a_keeper(const struct report_leak *a, const struct report_leak *b) {
  if (!a->kept_by || !b->kept_by) return false;
  size_t length = LESSER(strlen(a->kept_by), strlen(b->kept_by));
  return length && strncmp(a->kept_by, b->kept_by, length) == 0 &&
         (a->kept_by[length] == b->kept_by[length] || a->kept_by[length - 1] == ']');
}

static bool have_one_cause(const struct report_leak *large, const struct report_leak *small) {
  if (!small->grown_bytes || share_a_keeper(large, small)) return true;
  if (large->place && small->place && !report_by_place(large->place, small->place)) return true;
  /* A block goes without its stack when walking stacks has taken too long. */
  if ((!large->place || !small->place) && large->shares->part->op == small->shares->part->op)
    return true;
  if (large->after_last_step != small->after_last_step || (large->kept_by && small->kept_by) ||
      !small->shares->part->space)
    return false;
  if (small->shares->is_small_blocks) return small->grown_bytes < large->grown_bytes / COMPANION;
  return strcmp(large->space, small->space) != 0 &&
         small->grown_bytes < large->grown_bytes / COMPANION_ELSEWHERE;
}

/* A device grows with the pool that is carved from it, under whichever op needs the next segment.
 */
static void mark_echoes(const struct report_process *process, struct leak_share *shares,
                        size_t count) {
  for (const struct report_space *outer = process->spaces;
       outer < process->spaces + process->space_count; outer++) {
    int64_t own = 0, inner = 0;
    for (size_t i = 0; i < count && outer->kind == SPACE_DEVICE; i++) {
      const struct report_space *space = shares[i].part->space;
      if (space == outer) own += shares[i].gain.bytes;
      if (space && space->inside && strcmp(space->inside, outer->name) == 0)
        inner += shares[i].gain.bytes;
    }
    for (size_t i = 0; inner && inner >= own / 2 && i < count; i++)
      shares[i].is_echo |= shares[i].part->space == outer;
  }
}

struct keyed_share {
  const char *cause;
  struct leak_share share;
};

static const char *cause_of(struct arena *arena, const struct leak_share *share) {
  if (growth_innermost_tag(share->part, TAG_LAYER)) return "model";
  if (share->place) return arena_printf(arena, "at %s", report_place_describe(arena, share->place));
  if (!share->part->op || !share->climbs)
    return arena_printf(arena, "all over %s", growth_space_name(share->part));
  struct report_op op = *share->part->op;
  op.path = report_without_helpers(op.path);
  return arena_printf(arena, "in %s", report_op_label(arena, &op));
}

static int by_cause(const void *a, const void *b) {
  return strcmp(((const struct keyed_share *)a)->cause, ((const struct keyed_share *)b)->cause);
}

void growth_find_causes(const struct analysis *analysis, struct leak_share *shares, size_t count) {
  struct arena *arena = analysis->arena;
  struct report_process *process = analysis->process;
  mark_echoes(process, shares, count);
  struct keyed_share *keyed = ARENA_NEW(arena, struct keyed_share, count);
  for (size_t i = 0; i < count; i++)
    keyed[i] = (struct keyed_share){cause_of(arena, &shares[i]), shares[i]};
  arena_sort(arena, keyed, count, sizeof *keyed, by_cause);
  /* An engine may add one. */
  struct report_leak *leaks = process->leaks = ARENA_NEW(arena, struct report_leak, count + 1);
  for (size_t i = 0; i < count; i++) {
    process->leak_count += !i || by_cause(&keyed[i - 1], &keyed[i]);
    struct report_leak *leak = &leaks[process->leak_count - 1];
    *ARENA_APPEND(arena, leak->shares, leak->share_count) = keyed[i].share;
  }
  for (size_t i = 0; i < process->leak_count; i++) growth_describe(analysis, &leaks[i]);
  growth_sort_leaks(analysis);
  for (struct report_leak *large = leaks; large < leaks + process->leak_count; large++) {
    for (struct report_leak *small = large + 1;
         large->share_count && small < leaks + process->leak_count; small++)
      if (small->share_count && have_one_cause(large, small))
        while (small->share_count) growth_move_share(arena, small, 0, large);
    growth_describe(analysis, large);
  }
  growth_sort_leaks(analysis);
}
