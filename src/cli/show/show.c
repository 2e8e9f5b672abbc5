#include "cli/show/show.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "cli/common/choices.h"
#include "cli/common/cli.h"
#include "cli/load/load.h"
#include "cli/show/ranks.h"
#include "cli/symbols/symbolise.h"
#include "features/dry_run/text.h"
#include "features/job/analyse.h"
#include "features/job/text.h"
#include "features/screen/text.h"
#include "features/stacks/model.h"
#include "report/render/json.h"

/* Beyond this, one is shown in full and the others get a line. */
enum { MAX_RANKS_IN_FULL = 4 };

struct page show_page(struct buffer *out, FILE *to) {
  const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
  return (struct page){.out = out,
                       .top_rows = (size_t)cli_variables()->top_rows,
                       .colour = to && isatty(fileno(to)) && !(no_colour && *no_colour) &&
                                 !(terminal && strcmp(terminal, "dumb") == 0)};
}

bool show_has_more_rows(const struct page *page) { return page->top_rows > SCREEN_ROWS; }

/* All of `process`, with its frames named, and with only the spaces that match `space`. */
static struct report_process prepare(struct arena *arena, struct report_process *process,
                                     const char *space) {
  process = load_whole(arena, process);
  symbolise_process(arena, process);
  return choice_with_spaces(arena, process, space);
}

/* Reading debug information takes long, and a model whose blocks have ops shows no frame. */
static struct report_process prepare_for_text(struct arena *kept, struct arena *scratch,
                                              struct report_process *process, const char *space,
                                              bool after_total) {
  struct arena *arena = process->outline_of ? scratch : kept;
  process = load_whole(arena, process);
  if (process->modules && stacks_are_notable(process->spaces)) symbolise_process(arena, process);
  struct report_process prepared = choice_with_spaces(arena, process, space);
  if (after_total) job_drop_advice(scratch, &prepared);
  return prepared;
}

static void write_process(struct page *page, struct arena *scratch,
                          const struct report_process *process, const struct show_choices *choices,
                          size_t max_lines) {
  struct buffer text = {.arena = scratch}, *out = page->out;
  page_gap(page);
  page->out = &text;
  if (choices->write_process) {
    choices->write_process(page, process);
  } else if (choices->full) {
    screen_write_with_details(page, process);
  } else {
    screen_write(page, process, choices->long_screen ? SIZE_MAX : max_lines);
  }
  page->out = out;
  buffer_add(out, text.text, text.length);
}

/* The summary compares only the chosen spaces. */
static struct report_process *write_ranks(struct page *page, const struct ranks *ranks,
                                          const char *space) {
  struct arena *arena = page->out->arena;
  struct ranks narrowed = *ranks;
  struct report_process *copies = ARENA_NEW(arena, struct report_process, ranks->count);
  narrowed.mains = ARENA_NEW(arena, struct report_process *, ranks->count);
  for (size_t i = 0; i < ranks->count; i++) {
    copies[i] = choice_with_spaces(arena, ranks->mains[i], space);
    narrowed.mains[i] = &copies[i];
  }
  return ranks->mains[ranks_write(page, &narrowed) - copies];
}

/* Returns whether it wrote the job's total. */
static bool write_opening(struct page *page, const struct report_job *job, size_t row_count,
                          const struct ranks *ranks) {
  if (ranks->count) ranks_write_heading(page, ranks);
  if (job && (row_count > 1 || job_is_notable(job))) {
    job_write_total(page, job, !ranks->count);
    return true;
  }
  if (row_count > 1 && !ranks->count)
    page_heading(
        page, "memspy: %s processes. They have no total, which takes one memspy run over them all.",
        number_count((int64_t)row_count).text);
  return false;
}

/* The ranks' own table has their main processes, and only a job adds figures to those. */
static struct job_rows without_ranks(struct arena *arena, const struct job_rows *rows,
                                     const struct ranks *ranks) {
  struct job_rows others = {ARENA_NEW(arena, struct job_row, rows->count)};
  for (const struct job_row *row = rows->items; row < rows->items + rows->count; row++)
    if (!row->process || row->process != ranks_main(ranks, row->process->rank))
      others.items[others.count++] = *row;
  return others;
}

/* The main processes, unless `one_rank` stands for them, and then the workers worth a look. */
static struct job_rows choose_in_full(struct arena *arena, const struct job_rows *rows,
                                      const struct ranks *ranks, struct report_process *one_rank) {
  struct job_rows chosen = {0}, workers = job_notable_workers(arena, rows);
  if (one_rank) ARENA_APPEND(arena, chosen.items, chosen.count)->process = one_rank;
  for (const struct job_row *row = rows->items; !one_rank && row < rows->items + rows->count; row++)
    if (row->process && row->process->main) *ARENA_APPEND(arena, chosen.items, chosen.count) = *row;
  for (size_t i = 0; i < workers.count && !ranks->count; i++)
    *ARENA_APPEND(arena, chosen.items, chosen.count) = workers.items[i];
  /* A choice such as --rank may have left no main process. */
  for (size_t i = 0; i < rows->count && !chosen.count; i++)
    if (rows->items[i].process) *ARENA_APPEND(arena, chosen.items, chosen.count) = rows->items[i];
  return chosen;
}

static void write_choice(struct page *page, const struct job_rows *chosen, size_t row_count,
                         bool has_ranks) {
  struct arena *arena = page->out->arena;
  if (chosen->count && chosen->count < row_count)
    page_heading(page, "Below is %s%s. memspy report %s--pid N or --all shows others.",
                 process_name(arena, chosen->items->process),
                 chosen->count > 1 ? arena_printf(arena, ", and %zu more", chosen->count - 1) : "",
                 has_ranks ? "--rank N, " : "");
}

