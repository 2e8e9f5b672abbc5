/* Makes one chain of those that the sites of a leak have. */
#include "features/keepers/analyse.h"

#include <string.h>

#include "base/buffer.h"
#include "base/utf8.h"
#include "base/vote.h"
#include "features/keepers/model.h"

struct vote {
  uint64_t site;
  enum keeper_kind kind;
  const char *rest; /* of its chain */
  int64_t weight;   /* 0 once its chain has left the common one */
};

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
  struct majority_vote majority = {votes};
  for (const struct vote *at = votes; at < votes + count; at++)
    vote_cast(&majority, at, at->weight, agree(majority.leader, at, any_item));
  const struct vote *leader = majority.leader;
  int64_t behind = 0;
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

static enum keeper_kind elect(struct arena *arena, struct vote *votes, size_t count, int64_t half,
                              const char **found) {
  enum keeper_kind kind = KEEPER_UNKNOWN;
  struct buffer chain = {.arena = arena};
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
  *found = utf8_valid(arena, chain.text);
  return kind;
}

enum keeper_kind keepers_elect(const struct analysis *analysis, const struct keeper_ballot *ballots,
                               size_t ballot_count, const char **found) {
  const struct report_keepers *keepers = analysis->process->keepers;
  size_t count = keepers->answer_count;
  struct vote *votes = ARENA_NEW(analysis->arena, struct vote, count);
  for (size_t i = 0; i < count; i++) {
    const struct report_answer *answer = &keepers->answers[i];
    votes[i] = (struct vote){answer->site, answer->kind, answer->chain};
  }
  int64_t whole = 0, answered = 0, of_graphs = 0;
  for (size_t i = 0; i < ballot_count; i++) {
    cast(&ballots[i], votes, count);
    whole += ballots[i].weight;
  }
  for (const struct vote *at = votes; at < votes + count; at++) {
    answered += at->weight;
    if (strstr(at->rest, KEEPER_GRAPH_STEP KEEPER_STEP_END)) of_graphs += at->weight;
  }
  /* A graph's nodes have a sample or two each, and most came after the search. */
  return elect(analysis->arena, votes, count, (of_graphs > answered / 2 ? answered : whole) / 2,
               found);
}

static const char *const without_chain[KEEPER_KINDS] = {
    [KEEPER_GARBAGE] =
        "It is garbage in a reference cycle, which waits for the cycle collector. Break the cycle.",
    [KEEPER_NATIVE] =
        "The keeper is native: no Python object was found to lead to it. Look for a cache or a "
        "missing free in the code that it calls.",
    [KEEPER_UNREACHED] =
        "No Python variable leads to it, so native code, a running expression or uncollected "
        "garbage keeps it.",
};

const char *keepers_explain(struct arena *arena, enum keeper_kind kind, const char *chain) {
  if (!chain) return without_chain[kind];
  const char *cache = strstr(chain, KEEPER_CACHE_STEP);
  bool ends_in_cache = cache && strcmp(cache, KEEPER_CACHE_STEP) == 0;
  return arena_printf(arena, "It is kept by %s%s.", chain,
                      ends_in_cache ? ": give that a smaller maxsize" : "");
}
