/* One screen of `memspy top`, as lines of text: the processes, the spaces of the chosen one, and
 * the ops and lines of its chosen space. */
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "base/utf8.h"
#include "cli/top/top.h"
#include "features/dry_run/model.h"
#include "features/growth/model.h"
#include "features/job/text.h"
#include "features/lines/text.h"
#include "features/resident/model.h"

enum { CELL_COLUMNS = 12, MIN_LABEL_COLUMNS = 32, HISTORY_COLUMNS = 24 };
#define NO_RATE INT64_MIN

static const char *const titles[TOP_COLUMN_COUNT] = {"live",     "change/s", "at peak",
                                                     "own peak", "allocs/s", "allocs"};

struct layout {
  struct arena *arena;
  struct top_view *view;
  struct top_frame frame;
  double seconds; /* between the two snapshots */
};

struct op_row {
  const struct report_op *op;
  int64_t values[TOP_COLUMN_COUNT], key;
};

static void add_line(struct layout *layout, enum top_style style, const char *text) {
  *ARENA_APPEND(layout->arena, layout->frame.lines, layout->frame.line_count) =
      (struct top_line){utf8_fit(layout->arena, text, (size_t)layout->view->width), style};
}

/* A narrow terminal gets fewer. */
static int cell_count(const struct top_view *view) {
  int room = LESSER(view->width - MIN_LABEL_COLUMNS, view->width / 2);
  return LESSER(GREATER(room / CELL_COLUMNS, 1), TOP_COLUMN_COUNT);
}

static int label_columns(const struct top_view *view) {
  return GREATER(view->width - cell_count(view) * CELL_COLUMNS, 4);
}

static void add_row(struct layout *layout, enum top_style style, const char *label,
                    const char *const cells[TOP_COLUMN_COUNT]) {
  int columns = label_columns(layout->view);
  struct buffer line = {.arena = layout->arena};
  label = page_fit_label(layout->arena, label, (size_t)columns);
  buffer_printf(&line, "%s%*s", label, columns - (int)utf8_width(label), "");
  for (int i = 0; i < cell_count(layout->view); i++)
    buffer_printf(&line, " %*s", CELL_COLUMNS - 1, cells[i] ? cells[i] : "");
  add_line(layout, style, line.text);
}

static const char *count_text(struct arena *arena, int64_t count) {
  if (count < 1000000000) return arena_printf(arena, "%s", number_count(count).text);
  return arena_printf(arena, "%s M", number_count(count / 1000000).text);
}

static void add_figures(struct layout *layout, enum top_style style, const char *label,
                        const int64_t values[TOP_COLUMN_COUNT]) {
  const char *cells[TOP_COLUMN_COUNT];
  for (int i = 0; i < TOP_COLUMN_COUNT; i++) {
    if (values[i] == NO_RATE) {
      cells[i] = "-";
    } else if (i == TOP_ALLOC_RATE || i == TOP_ALLOCS) {
      cells[i] = count_text(layout->arena, values[i]);
    } else {
      cells[i] = arena_printf(layout->arena, "%s%s", i == TOP_CHANGE && values[i] > 0 ? "+" : "",
                              number_bytes(values[i]).text);
    }
  }
  add_row(layout, style, label, cells);
}

static int64_t rate(const struct layout *layout, int64_t now, int64_t before) {
  double value = ((double)now - (double)before) / layout->seconds;
  return value > -1e18 && value < 1e18 ? (int64_t)(value + (value < 0 ? -0.5 : 0.5)) : NO_RATE;
}

static int wrap(int position, size_t count) {
  return (position % (int)count + (int)count) % (int)count;
}

/* A list may take a quarter of the screen. Gives the part of it that holds the chosen item. */
static void window(const struct top_view *view, int chosen, size_t count, int *first, int *end) {
  int room = GREATER(view->height / 4, 1);
  *first = chosen / room * room;
  *end = LESSER(*first + room, (int)count);
}

