/* Adds up the cells of sites, and fits the samples to their rows.
 *
 * A row's figures are exact, and so are those of its large blocks, so the bytes of its small blocks
 * are known too. The samples only say how to share those out. Where a row has no sample, its small
 * blocks go to a sampled site without stacks. */
#include "report/model/sites.h"

#include "base/number.h"
#include "report/read/reader.h"

static int64_t wrapping_sum(int64_t a, uint64_t b) { return (int64_t)((uint64_t)a + b); }

static void add_cell(struct report_site *site, const struct capture_site_cell *cell,
                     bool saved_at_peak, bool work_ended) {
  struct report_site_figures *sum = &site->figures;
  int64_t at_peak = saved_at_peak ? cell->at_peak_bytes : cell->live_bytes;
  int64_t held = work_ended ? cell->before_teardown_bytes : cell->live_bytes;
  sum->at_peak_bytes = wrapping_sum(sum->at_peak_bytes, (uint64_t)at_peak);
  sum->live_bytes = wrapping_sum(sum->live_bytes, (uint64_t)cell->live_bytes);
  sum->held_bytes = wrapping_sum(sum->held_bytes, (uint64_t)held);
  sum->total_bytes =
      wrapping_sum(sum->total_bytes, cell->counts.total_bytes - cell->baseline.total_bytes);
  sum->allocs = wrapping_sum(sum->allocs, cell->counts.allocs - cell->baseline.allocs);
  sum->frees = wrapping_sum(sum->frees, cell->counts.frees - cell->baseline.frees);
  site->counted_blocks = wrapping_sum(site->counted_blocks, cell->counts.allocs);
  site->own_bytes = wrapping_sum(
      site->own_bytes, site_is_sampled(cell->site) ? cell->sample_bytes : cell->counts.total_bytes);
  site->made_bytes = wrapping_sum(site->made_bytes, cell->counts.total_bytes);
  site->is_freed_elsewhere |= cell->counts.frees > cell->counts.allocs;
}

struct keyed_cell {
  struct report_site site; /* only its key is set, for the order */
  const struct capture_site_cell *cell;
};

struct space_cells {
  struct keyed_cell *items;
  size_t count;
};

/* Gives the cells of each space, by its id. */
static struct space_cells *find_cells(struct reader *reader) {
  const struct report_process *process = reader->process;
  struct space_cells *cells = ARENA_NEW(reader->arena, struct space_cells, process->space_count);
  struct space_cells **of_row = ARENA_NEW(reader->arena, struct space_cells *, reader->row_count);
  for (size_t id = 0; id < process->space_count; id++)
    for (size_t i = 0; i < process->spaces[id].op_count; i++)
      of_row[process->spaces[id].ops[i].row] = &cells[id];
  const struct capture_site_cell *cell;
  READER_EACH(reader, RECORD_SITE_CELL, cell) {
    bool is_site = cell->site < 2 * SITE_SAMPLED && site_row(cell->site) < reader->row_count;
    if (!reader_expect(reader, is_site)) break;
    struct space_cells *in = of_row[site_row(cell->site)];
    if (in)
      *ARENA_APPEND(reader->arena, in->items, in->count) =
          (struct keyed_cell){{.key = cell->site}, cell};
  }
  return cells;
}

static void merge_cells(struct reader *reader, struct report_space *space,
                        const struct capture_space *record, struct space_cells cells) {
  struct report_sites *sites = space->sites;
  /* Each row has a sampled site without stacks, for what no sample tells. */
  for (size_t i = 0; i < space->op_count; i++)
    *ARENA_APPEND(reader->arena, cells.items, cells.count) =
        (struct keyed_cell){{.key = space->ops[i].row | SITE_SAMPLED}, NULL};
  arena_sort(reader->arena, cells.items, cells.count, sizeof *cells.items, report_by_site_key);
  sites->items = ARENA_NEW(reader->arena, struct report_site, cells.count);
  for (const struct keyed_cell *at = cells.items; at < cells.items + cells.count; at++) {
    uint64_t key = at->site.key;
    if (at == cells.items || key != at[-1].site.key)
      sites->items[sites->count++] =
          (struct report_site){.key = key, .op = reader->rows[site_row(key)]};
    if (!at->cell) continue;
    /* The same rule as for the row's cells. */
    bool saved =
        at->cell->seen_peak >= record->peak_bytes && space->live_bytes <= record->peak_bytes;
    add_cell(&sites->items[sites->count - 1], at->cell, saved, reader->header->work_end_clock_ns);
  }
}

