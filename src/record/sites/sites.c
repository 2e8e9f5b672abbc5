#include "record/sites/sites.h"

#include "capture/writer.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"

_Static_assert((int)SITE_ROW_BITS == (int)SPACE_ROW_BITS, "a site holds a row's id");

enum { DEFAULT_MIN_EXACT_BYTES = 64 << 10 };

size_t sites_min_exact_bytes = SIZE_MAX;

static struct capture_site_settings *settings; /* NULL while sites are off */
static struct private_array cells;             /* all of this capture's, in order */
static size_t cell_count;

static uint64_t take_stacks(uint64_t site, struct row *row, size_t bytes) {
  if (!settings) return site;
  OBSERVERS_WITH(locate, each, site = each(site, row, bytes));
  return site;
}

uint64_t site_here(struct row *row, size_t bytes) { return take_stacks(row->id, row, bytes); }

uint64_t site_of_sample(struct row *row) { return take_stacks(row->id | SITE_SAMPLED, row, 0); }

static struct capture_site_cell *find_cell(struct ledger *ledger, uint64_t site) {
  if (LIKELY(ledger->last_site && ledger->last_site->site == site)) return ledger->last_site;
  const struct table_entry *entry = table_find(&ledger->sites, site);
  return entry ? ledger->last_site = (struct capture_site_cell *)entry->owner : NULL;
}

/* NULL without memory. */
static struct capture_site_cell *add_cell(struct ledger *ledger, uint64_t site) {
  struct capture_site_cell *cell = NULL;
  registry_lock();
  if (private_array_reserve(&cells, cell_count) &&
      (cell = capture_begin(RECORD_SITE_CELL, sizeof *cell))) {
    cell->site = site;
    cell->seen_peak = -1;
    capture_commit();
    private_array_set(&cells, cell_count, cell);
    PUBLISH(cell_count, cell_count + 1);
    table_add(&ledger->sites, (struct table_entry){site, 0, (uintptr_t)cell});
  }
  registry_unlock();
  if (!cell) capture_lose(LOSS_NO_MEMORY);
  return cell;
}

uint64_t sites_admit(struct ledger *ledger, uint64_t site) {
  if (LIKELY(LOAD(cell_count) < CAPTURE_MAX_SITE_CELLS) || site == site_without_stacks(site) ||
      find_cell(ledger, site))
    return site;
  SHARED_ADD(settings->beyond_limit, 1);
  return site_without_stacks(site);
}

/* A free may need a cell beyond the limit: its thread need not be the one that allocated. */
static struct capture_site_cell *change(struct ledger *ledger, uint64_t site, int64_t bytes,
                                        int64_t peak_before) {
  if (!settings) return NULL;
  struct capture_site_cell *cell = find_cell(ledger, site);
  if (UNLIKELY(!cell) && !(cell = add_cell(ledger, site))) return NULL;
  if (LOAD(cell->seen_peak) != peak_before) {
    STORE(cell->at_peak_bytes, cell->live_bytes);
    PUBLISH(cell->seen_peak, peak_before);
  }
  BUMP(cell->live_bytes, bytes);
  return cell;
}

void sites_alloc(struct ledger *ledger, uint64_t site, size_t bytes, int64_t peak_before) {
  struct capture_site_cell *cell = change(ledger, site, (int64_t)bytes, peak_before);
  if (!cell) return;
  BUMP(cell->counts.allocs, 1);
  BUMP(cell->counts.total_bytes, bytes);
}

void sites_note_sample(struct ledger *ledger, uint64_t site, size_t bytes) {
  struct capture_site_cell *cell = settings ? find_cell(ledger, site) : NULL;
  if (cell) BUMP(cell->sample_bytes, bytes);
}

void sites_free(struct ledger *ledger, uint64_t site, size_t bytes, int64_t peak_before) {
  struct capture_site_cell *cell = change(ledger, site, -(int64_t)bytes, peak_before);
  if (cell) BUMP(cell->counts.frees, 1);
}

#define EACH_CELL(cell)                               \
  for (size_t index = 0, count = ACQUIRE(cell_count); \
       index < count && ((cell) = private_array_get(&cells, index)); index++)

void sites_each(void (*visit)(uint64_t site, int64_t live_bytes, void *context), void *context) {
  const struct capture_site_cell *cell;
  EACH_CELL(cell) visit(cell->site, LOAD(cell->live_bytes), context);
}

void sites_reset(void) {
  struct capture_site_cell *cell;
  EACH_CELL(cell) {
    STORE(cell->baseline.allocs, LOAD(cell->counts.allocs));
    STORE(cell->baseline.frees, LOAD(cell->counts.frees));
    STORE(cell->baseline.total_bytes, LOAD(cell->counts.total_bytes));
    STORE(cell->seen_peak, -1);
  }
  if (settings) STORE(settings->beyond_limit, 0);
}

void sites_end_work(void) {
  struct capture_site_cell *cell;
  EACH_CELL(cell) STORE(cell->before_teardown_bytes, LOAD(cell->live_bytes));
}

void sites_note_window(int64_t window_bytes) {
  if (settings && window_bytes > LOAD(settings->max_window_bytes))
    STORE(settings->max_window_bytes, window_bytes);
}

bool sites_restart(void) {
  const struct options *options = &recorder.options;
  bool native = options->stack_min_bytes != INT64_MAX && options_have_reader(options);
  settings = NULL;
  cell_count = 0;
  if (!native && !recorder_has(FEATURE_PYTHON)) return true;
  if (!(settings = capture_begin(RECORD_SITE_SETTINGS, sizeof *settings))) return false;
  settings->min_exact_bytes = native ? options->stack_min_bytes : DEFAULT_MIN_EXACT_BYTES;
  sites_min_exact_bytes = (size_t)settings->min_exact_bytes;
  capture_commit();
  return true;
}

uint32_t sites_script_stack(void) {
  uint32_t id = 0;
  OBSERVERS_WITH(script_stack, each, id = id ? id : each());
  return id;
}