int top_find_process(const struct report *report, const struct report_process *process) {
  for (size_t i = 0; i < report->process_count; i++)
    if (report->processes[i].pid == process->pid &&
        report->processes[i].start_unix_ns == process->start_unix_ns)
      return (int)i;
  return -1;
}

static const char *identity(struct arena *arena, const struct report_process *process) {
  if (process->rank < 0) return arena_printf(arena, "pid %" PRId64, process->pid);
  return arena_printf(arena, "rank %" PRId64 ", pid %" PRId64, process->rank, process->pid);
}

static void add_title(struct layout *layout, const struct report_process *process) {
  struct buffer end = {.arena = layout->arena};
  buffer_printf(&end, " (%s), %s", identity(layout->arena, process),
                report_state_names[process->state]);
  if (process->duration_ns >= 0)
    buffer_printf(&end, " %s %s", process->state == STATE_RUNNING ? "for" : "after",
                  number_time(process->duration_ns).text);
  if (process->steps)
    buffer_printf(&end, ", %s %s", report_step_word(process), number_count(process->steps).text);
  int room = GREATER(layout->view->width - (int)end.length, 12);
  add_line(layout, TOP_BOLD,
           arena_printf(layout->arena, "%s%s",
                        utf8_fit(layout->arena, process->command, (size_t)room), end.text));
  if (process->dry_run)
    add_line(layout, TOP_PLAIN, dry_run_caveat(layout->arena, process->dry_run));
  if (process->warning_count)
    add_line(layout, TOP_PLAIN,
             arena_printf(layout->arena, "Warning (1 of %zu; see memspy report): %s",
                          process->warning_count, process->warnings[0]));
}

/* The process that leaks may be a server's worker, and not the one that is chosen. */
static void add_leaks(struct layout *layout, const struct report *report) {
  enum { MAX_LINES = 2 };
  int shown = 0;
  for (size_t i = 0; i < report->process_count && shown < MAX_LINES; i++) {
    const struct report_process *process = &report->processes[i];
    const char *said = process->leak_count ? process->leaks->said : NULL;
    if (!said) continue;
    shown++;
    add_line(layout, TOP_BOLD,
             report->process_count == 1
                 ? said
                 : arena_printf(layout->arena, "%s: %s", identity(layout->arena, process), said));
  }
}

static void add_job(struct layout *layout, const struct report_job *job) {
  add_line(layout, TOP_PLAIN, job_headline(layout->arena, job));
  if (job->advice_count) add_line(layout, TOP_BOLD, job->advice->text);
}

static void add_processes(struct layout *layout, const struct report *report,
                          const char *space_name) {
  struct arena *arena = layout->arena;
  int chosen = layout->view->process, first, end;
  window(layout->view, chosen, report->process_count, &first, &end);
  add_line(layout, TOP_PLAIN, "");
  add_row(
      layout, TOP_HEADER,
      arena_printf(arena, "  Process %d of %zu: %s", chosen + 1, report->process_count, space_name),
      (const char *[TOP_COLUMN_COUNT]){"live", "state", "peak",
                                       report->processes[chosen].ties->job ? "PSS" : NULL});
  for (int i = first; i < end; i++) {
    const struct report_process *process = &report->processes[i];
    const struct report_space *space = report_find_space(process, space_name);
    struct number none = {"-"}, live = space ? number_bytes(space->live_bytes) : none,
                  peak = space ? number_bytes(space->peak_bytes) : none;
    const struct report_member *member = process->ties->member;
    bool has_pss = member && process->state == STATE_RUNNING && member->pss_bytes >= 0;
    const char *ending =
        process->state == STATE_DIED ? job_ending_label(arena, process->ending) : NULL;
    if (ending && process->ending->oom_killed) ending = "OOM kill"; /* it must fit a cell */
    if (ending && process->ending->oom_likely) ending = "likely OOM";
    const char *name =
        arena_printf(arena, "%c %s ", i == chosen ? '>' : ' ', identity(arena, process));
    int room = GREATER(label_columns(layout->view) - (int)strlen(name), 4);
    add_row(layout, i == chosen ? TOP_BOLD : TOP_PLAIN,
            arena_printf(arena, "%s%s", name, utf8_fit(arena, process->command, (size_t)room)),
            (const char *[TOP_COLUMN_COUNT]){
                live.text, ending ? ending : report_state_names[process->state], peak.text,
                has_pss ? number_bytes(member->pss_bytes).text : NULL});
  }
}