static int64_t *figure_at(struct report_site *site, size_t offset) {
  return (int64_t *)((char *)&site->figures + offset);
}

/* For one figure of one row's sites, among which the exact ones come first. */
static void fit(struct report_site *first, struct report_site *end, size_t offset, int64_t whole) {
  struct report_site *bare = first;
  int64_t exact = 0, sampled = 0;
  for (struct report_site *site = first; site < end; site++) {
    int64_t *figure = figure_at(site, offset), *sum = &exact;
    *figure = not_below_zero(*figure);
    if (site_is_sampled(site->key)) sum = &sampled;
    if (!site_is_sampled(site->key)) bare = site + 1;
    *sum = saturated_sum(*sum, *figure);
  }
  int64_t small = not_below_zero(whole - exact), rest = small;
  for (struct report_site *site = bare + 1; site < end; site++) {
    int64_t *figure = figure_at(site, offset);
    double share = report_ratio(*figure, sampled) * (double)small;
    rest -= *figure = share < (double)rest ? (int64_t)share : rest;
  }
  *figure_at(bare, offset) = rest;
}

static void fit_row(struct report_site *first, struct report_site *end) {
  const struct report_op *op = first->op;
  fit(first, end, offsetof(struct report_site_figures, at_peak_bytes), op->at_peak_bytes);
  fit(first, end, offsetof(struct report_site_figures, live_bytes), op->live_bytes);
  fit(first, end, offsetof(struct report_site_figures, total_bytes), op->total_bytes);
  fit(first, end, offsetof(struct report_site_figures, held_bytes), report_held_bytes(op));
  for (struct report_site *site = first; site < end; site++) {
    site->figures.allocs = not_below_zero(site->figures.allocs);
    site->figures.frees = not_below_zero(site->figures.frees);
  }
}

static void fit_samples(const struct report_sites *sites) {
  struct report_site *end = sites->items + sites->count;
  for (struct report_site *first = sites->items, *next = first; first < end; first = next) {
    while (next < end && next->op == first->op) next++;
    fit_row(first, next);
  }
}

void reader_read_sites(struct reader *reader) {
  const struct capture_site_settings *settings =
      reader_next(reader, NULL, RECORD_SITE_SETTINGS, sizeof *settings);
  if (!settings) return;
  struct report_process *process = reader->process;
  struct space_cells *cells = find_cells(reader);
  const struct capture_space *record = NULL;
  for (size_t id = 0; id < process->space_count && !reader->damaged; id++) {
    struct report_space *space = &process->spaces[id];
    record = reader_next(reader, record, RECORD_SPACE, sizeof *record);
    space->sites = ARENA_NEW(reader->arena, struct report_sites, 1);
    space->sites->window_bytes = not_below_zero(settings->max_window_bytes);
    if (!space->op_count) continue;
    merge_cells(reader, space, record, cells[id]);
    fit_samples(space->sites);
  }
  if (settings->beyond_limit)
    report_warn(reader->arena, process, "too_many_sites",
                "Blocks that have no line, because the limit of %s sites was reached: %s. The "
                "figures of spaces and ops include them.",
                number_count(CAPTURE_MAX_SITE_CELLS).text,
                number_count(not_below_zero((int64_t)settings->beyond_limit)).text);
}
