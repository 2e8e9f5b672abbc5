/* Makes one chain of those that the sites of a leak have. */
#include "features/keepers/report.h"

#include <string.h>

#include "base/buffer.h"
#include "base/utf8.h"

struct vote {
  uint64_t site;
  size_t order;
  enum keeper_kind kind;
  const char *rest; /* of its chain */
  int64_t weight;   /* 0 once its chain has left the common one */
};

static int by_site_then_latest(const void *a, const void *b) {
  const struct vote *first = a, *second = b;
  return first->site != second->site ? COMPARE(first->site, second->site)
                                     : COMPARE(second->order, first->order);
}

/* The last answer for each site. */
static struct vote *read_answers(struct reader *reader, size_t *count) {
  struct vote *all = NULL;
  size_t all_count = 0;
  const struct capture_keeper *record;
  READER_EACH(reader, RECORD_KEEPER, record) {
    struct vote vote = {record->site, all_count, record->kind < KEEPER_KINDS ? record->kind : 0,
                        reader_chain_text(reader, record, record->chain)};
    *ARENA_APPEND(reader->arena, all, all_count) = vote;
  }
  arena_sort(reader->arena, all, all_count, sizeof *all, by_site_then_latest);
  *count = 0;
  for (size_t i = 0; i < all_count; i++)
    if (!*count || all[i].site != all[*count - 1].site) all[(*count)++] = all[i];
  return all;
}

static bool stands_for(const struct keeper_ballot *ballot, const struct vote *vote) {
  return ballot->site ? ballot->site == vote->site : ballot->row == site_row(vote->site);
}

/* A row's weight is shared among its sites. */
static void cast(const struct keeper_ballot *ballot, struct vote *votes, size_t count) {
  int64_t sharers = 0;
  for (size_t i = 0; i < count; i++) sharers += stands_for(ballot, &votes[i]);
  for (size_t i = 0; sharers && i < count; i++)
    if (stands_for(ballot, &votes[i])) votes[i].weight += ballot->weight / sharers;
}

static size_t step_length(const struct vote *vote) { return strcspn(vote->rest, KEEPER_STEP_END); }

static bool is_step(const struct vote *vote, const char *step, size_t length) {
  return step_length(vote) == length && memcmp(vote->rest, step, length) == 0;
}

/* With `any_item`, two keys are the same step. */
static bool agree(const struct vote *a, const struct vote *b, bool any_item) {
  return a->kind == b->kind &&
         (any_item ? *a->rest == '[' && *b->rest == '[' : is_step(a, b->rest, step_length(b)));
}

/* Leaves only the votes that agree on their next step, if those weigh more than `needed`. */
static const struct vote *narrow(struct vote *votes, size_t count, bool any_item, int64_t needed) {
  const struct vote *leader = votes;
  int64_t lead = 0, behind = 0;
  for (const struct vote *at = votes; at < votes + count; at++) {
    lead += agree(leader, at, any_item) ? at->weight : -at->weight;
    if (lead < 0) leader = at, lead = -lead;
  }
  for (size_t i = 0; i < count; i++)
    if (agree(leader, &votes[i], any_item)) behind += votes[i].weight;
  if (behind <= needed) return NULL;
  for (size_t i = 0; i < count; i++)
    if (!agree(leader, &votes[i], any_item)) votes[i].weight = 0;
  return leader;
}

/* Moves each vote on by a step, and returns what those that are left weigh. */
static int64_t advance(struct vote *votes, size_t count) {
  int64_t weight = 0;
  for (struct vote *at = votes; at < votes + count; at++) {
    at->rest += step_length(at);
    at->rest += *at->rest != 0;
    weight += at->weight;
  }
  return weight;
}

static enum keeper_kind elect(struct reader *reader, struct vote *votes, size_t count, int64_t half,
                              const char **found) {
  enum keeper_kind kind = KEEPER_UNKNOWN;
  struct buffer chain = {.arena = reader->arena};
  size_t steps = 0;
  for (int64_t needed = half; count && steps < KEEPER_MAX_STEPS; steps++) {
    const struct vote *leader = narrow(votes, count, false, needed);
    bool any_item = !leader;
    if (any_item && !(leader = narrow(votes, count, true, needed))) break;
    kind = leader->kind;
    if (!*leader->rest) break;
    buffer_printf(&chain, "%.*s", any_item ? 3 : (int)step_length(leader),
                  any_item ? "[*]" : leader->rest);
    int64_t left = advance(votes, count);
    needed = steps ? GREATER(half, left / 4 * 3) : half;
  }
  if (kind != KEEPER_VARIABLE && kind != KEEPER_UNNAMED) return kind;
  if (steps < 2) return KEEPER_UNKNOWN; /* the first is only a function, a module or a type */
  *found = utf8_valid(reader->arena, chain.text);
  return kind;
}

enum keeper_kind keepers_elect(struct reader *reader, const struct keeper_ballot *ballots,
                               size_t ballot_count, bool is_graph, const char **found) {
  size_t count;
  struct vote *votes = read_answers(reader, &count);
  int64_t whole = 0, answered = 0, of_graphs = 0;
  for (size_t i = 0; i < ballot_count; i++) {
    cast(&ballots[i], votes, count);
    whole += ballots[i].weight;
  }
  for (const struct vote *at = votes; at < votes + count; at++) {
    answered += at->weight;
    if (is_graph && strstr(at->rest, KEEPER_GRAPH_STEP KEEPER_STEP_END)) of_graphs += at->weight;
  }
  /* A graph's nodes have a sample or two each, and most came after the search. */
  return elect(reader, votes, count, (of_graphs > answered / 2 ? answered : whole) / 2, found);
}