/* The whole run so far, as bars from zero to the peak. */
static const char *history(struct arena *arena, const struct report_timeline *timeline,
                           const struct report_space *space) {
  enum { TALLEST = 7 };
  static const char *const bars[TALLEST + 1] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  struct buffer out = {.arena = arena};
  buffer_puts(&out, "");
  if (!timeline) return out.text;
  size_t points = timeline->point_count, columns = LESSER(points, HISTORY_COLUMNS);
  for (size_t i = 0; i < timeline->series_count && !out.length; i++) {
    const struct report_series *series = &timeline->series[i];
    if (series->is_op || strcmp(series->space, space->name) != 0) continue;
    for (size_t column = 0, point = 0; column < columns; column++) {
      int64_t bytes = -1;
      for (; point < (column + 1) * points / columns; point++)
        bytes = GREATER(bytes, series->bytes[point]);
      int bar = (int)(report_ratio(bytes, space->peak_bytes) * TALLEST + 0.5);
      buffer_puts(&out, bytes < 0 ? " " : bars[bar]);
    }
  }
  return out.text;
}

/* The same space in the earlier reading, or an empty one if it is new. NULL if there is no earlier
 * figure to compare with. */
static const struct report_space *earlier_space(const struct report_process *before,
                                                const struct report_space *space) {
  static const struct report_space empty;
  if (!before) return NULL;
  const struct report_space *found = report_find_space(before, space->name);
  return found ? found : &empty;
}

static void add_spaces(struct layout *layout, const struct report_process *process,
                       const struct report_process *before) {
  struct arena *arena = layout->arena;
  int chosen = layout->view->space, first, end;
  window(layout->view, chosen, process->space_count, &first, &end);
  add_line(layout, TOP_PLAIN, "");
  add_row(layout, TOP_HEADER,
          arena_printf(arena, "  Space %d of %zu", chosen + 1, process->space_count),
          (const char *[]){"live", "change/s", "peak", "peak +/-", "allocs/s", "allocs"});
  for (int i = first; i < end; i++) {
    const struct report_space *space = &process->spaces[i], *was = earlier_space(before, space);
    const char *label = arena_printf(arena, "%c %-12s", i == chosen ? '>' : ' ', space->name);
    if (layout->view->has_blocks &&
        (int)utf8_width(label) + 1 + HISTORY_COLUMNS <= label_columns(layout->view))
      label = arena_printf(arena, "%s %s", label, history(arena, process->timeline, space));
    add_figures(
        layout, i == chosen ? TOP_BOLD : TOP_PLAIN, label,
        (int64_t[]){space->live_bytes,
                    was ? rate(layout, space->live_bytes, was->live_bytes) : NO_RATE,
                    space->peak_bytes, space->peak_error_bytes,
                    was ? rate(layout, space->allocs, was->allocs) : NO_RATE, space->allocs});
  }
  const struct report_rss_reading *latest = process->ties->latest;
  if (latest) {
    int64_t age_ns = job_age_ns(latest->unix_ns);
    add_row(layout, TOP_PLAIN,
            age_ns < JOB_FRESH_NS
                ? "  Resident now"
                : arena_printf(arena, "  Resident, %s ago", number_time(age_ns).text),
            (const char *[TOP_COLUMN_COUNT]){number_bytes(latest->rss_bytes).text});
  } else if (process->resident_now && process->resident_now->rss_bytes >= 0)
    add_row(layout, TOP_PLAIN, "  Resident, as last measured",
            (const char *[TOP_COLUMN_COUNT]){number_bytes(process->resident_now->rss_bytes).text});
}

static int by_key(const void *a, const void *b) {
  const struct op_row *first = a, *second = b;
  return COMPARE(second->key, first->key);
}

