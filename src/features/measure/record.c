/* The fast path tells nobody of a small block. So a measure takes the heap's changes from each
 * writer's own count, whenever that writer is in a slow path, and lowers the writer's trigger so
 * that it comes back before it can set a new peak. */
#include "features/measure/record.h"

#include <string.h>

#include "capture/site.h"
#include "features/measure/record_tally.h"
#include "record/ledger/levels.h"
#include "record/ledger/observer.h"
#include "record/ledger/space.h"
#include "record/sites/sites.h"
#include "record/threads/slot.h"

/* A writer may pass a peak by this part of it unseen, so that a growing heap seldom needs the lock.
 */
enum { UNSEEN_PARTS_OF_PEAK = 256 };
/* How much of an import may be taken for the program's own memory, or the reverse. */
enum { IMPORT_LOOK_BYTES = 32 << 10 };
enum { HOST };

struct measure {
  struct measure *next;
  bool is_open, leaves_out_imports;
  struct tally tallies[1 + SPACE_MAX_SPACES]; /* HOST, then by the space's id */
};

/* It guards all of this file. Take it after a space's lock, and before the locks of roles. */
static struct lock lock;
static struct measure *open_measures;
static struct table told;        /* by ledger of the heap; bytes: the value that measures know */
static uint32_t import_watchers; /* the open measures that leave imports out */
/* Small blocks have no stack, so this is looked up for a thread at least every IMPORT_LOOK_BYTES.
 */
