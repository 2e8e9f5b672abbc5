#include "engines/cpython/keepers/suspects.h"

#include "engines/cpython/api/api.h"
#include "engines/cpython/keepers/chains.h"
#include "features/growth/record.h"
#include "features/keepers/record.h"
#include "guest/private_memory.h"
#include "record/ledger/space.h"
#include "record/sites/sites.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"

enum {
  MAX_SUSPECTS = 512,
  SUSPECT_SLOT_BITS = 11,
  /* The search goes on while this part of the growth is unexplained. Samples count for less. */
  SMALLEST_PART = 50,
  SAMPLE_DISCOUNT = 6,
  MIN_GROWN_BYTES = 256 << 10,
  MIN_TIME_NS = 100000000,
  TIME_PER_MIB_NS = 20000000,
  RIVAL_PART = 16,
  MAX_PLAIN_STEPS = 4, /* as in main(): trainer.state.history */
  LONG_WAYS_PART = 8,
};

struct suspect {
  int64_t live_bytes, reached_bytes, garbage_bytes;
  int64_t guessed_bytes; /* of those reached */
  uint32_t first, count; /* in `owned` */
  bool is_answered;
  enum keeper_kind kind;
  struct chain chain;
};

static struct workspace {
  struct leak_suspect found[MAX_SUSPECTS];
  struct suspect suspects[MAX_SUSPECTS];
  uint16_t slots[1 << SUSPECT_SLOT_BITS]; /* an index + 1, by site */
  uint32_t owned[GRAPH_MAX_NODES];
} * work;

static size_t suspect_count;

static uint16_t *slot_of(uint64_t site) {
  size_t at = site * 0x9E3779B97F4A7C15 >> (64 - SUSPECT_SLOT_BITS);
  while (work->slots[at] && work->found[work->slots[at] - 1].site != site)
    at = (at + 1) % COUNT_OF(work->slots);
  return &work->slots[at];
}

struct suspect *suspects_find(uint64_t site) {
  uint16_t slot = site ? *slot_of(leaks_site_of(site)) : 0;
  return slot ? &work->suspects[slot - 1] : NULL;
}

static void add_live(uint64_t site, int64_t live_bytes, void *unused) {
  (void)unused;
  struct suspect *suspect = suspects_find(site);
  if (suspect) suspect->live_bytes += live_bytes;
}

/* No object points at a pool's own regions, and the driver's blocks are not listed by address. */
static bool can_be_reached(uint64_t site) {
  const struct space *space = space_row_by_id(site_row(site))->space;
  return !(site & SITE_FOR_POOL) && !LOAD(space->is_of_driver);
}

bool suspects_open(void) {
  if (!(work = private_map(sizeof *work))) return false;
  suspect_count = 0;
  GUARDED(guard) {
    for (size_t i = 0, count = leaks_suspects(work->found, MAX_SUSPECTS); i < count; i++) {
      if (!can_be_reached(work->found[i].site)) continue;
      work->found[suspect_count++] = work->found[i];
      *slot_of(work->found[i].site) = (uint16_t)suspect_count;
    }
    sites_each(add_live, NULL);
  }
  return true;
}

/* More than half of what the site has gained, even if all its older blocks are among them. */
static int64_t needed_bytes(size_t index) {
  int64_t live = GREATER(work->suspects[index].live_bytes, 0);
  return (live + LESSER(GREATER(work->found[index].before_bytes, 0), live)) / 2;
}

void suspects_count_reached(struct suspect *suspect, struct node *owned, bool is_guessed) {
  owned->suspect = (uint16_t)(suspect - work->suspects);
  suspect->reached_bytes += owned->bytes;
  if (is_guessed) suspect->guessed_bytes += owned->bytes;
}

void suspects_count_garbage(uint64_t site, int64_t bytes) {
  struct suspect *suspect = suspects_find(site);
  if (suspect) suspect->garbage_bytes += bytes;
}

void suspects_forget_reached(void) {
  for (size_t i = 0; i < suspect_count; i++)
    work->suspects[i].reached_bytes = work->suspects[i].guessed_bytes = 0;
}

static int64_t sure_growth(const struct leak_suspect *found) {
  return site_is_sampled(found->site) ? found->grown_bytes / SAMPLE_DISCOUNT : found->grown_bytes;
}

bool suspects_are_explained(void) {
  int64_t whole = 0, missing = 0;
  for (size_t i = 0; i < suspect_count; i++) {
    const struct suspect *suspect = &work->suspects[i];
    whole += work->found[i].grown_bytes;
    if (suspect->live_bytes > 2 * (suspect->reached_bytes + suspect->garbage_bytes))
      missing += sure_growth(&work->found[i]);
  }
  return missing <= whole / SMALLEST_PART;
}

static void group_by_suspect(void) {
  for (size_t i = 0; i < suspect_count; i++) work->suspects[i].count = 0;
  const struct node *end = &graph.nodes[graph.count];
  for (const struct node *node = graph.nodes + 1; node < end; node++)
    if (node->kind == NODE_OWNED && node->parent) work->suspects[node->suspect].count++;
  for (size_t i = 0, first = 0; i < suspect_count; i++) {
    work->suspects[i].first = (uint32_t)first;
    first += work->suspects[i].count;
    work->suspects[i].count = 0;
  }
  for (const struct node *node = graph.nodes + 1; node < end; node++) {
    if (node->kind != NODE_OWNED || !node->parent) continue;
    struct suspect *suspect = &work->suspects[node->suspect];
    work->owned[suspect->first + suspect->count++] = graph_id(node);
  }
}