/* Indexed by row id, of which `count` gets the limit. */
static const struct report_op **ops_by_row(struct arena *arena, const struct report_space *space,
                                           size_t *count) {
  for (size_t i = 0; i < space->op_count; i++)
    *count = GREATER(*count, (size_t)space->ops[i].row + 1);
  const struct report_op **ops = ARENA_NEW(arena, const struct report_op *, *count);
  for (size_t i = 0; i < space->op_count; i++) ops[space->ops[i].row] = &space->ops[i];
  return ops;
}

/* Takes the imports' part out of an op's bytes. Its own peak and its counts cannot be split.
 * Returns whether the op did anything but import. */
static bool move_imports(struct op_row *row, const struct report_site_figures *imports,
                         struct op_row *sum) {
  const struct report_op *op = row->op;
  bool is_all = imports->total_bytes > op->total_bytes - op->total_bytes / 100 &&
                op->live_bytes - imports->live_bytes < 64 * KIB;
  int64_t live = is_all ? op->live_bytes : LESSER(imports->live_bytes, op->live_bytes);
  int64_t at_peak = is_all ? op->at_peak_bytes : LESSER(imports->at_peak_bytes, op->at_peak_bytes);
  row->values[TOP_LIVE] -= live;
  row->values[TOP_AT_PEAK] -= at_peak;
  sum->values[TOP_LIVE] += live;
  sum->values[TOP_AT_PEAK] += at_peak;
  if (imports->total_bytes) row->values[TOP_OWN_PEAK] = NO_RATE;
  return !is_all;
}

static int64_t live_imports(const struct report_site_figures *by_op,
                            const struct report_space *space, const struct report_op *op) {
  return by_op[op - space->ops].live_bytes;
}

/* Without a search, imports are one row. */
static struct op_row *sorted_rows(struct layout *layout, const struct report_space *space,
                                  const struct report_space *was, size_t *count) {
  static const struct report_op absent;
  size_t old_count = 0;
  const struct report_op **old_ops = was ? ops_by_row(layout->arena, was, &old_count) : NULL;
  struct op_row *rows = ARENA_NEW(layout->arena, struct op_row, space->op_count + 1);
  static const char *imports_name = REPORT_IMPORTS;
  static const struct report_op imports_op = {.path = {&imports_name, 1}};
  struct op_row imports = {&imports_op, {0, NO_RATE, 0, NO_RATE, NO_RATE, NO_RATE}};
  const struct report_site_figures *imported = report_imports_by_op(layout->arena, space);
  const struct report_site_figures *was_imported =
      was ? report_imports_by_op(layout->arena, was) : NULL;
  const char *search = layout->view->search;
  for (const struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    if (*search && !strcasestr(report_op_label(layout->arena, op), search)) continue;
    const struct report_op *old =
        (size_t)op->row < old_count && old_ops[op->row] ? old_ops[op->row] : &absent;
    bool has_rates = was && op->row; /* the ops of a JSON report have no ids */
    struct op_row row = {
        op,
        {op->live_bytes, has_rates ? rate(layout, op->live_bytes, old->live_bytes) : NO_RATE,
         op->at_peak_bytes, op->peak_bytes,
         has_rates ? rate(layout, op->allocs, old->allocs) : NO_RATE, op->allocs}};
    if (!*search) {
      if (!move_imports(&row, &imported[op - space->ops], &imports)) continue;
      if (has_rates)
        row.values[TOP_CHANGE] =
            rate(layout, op->live_bytes - live_imports(imported, space, op),
                 old == &absent ? 0 : old->live_bytes - live_imports(was_imported, was, old));
    }
    rows[(*count)++] = row;
  }
  if (imports.values[TOP_LIVE] || imports.values[TOP_AT_PEAK]) {
    if (was)
      imports.values[TOP_CHANGE] = rate(layout, report_sum_imports(space).figures.live_bytes,
                                        report_sum_imports(was).figures.live_bytes);
    rows[(*count)++] = imports;
  }
  for (size_t i = 0; i < *count; i++) rows[i].key = rows[i].values[layout->view->sort];
  arena_sort(layout->arena, rows, *count, sizeof *rows, by_key);
  return rows;
}