/* What is left for a lone process, after the page so far and `later_lines`. */
static size_t lines_left(const struct page *page, size_t later_lines) {
  return SCREEN_LINES - LESSER(page_count_lines(page->out) + later_lines, SCREEN_LINES / 2);
}

/* A lone process shares its screen with the table of the job's processes. The table gives way where
 * it would push advice off the screen, unless the job has advice of its own, which it explains. */
static void write_lone_process(struct page *page, const struct report_job *job,
                               const struct job_rows *rows, const struct job_rows *chosen,
                               const struct show_choices *choices, bool has_total) {
  struct arena scratch = cli_arena();
  struct report_process process = prepare_for_text(
      page->out->arena, &scratch, chosen->items->process, choices->space, has_total);
  /* A gap, the count of small processes, and a line on a signal. */
  size_t later_lines = has_total + (rows->minor_count ? 2 : 0) + (process.state == STATE_DIED);
  size_t length = page->out->length, without_table = lines_left(page, later_lines + 1);
  bool has_table = !choices->no_summary && rows->count > 1;
  if (has_table) job_write_rows(page, rows, job);
  write_choice(page, chosen, rows->count, false);
  struct page trial = *page;
  trial.out = &(struct buffer){.arena = &scratch};
  if (has_table && !choices->full && !choices->long_screen && !choices->write_process &&
      !(job && job->advice_count) && process.advice_count &&
      screen_count_advice(trial, &process, lines_left(page, later_lines)) <
          screen_count_advice(trial, &process, without_table)) {
    page->out->text[page->out->length = length] = 0;
    page_line(page, "It had %zu processes, which --full lists. Below is %s.", rows->count,
              process_name(&scratch, &process));
  }
  write_process(page, &scratch, &process, choices, lines_left(page, later_lines));
  arena_free(&scratch);
}

static void write_each_process(struct page *page, const struct job_rows *chosen,
                               const struct show_choices *choices, bool has_total) {
  for (const struct job_row *row = chosen->items; row < chosen->items + chosen->count; row++) {
    if (!row->process) continue;
    struct arena scratch = cli_arena();
    struct report_process process =
        prepare_for_text(page->out->arena, &scratch, row->process, choices->space, has_total);
    write_process(page, &scratch, &process, choices, SCREEN_LINES);
    arena_free(&scratch);
  }
}

void show_text(struct page *page, const struct report *report, const struct show_choices *choices) {
  struct arena *arena = page->out->arena;
  bool all = choices->every_process;
  struct ranks ranks = ranks_find(arena, report);
  if (ranks.count < 2 || choices->no_summary) ranks.count = 0;
  const struct report_job *job = choices->no_summary ? NULL : job_of(report);
  struct job_rows rows = job_find_rows(arena, report, job, all);
  if (!rows.count) rows = job_find_rows(arena, report, job, true);

  if (dry_run_of(report)) dry_run_write_verdict(page, dry_run_of(report), choices->full);
  bool has_total = !choices->no_summary && write_opening(page, job, rows.count, &ranks);
  struct job_rows chosen = all ? rows : choose_in_full(arena, &rows, &ranks, NULL);
  if (chosen.count == 1 && chosen.items->process && !ranks.count) {
    write_lone_process(page, job, &rows, &chosen, choices, has_total);
  } else {
    if (rows.count > 1 && (has_total || (!choices->no_summary && !ranks.count)))
      job_write_rows(page, &rows, job);
    struct report_process *notable = ranks.count ? write_ranks(page, &ranks, choices->space) : NULL;
    if (ranks.count && !has_total && !all) {
      struct job_rows others = without_ranks(arena, &rows, &ranks);
      job_write_rows(page, &others, NULL);
    }
    if (ranks.count > MAX_RANKS_IN_FULL && !all)
      chosen = choose_in_full(arena, &rows, &ranks, notable);
    write_choice(page, &chosen, rows.count, ranks.count);
    write_each_process(page, &chosen, choices, has_total);
  }
  if (rows.minor_count)
    page_heading(page, "Small processes not shown (no tags, peak under 8 MiB): %s",
                 number_count((int64_t)rows.minor_count).text);
}

static bool flush(struct buffer *out, FILE *to) {
  size_t length = out->length;
  out->length = 0;
  return fwrite(out->text, 1, length, to) == length && fflush(to) == 0;
}

bool show_json(struct arena *arena, const struct report *report, const char *space, FILE *to,
               struct json_writer *screens) {
  struct buffer out = {.arena = arena};
  struct json_writer json = {.out = &out};
  bool written = true;
  report_json_begin(&json, &(struct report){.job = job_of(report), .dry_run = dry_run_of(report)});
  for (size_t i = 0; i < report->process_count && written; i++) {
    /* Naming frames adds strings to a process. They go into `scratch` only if the process was
     * loaded into it too, from an outline. */
    struct arena scratch = cli_arena();
    struct report_process *process = &report->processes[i];
    struct report_process prepared =
        prepare(process->outline_of ? &scratch : arena, process, space);
    report_json_process(&json, &prepared);
    if (screens) screen_put_for_page(screens, &scratch, &prepared);
    written = flush(&out, to);
    arena_free(&scratch);
  }
  report_json_end(&json);
  return written && flush(&out, to);
}

void show_on_stderr(struct arena *arena, const struct report *report, bool full) {
  struct buffer out = {.arena = arena};
  struct page page = show_page(&out, stderr);
  if (report->process_count) {
    show_text(&page, report,
              &(struct show_choices){.full = full, .long_screen = show_has_more_rows(&page)});
  } else {
    job_write_total(&page, report->job, true);
  }
  flush(&out, stderr);
}