/* One step does not count, since the user's own variable says more than a library's. */
static bool is_plainer(const struct chain *chain, const struct chain *other) {
  return chain->lead_steps + 1 < other->lead_steps && chain->kept_bytes > other->kept_bytes / 4 * 3;
}

static bool is_better(const struct chain *chain, const struct chain *other) {
  return is_plainer(chain, other) ||
         (chain->kept_bytes > other->kept_bytes && !is_plainer(other, chain));
}

/* One stale pointer may lead to a whole native structure, but it cannot give each item of a
 * container a share. Keeps the earlier chain unless this one is better. */
void suspects_find_chains(void) {
  static struct chain chain;
  group_by_suspect();
  for (size_t i = 0; i < suspect_count; i++) {
    struct suspect *suspect = &work->suspects[i];
    chain_find(&chain, work->owned + suspect->first, suspect->count, needed_bytes(i));
    bool is_guess = 2 * suspect->guessed_bytes > suspect->reached_bytes;
    if (chain.steps < 2 || (is_guess && !chain.is_shared_out) ||
        !is_better(&chain, &suspect->chain))
      continue;
    suspect->chain = chain;
    suspect->kind = chain.root == LABEL_UNNAMED ? KEEPER_UNNAMED : KEEPER_VARIABLE;
  }
}

/* That no way to a block was found is evidence only after a whole search, and only if a pointer to
 * the block would have been recognised. An allocator carves up its mappings, so nothing need point
 * at their start. And what the interpreter made is Python's own, whoever refers to it. */
static enum keeper_kind keeper_of_unreached(uint64_t site, enum coverage coverage) {
  const struct row *row = space_row_by_id(site_row(site));
  if (coverage == SAW_SOME || row->space->kind == SPACE_SAMPLED ||
      row->space->source == SOURCE_MMAP)
    return KEEPER_UNKNOWN;
  bool is_interpreters = false;
  GUARDED(guard) is_interpreters = row->op == callers_library(python_api.Py_IsInitialized);
  return coverage == SAW_ALL && !is_interpreters ? KEEPER_NATIVE : KEEPER_UNREACHED;
}

/* A search that ended early leaves the earlier answer, unless it has reached the blocks. */
static void judge(size_t index, enum coverage coverage, bool at_exit) {
  struct suspect *suspect = &work->suspects[index];
  int64_t seen = suspect->reached_bytes - suspect->guessed_bytes + suspect->garbage_bytes;
  if (suspect->kind || at_exit || suspect->live_bytes <= 0) {
    suspect->is_answered = suspect->kind;
    return;
  }
  if (suspect->garbage_bytes > needed_bytes(index)) {
    suspect->kind = KEEPER_GARBAGE;
  } else if (seen + suspect->guessed_bytes <= suspect->live_bytes / 4) {
    suspect->kind = keeper_of_unreached(work->found[index].site, coverage);
  }
  suspect->is_answered = suspect->kind || coverage != SAW_SOME || seen > needed_bytes(index);
}

void suspects_judge(enum coverage coverage, bool at_exit) {
  for (size_t i = 0; i < suspect_count; i++) judge(i, coverage, at_exit);
}

bool suspects_have_long_ways(void) {
  int64_t whole = 0, far = 0;
  for (size_t i = 0; i < suspect_count; i++) {
    const struct suspect *suspect = &work->suspects[i];
    whole += work->found[i].grown_bytes;
    if (suspect->kind == KEEPER_VARIABLE && suspect->chain.lead_steps > MAX_PLAIN_STEPS)
      far += work->found[i].grown_bytes;
  }
  return far > whole / LONG_WAYS_PART;
}

uintptr_t suspects_find_rival(void) {
  for (const struct suspect *at = work->suspects; at < work->suspects + suspect_count; at++)
    if (at->kind == KEEPER_VARIABLE && !at->guessed_bytes &&
        at->reached_bytes - at->chain.kept_bytes > at->reached_bytes / RIVAL_PART)
      return at->chain.container;
  return 0;
}

/* A small rise is often a program that is still loading, and must not pay for a whole search. And a
 * sample or two show nothing yet. */
int64_t suspects_time_deserved(void) {
  int64_t bytes = 0, sure_bytes = 0;
  for (const struct leak_suspect *at = work->found; at < work->found + suspect_count; at++) {
    bytes += at->grown_bytes;
    sure_bytes += sure_growth(at);
  }
  if (sure_bytes < MIN_GROWN_BYTES) return 0;
  int64_t granted_ns = keepers_grant_search(work->found->site);
  return LESSER(granted_ns, MIN_TIME_NS + bytes / MIB * TIME_PER_MIB_NS);
}

void suspects_close(bool at_exit) {
  GUARDED(guard) for (size_t i = 0; i < suspect_count; i++) {
    const struct suspect *at = &work->suspects[i];
    if (at->is_answered)
      keepers_save_answer(
          &(struct keeper_answer){work->found[i].site, at->live_bytes, at->kind, at->chain.text},
          at_exit);
  }
  private_unmap(work, sizeof *work);
}