/* Where room is short, a layer and its operator say more than what that calls in turn. */
static const char *op_label(const struct layout *layout, const struct report_op *op) {
  const char *mark = op->startup ? " [start-up]" : ""; /* it may have a later row too */
  const char *label =
      arena_printf(layout->arena, "  %s%s", report_op_label(layout->arena, op), mark);
  struct report_path head = report_without_helpers(op->path);
  if (head.depth >= op->path.depth || (int)utf8_width(label) <= label_columns(layout->view))
    return label;
  return arena_printf(layout->arena, "  %s > ...%s", report_path_label(layout->arena, head), mark);
}

static int by_line_key(const void *a, const void *b) {
  return COMPARE(((const struct top_user_line *)b)->key, ((const struct top_user_line *)a)->key);
}

/* A line's columns are the first three of an op's, and then the bytes allocated. */
enum { LINE_COLUMNS = TOP_OWN_PEAK + 1 };

static int64_t line_value(const struct layout *layout, const struct top_user_line *row, int column,
                          bool has_rates) {
  const struct report_site_figures *figures = &row->line->figures;
  if (column == TOP_CHANGE)
    return has_rates ? rate(layout, figures->held_bytes, row->earlier_bytes) : NO_RATE;
  return column == TOP_LIVE      ? figures->held_bytes
         : column == TOP_AT_PEAK ? figures->at_peak_bytes
                                 : figures->total_bytes;
}

static void add_user_lines(struct layout *layout, const struct report_space *space,
                           const struct report_space *was) {
  struct top_view *view = layout->view;
  struct arena *arena = layout->arena;
  if (view->only_lines)
    view->sort =
        (enum top_column)wrap((int)view->sort, (size_t)LESSER(cell_count(view), LINE_COLUMNS));
  int sort = LESSER((int)view->sort, LINE_COLUMNS - 1);
  struct top_lines rows = top_find_lines(arena, space, was, view->search);
  for (size_t i = 0; i < rows.count; i++)
    rows.items[i].key = line_value(layout, &rows.items[i], sort, was);
  arena_sort(arena, rows.items, rows.count, sizeof *rows.items, by_line_key);
  add_line(layout, TOP_PLAIN, "");
  int room = GREATER(view->height - (int)layout->frame.line_count - 1, 1), first = 0;
  if (view->only_lines)
    first = view->first_row = GREATER(LESSER(view->first_row, (int)rows.count - room), 0);
  int end = LESSER(first + room, (int)rows.count);

  const char *cells[TOP_COLUMN_COUNT] = {space->before_teardown_bytes < 0 ? "live" : "at the end",
                                         "change/s", "at peak", "allocated"};
  cells[sort] = arena_printf(arena, "*%s", cells[sort]);
  add_row(layout, TOP_HEADER,
          space->no_line ? arena_printf(arena, "  Lines %d-%d of %s", LESSER(first + 1, end), end,
                                        number_count((int64_t)rows.count).text)
                         : "  No lines were recorded",
          cells);
  for (const struct top_user_line *row = rows.items + first; row < rows.items + end; row++) {
    for (int i = 0; i < LINE_COLUMNS; i++) {
      int64_t value = line_value(layout, row, i, was);
      cells[i] =
          value == NO_RATE
              ? "-"
              : arena_printf(arena, "%s%s%s", row->line->estimated && value ? "~" : "",
                             i == TOP_CHANGE && value > 0 ? "+" : "", number_bytes(value).text);
    }
    size_t columns = (size_t)label_columns(view) - 2;
    add_row(layout, TOP_PLAIN, arena_printf(arena, "  %s", lines_label(arena, row->line, columns)),
            cells);
  }
}