static THREAD_LOCAL bool is_importing;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define EACH_OPEN(measure) \
  for (struct measure *measure = open_measures; (measure); (measure) = (measure)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static struct tally *tally_of(struct measure *measure, const struct space *space) {
  struct tally *tally = &measure->tallies[space ? 1 + space->id : HOST];
  if (UNLIKELY(!tally->is_used)) tally_start(tally, space ? space : recorder.heap);
  return tally;
}

/* A pool's blocks count, and the mappings that they are carved from do not. */
static bool is_in_host(const struct space *space, uint64_t site) {
  return (space->inside ? space->inside : space)->kind == SPACE_HOST && !(site & SITE_FOR_POOL);
}

static void count(const struct space *space, uint64_t site, int64_t site_bytes, int64_t bytes) {
  bool is_import = site_python(site) ? site & SITE_IMPORT : is_importing && space == recorder.heap;
  EACH_OPEN(measure) {
    if (is_import && measure->leaves_out_imports) continue;
    tally_count(tally_of(measure, space), site, site_bytes, bytes);
    if (is_in_host(space, site)) tally_count(tally_of(measure, NULL), site, site_bytes, bytes);
  }
}

/* How far a writer of the heap has moved since measures last heard of it. */
static int64_t take_news(const struct ledger *ledger) {
  uint64_t value = (uint64_t)LOAD(ledger->record->bytes.value);
  struct table_entry *entry = table_find(&told, (uintptr_t)ledger);
  if (!entry)
    return table_add(&told, (struct table_entry){(uintptr_t)ledger, value, 1}) ? (int64_t)value : 0;
  int64_t news = (int64_t)(value - entry->bytes);
  entry->bytes = value;
  return news;
}

static int64_t room_in(const struct tally *tally) {
  return GREATER(tally->peak_bytes - tally->level_bytes, tally->peak_bytes / UNSEEN_PARTS_OF_PEAK);
}

/* The writer may be setting its trigger too, and then comes here by itself. */
static void lower_trigger(const struct ledger *ledger) {
  struct capture_share *share = &ledger->record->bytes;
  EACH_OPEN(measure) {
    int64_t room =
        LESSER(room_in(&measure->tallies[HOST]), room_in(&measure->tallies[1 + recorder.heap->id]));
    if (measure->leaves_out_imports)
      room = is_importing ? IMPORT_LOOK_BYTES : LESSER(room, IMPORT_LOOK_BYTES);
    int64_t trigger = LOAD(share->value) + room;
    if (trigger < LOAD(share->high)) STORE(share->high, trigger);
  }
}

/* The part of a writer's news that came before its free, and may have set a peak. It seems larger
 * than the slack if another thread has taken the news of the free already. */
static int64_t small_bytes_before(int64_t news, int64_t bytes) {
  return bytes < 0 && news - bytes <= recorder.options.peak_slack_bytes ? news - bytes : 0;
}

static void counted(struct ledger *ledger, uint64_t site, int64_t site_bytes, int64_t bytes) {
  if (!recorder_is_ready()) return; /* a child is counting what it inherits */
  struct ledger *own = local.thread && local.thread->heap.record ? &local.thread->heap : NULL;
  if (LOAD(import_watchers) && own && ledger == own && bytes > 0)
    is_importing =
        site_python(site) ? site & SITE_IMPORT : sites_script_stack() & SITE_PYTHON_IMPORT;
  lock_take(&lock);
  int64_t news = own ? take_news(own) : 0;
  bool is_own = own && ledger == own;
  int64_t earlier = is_own ? small_bytes_before(news, bytes) : news;
  if (earlier) count(recorder.heap, 0, 0, earlier);
  count(ledger->space, site, site_bytes, is_own ? news - earlier : bytes);
  if (own) lower_trigger(own);
  lock_release(&lock);
  ledger->repeat.count = 0; /* a writer that defers would bypass this */
}

static const struct ledger *first_writer(void) {
  return recorder.heap ? ACQUIRE(recorder.heap->ledgers) : NULL;
}

static void catch_up(void) {
  int64_t news = 0;
  is_importing = false; /* the news is of all threads */
  for (const struct ledger *at = first_writer(); at; at = at->next) news += take_news(at);
  if (news) count(recorder.heap, 0, 0, news);
}

/* After the list of open measures has changed by `change`. */
static void alert_writers(int64_t change) {
  STORE(recorder.tells_counts, open_measures != NULL);
  if (!recorder.heap) return;
  registry_lock();
  BUMP(recorder.heap->witness_count, change);
  registry_unlock();
  if (LOAD(recorder.heap->deferring)) levels_end_deferring(recorder.heap, NULL);
  for (const struct ledger *at = first_writer(); at; at = at->next) lower_trigger(at);
}

struct measure *measure_begin(bool leaves_out_imports) {
  struct measure *measure = private_map(sizeof *measure);
  if (!measure) return NULL;
  lock_take(&lock);
  catch_up();
  measure->is_open = true;
  measure->leaves_out_imports = leaves_out_imports;
  BUMP(import_watchers, leaves_out_imports);
  measure->next = open_measures;
  PUBLISH(open_measures, measure); /* last, for a child forked meanwhile */
  alert_writers(1);
  lock_release(&lock);
  return measure;
}

static size_t tallies_in_use(void) {
  uint32_t spaces = 0;
  while (space_by_id(spaces)) spaces++;
  return 1 + spaces;
}

void measure_stop(struct measure *measure) {
  lock_take(&lock);
  if (measure->is_open) {
    catch_up();
    for (size_t i = tallies_in_use(); i-- > 0;) tally_settle(&measure->tallies[i]);
    struct measure **link = &open_measures;
    while (*link && *link != measure) link = &(*link)->next;
    measure->is_open = false;
    BUMP(import_watchers, -(int)measure->leaves_out_imports);
    if (*link) {
      *link = measure->next;
      alert_writers(-1);
    }
  }
  lock_release(&lock);
}

static uint64_t flags_of(uint64_t site) {
  uint64_t flags = site & SITE_IMPORT ? MEASURE_IMPORT : 0;
  if (!site_is_sampled(site)) return flags;
  bool is_heap = space_row_by_id(site_row(site))->space == recorder.heap;
  return flags | MEASURE_ESTIMATED | (is_heap ? MEASURE_TO_FIT : 0);
}

static void describe(struct tally *tally, struct measure_figures *figures,
                     struct measure_site *sites, size_t capacity) {
  tally_settle(tally);
  figures->peak_bytes = tally->peak_bytes;
  figures->kept_bytes = tally->level_bytes;
  if (tally->peak_bytes && tally->roles_space)
    roles_between(tally->roles_space, &tally->roles_at_start, &tally->roles_at_peak,
                  figures->role_bytes);
  size_t cursor = 0;
  for (const struct table_entry *entry; (entry = table_next(&tally->sites, &cursor));) {
    int64_t bytes = tally_at_peak(tally, entry);
    if (bytes && figures->site_count++ < capacity)
      *sites++ = (struct measure_site){entry->key, bytes, flags_of(entry->key)};
  }
}

bool measure_read(struct measure *measure, uint32_t index, struct measure_figures *figures,
                  struct measure_site *sites, size_t capacity) {
  const struct space *space = index == HOST ? recorder.heap : space_by_id(index - 1);
  *figures = (struct measure_figures){0};
  if (!space) return index == HOST;
  const char *name = index == HOST ? "host" : space->name;
  memcpy(figures->space, name, strlen(name));
  lock_take(&lock);
  if (measure->is_open) catch_up();
  describe(&measure->tallies[index], figures, sites, capacity);
  lock_release(&lock);
  return true;
}

void measure_free(struct measure *measure) {
  measure_stop(measure);
  for (size_t i = tallies_in_use(); i-- > 0;) tally_clear(&measure->tallies[i]);
  private_unmap(measure, sizeof *measure);
}

/* The fork may have cut a change short, so the tables are abandoned, not freed. */
static void restart(void) {
  told = (struct table){0};
  struct measure *inherited = open_measures;
  if (!inherited) return;
  open_measures = NULL;
  catch_up();
  open_measures = inherited;
  int64_t count = 0;
  EACH_OPEN(measure) {
    memset(measure->tallies, 0, tallies_in_use() * sizeof *measure->tallies);
    count++;
  }
  alert_writers(count);
}

const struct observer measure_observer = {.restart = restart, .counted = counted};
