/* A search for keepers follows each `growth` event, as its budget allows. Garbage is counted as a
 * space's level climbs: seldom while there is none, and often once there is. */
#include "features/keepers/record.h"

#include <string.h>

#include "capture/writer.h"
#include "guest/budget.h"
#include "guest/local.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/ledger/state.h"

enum {
  FIRST_COUNT_BYTES = 32 << 20,
  /* The level rises by one part in this many between two counts. */
  RISE_WITHOUT_GARBAGE = 4,
  RISE_WITHOUT_COUNT = 16,
  RISE_WITH_GARBAGE = 64,
  NOTICEABLE_GARBAGE = 16, /* one part in this many of the level */
  MAX_RECORDS = 4096,
  /* A short search finds a plain variable. All of them together cost as much as one whole search.
   */
  MAX_SHORT_SEARCHES = 4,
  SHORT_SEARCH_NS = KEEPERS_SEARCH_LIMIT_NS / MAX_SHORT_SEARCHES,
};

/* Any thread asks for a job. Only the one job that is running saves anything. */
static struct state {
  bool has_searched, wants_search, is_whole_search_due;
  uint64_t shortly_searched[MAX_SHORT_SEARCHES]; /* sites */
  int64_t searched_level; /* the highest of all spaces together at a search */
  struct table answers;   /* by site. bytes: what was live; owner: the last record */
  size_t record_count;
} state;

static struct watched_space {
  int64_t next_count_bytes;
  bool was_importing;
  struct garbage_count latest;
  int64_t saved_bytes;
} spaces[SPACE_MAX_SPACES];

static bool is_on(void) { return &keepers_host && recorder_has(FEATURE_KEEPERS); }

static int64_t all_levels(void) {
  int64_t bytes = 0;
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    if (!space->inside) bytes += LOAD(space->record->live_bytes);
  return bytes;
}

/* Loading may have used the budget up before the leak began. So a program that has grown by half
 * since the last search gets another, which can happen only a few times. */
static void search_if_allowed(void) {
  int64_t level = all_levels();
  if (level / 3 * 2 < LOAD(state.searched_level) && !budget_allows(CHORE_KEEPERS, URGENCY_NEEDED))
    return;
  STORE(state.searched_level,
        GREATER(LOAD(state.searched_level), GREATER(level, FIRST_COUNT_BYTES)));
  STORE(state.wants_search, false);
  STORE(state.is_whole_search_due, true);
  if (keepers_host.search_soon()) STORE(state.has_searched, true);
}

/* A leak may be small beside what was loaded, so a few sites get a short search in any case. */
void keepers_want_search(void) {
  if (!is_on()) return;
  STORE(state.wants_search, true);
  search_if_allowed();
  if (LOAD(state.wants_search) && !LOAD(state.shortly_searched[MAX_SHORT_SEARCHES - 1]))
    keepers_host.search_soon();
}

bool keepers_may_search_at_exit(void) {
  return LOAD(state.has_searched) && budget_allows(CHORE_KEEPERS, URGENCY_NEEDED);
}

int64_t keepers_grant_search(uint64_t site) {
  if (budget_has_room(CHORE_KEEPERS, URGENCY_NEEDED)) return KEEPERS_SEARCH_LIMIT_NS;
  if (table_find(&state.answers, site)) return 0;
  if (LOAD(state.is_whole_search_due)) return KEEPERS_SEARCH_LIMIT_NS;
  for (size_t i = 0; i < MAX_SHORT_SEARCHES && state.shortly_searched[i] != site; i++) {
    if (state.shortly_searched[i]) continue;
    STORE(state.shortly_searched[i], site);
    return SHORT_SEARCH_NS;
  }
  return 0;
}

static void plan_count(struct watched_space *watched, int64_t level, int64_t rise) {
  STORE(watched->next_count_bytes, level + level / rise);
}