/* Lines follow where there is room for a few of them, and take up to half of it. */
static int room_for_lines(const struct layout *layout, const struct report_space *space) {
  enum { HEADER_ROWS = 2, MIN_ROWS = 2 };
  int half = (layout->view->height - (int)layout->frame.line_count) / 2;
  if (!space->line_count || half < HEADER_ROWS + MIN_ROWS) return 0;
  return (int)LESSER((size_t)half, HEADER_ROWS + space->line_count);
}

static void add_ops(struct layout *layout, const struct report_space *space,
                    const struct report_space *was, int rows_kept_free) {
  struct top_view *view = layout->view;
  view->sort = (enum top_column)wrap((int)view->sort, (size_t)cell_count(view));
  size_t count = 0;
  const struct op_row *rows = sorted_rows(layout, space, was, &count);
  add_line(layout, TOP_PLAIN, "");
  int room = GREATER(view->height - (int)layout->frame.line_count - 1 - rows_kept_free, 1);
  view->first_row = GREATER(LESSER(view->first_row, (int)count - room), 0);
  int end = LESSER(view->first_row + room, (int)count);

  const char *cells[TOP_COLUMN_COUNT];
  memcpy(cells, titles, sizeof cells);
  cells[view->sort] = arena_printf(layout->arena, "*%s", titles[view->sort]);
  add_row(layout, TOP_HEADER,
          arena_printf(layout->arena, "  Ops %d-%d of %s", LESSER(view->first_row + 1, end), end,
                       number_count((int64_t)count).text),
          cells);
  for (int i = view->first_row; i < end; i++)
    add_figures(layout, TOP_PLAIN, op_label(layout, rows[i].op), rows[i].values);
}

static void add_since(struct layout *layout, const struct report_process *process) {
  struct top_view *view = layout->view;
  struct since_rows rows = since_find(layout->arena, process, view->since);
  add_line(layout, TOP_PLAIN, "");
  add_line(layout, TOP_PLAIN, arena_printf(layout->arena, "  %s", rows.summary));
  if (!rows.count) return;
  add_row(layout, TOP_HEADER, "  Made at", (const char *[TOP_COLUMN_COUNT]){"gained", "space"});
  int room = view->height - (int)layout->frame.line_count;
  view->first_row = GREATER(LESSER(view->first_row, (int)rows.count - room), 0);
  for (const struct since_row *row = rows.items + view->first_row;
       room > 0 && row < rows.items + rows.count; row++) {
    if (!strcasestr(row->label, view->search)) continue;
    add_row(layout, TOP_PLAIN, arena_printf(layout->arena, "  %s", row->label),
            (const char *[TOP_COLUMN_COUNT]){since_figure(layout->arena, row), row->space});
    room--;
  }
}

struct top_frame top_frame(struct arena *arena, struct top_view *view,
                           const struct top_snapshot *now, const struct top_snapshot *before) {
  struct layout layout = {arena, view, .seconds = (double)(now->clock_ns - before->clock_ns) / 1e9};
  view->process = wrap(view->process, now->report.process_count);
  const struct report_process *process = &now->report.processes[view->process];
  int index = top_find_process(&before->report, process);
  const struct report_process *was = index < 0 ? NULL : &before->report.processes[index];
  if (was && (process->state != STATE_RUNNING || was->reset_ns != process->reset_ns)) was = NULL;

  add_title(&layout, process);
  if (process->ties->job) add_job(&layout, process->ties->job);
  add_leaks(&layout, &now->report);
  const struct report_space *space = NULL;
  if (process->space_count) {
    view->space = wrap(view->space, process->space_count);
    space = &process->spaces[view->space];
  }
  if (now->report.process_count > 1)
    add_processes(&layout, &now->report, space ? space->name : "heap");
  if (space) add_spaces(&layout, process, was);
  if (view->since.text) {
    add_since(&layout, process);
  } else if (space) {
    int line_rows = room_for_lines(&layout, space);
    if (!view->only_lines) add_ops(&layout, space, earlier_space(was, space), line_rows);
    if (view->only_lines || line_rows) add_user_lines(&layout, space, earlier_space(was, space));
  }
  return layout.frame;
}