static void on_tick(struct space *space) {
  if (UNLIKELY(LOAD(state.wants_search))) search_if_allowed();
  struct watched_space *watched = &spaces[space->id];
  int64_t level = LOAD(space->record->live_bytes);
  if (LIKELY(level < FIRST_COUNT_BYTES || level < LOAD(watched->next_count_bytes))) return;
  if (local.hides_python_stack) return; /* an import would go unseen */
  /* What imports make is no reason to count, so a rise must begin and end outside them. */
  bool is_importing = is_on() && keepers_host.is_importing(),
       was_importing = LOAD(watched->was_importing);
  STORE(watched->was_importing, is_importing);
  bool counts = is_on() && !is_importing && !was_importing &&
                budget_allows(CHORE_GARBAGE, URGENCY_VITAL) && keepers_host.count_garbage_soon();
  plan_count(watched, level, counts ? RISE_WITHOUT_GARBAGE : RISE_WITHOUT_COUNT);
}

/* Under the registry lock. NULL without room. */
static void *begin_record(uint32_t type, size_t bytes, const char *text) {
  return state.record_count++ < MAX_RECORDS ? capture_begin(type, bytes + strlen(text) + 1) : NULL;
}

void keepers_save_answer(const struct keeper_answer *answer, bool at_exit) {
  struct table_entry *entry = table_find(&state.answers, answer->site);
  if (entry) {
    const struct capture_keeper *last = (const void *)entry->owner;
    if (at_exit && answer->live_bytes <= (int64_t)entry->bytes) return;
    entry->bytes = (uint64_t)answer->live_bytes;
    if (last->kind == answer->kind && strcmp(last->chain, answer->chain) == 0) return;
  } else if (answer->kind == KEEPER_UNKNOWN) {
    return;
  }
  registry_lock();
  struct capture_keeper *record = begin_record(RECORD_KEEPER, sizeof *record, answer->chain);
  if (record) {
    record->site = answer->site;
    record->kind = answer->kind;
    memcpy(record->chain, answer->chain, strlen(answer->chain));
    capture_commit();
    struct table_entry saved = {answer->site, (uint64_t)answer->live_bytes, (uintptr_t)record};
    if (entry) *entry = saved;
    if (!entry) table_add(&state.answers, saved);
  }
  registry_unlock();
}

/* After a search that ran into its limit, a whole one of a still larger program would fare no
 * better. */
void keepers_end_search(int64_t cost_ns) {
  budget_charge(CHORE_KEEPERS, cost_ns);
  STORE(state.is_whole_search_due, false);
  if (cost_ns >= KEEPERS_SEARCH_LIMIT_NS) STORE(state.searched_level, INT64_MAX);
}

void keepers_end_count(int64_t cost_ns) { budget_charge(CHORE_GARBAGE, cost_ns); }

static bool is_noticeable(const struct garbage_count *count) {
  return count->bytes > GREATER(count->level_bytes, FIRST_COUNT_BYTES) / NOTICEABLE_GARBAGE;
}

/* What main() has let go of by the exit was no garbage while it ran. So the count at exit may only
 * add what has come since the last rise. */
void keepers_save_garbage(const struct garbage_count *count, const char *cycle, bool at_exit) {
  struct watched_space *watched = &spaces[count->space];
  int64_t risen = GREATER(count->level_bytes - watched->latest.level_bytes, 0);
  if (at_exit && count->bytes > watched->latest.bytes + watched->latest.bytes / 8 + risen) return;
  watched->latest = *count;
  if (!is_noticeable(count)) return;
  plan_count(watched, count->level_bytes, RISE_WITH_GARBAGE);
  if (count->bytes <= watched->saved_bytes) return;
  watched->saved_bytes = count->bytes;
  registry_lock();
  struct capture_garbage *record = begin_record(RECORD_GARBAGE, sizeof *record, cycle);
  if (record) {
    record->count = *count;
    memcpy(record->cycle, cycle, strlen(cycle));
    capture_commit();
  }
  registry_unlock();
}

bool keepers_garbage_remains(void) {
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    const struct garbage_count *latest = &spaces[id].latest;
    if (is_noticeable(latest) && LOAD(space->record->live_bytes) >= latest->bytes) return true;
  }
  return false;
}

static void on_reset(void) {
  for (uint32_t id = 0; space_by_id(id); id++) spaces[id] = (struct watched_space){0};
}

/* The parent has counted the garbage that a forked child inherits. */
static void on_restart(void) {
  state = (struct state){0};
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) {
    spaces[id] = (struct watched_space){0};
    plan_count(&spaces[id], LOAD(space->record->live_bytes), RISE_WITHOUT_GARBAGE);
  }
}

const struct observer keepers_observer = {
    .restart = on_restart, .tick = on_tick, .reset = on_reset};
