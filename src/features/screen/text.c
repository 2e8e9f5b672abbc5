/* Lays the screen out, with less and less in it until it fits. */
#include "features/screen/text.h"

#include <string.h>

#include "base/number.h"
#include "features/screen/text_parts.h"
#include "features/stacks/model.h"
#include "report/model/section.h"
#include "report/render/text.h"

/* The most that is shown of each. */
struct room {
  size_t rows, most_rows; /* as in screen_rows */
  size_t tables, advice, warnings, notes;
};

/* A warning says that figures are missing, so it gives way after notes and long tables do. The
 * first table keeps the rows that it needs to explain its whole for as long as it can. */
static const struct room rooms[] = {
    {SCREEN_ROWS, 14, 3, 6, 6, 4},
    {8, 12, 3, 6, 6, 4},
    {6, 12, 3, 5, 6, 3},
    {5, 10, 3, 4, 6, 2},
    {5, 10, 2, 4, 6, 1},
    {4, 8, 2, 3, 6, 1},
    {4, 8, 2, 3, 4, 0},
    {4, 8, 1, 3, 4, 0},
    {3, 8, 1, 2, 3, 0},
    {3, 6, 1, 2, 1, 0},
    {2, 6, 1, 1, 1, 0},
    {2, 3, 1, 1, 0, 0},
    {1, 1, 1, 0, 0, 0},
};

enum { MAX_BENEATH = 5, MIN_ROWS = 6, MIN_ADVICE = 3 };

struct screen {
  const struct report_process *process;
  struct screen_spaces spaces;
  struct report_advice *advice; /* most urgent first */
  struct report_advice *notes;
  size_t note_count;
  bool is_whole;            /* nothing has to give way */
  const char *whole_report; /* where to find it; NULL if this is the start of it */
};

/* What ended the program comes first, and then what holds most of it or will. Memory that piles up
 * also makes the last step stand out, so that comes after its cause. */
static size_t urgency(const struct report_advice *advice) {
  static const char *const prefixes[] = {
      "oom_killed",      "allocation_failed", "failed_", "cycle_garbage",    "copy_on_write",
      "retained_memory", "backlog",           "growth",  "unjoined_threads", "outlier_step"};
  size_t at = 0;
  while (at < COUNT_OF(prefixes) && strncmp(advice->id, prefixes[at], strlen(prefixes[at])) != 0)
    at++;
  return at;
}

static int by_urgency(const void *a, const void *b) { return COMPARE(urgency(a), urgency(b)); }

static struct screen prepare(struct arena *arena, const struct report_process *process) {
  struct screen screen = {process, screen_choose_spaces(arena, process),
                          ARENA_NEW(arena, struct report_advice, process->advice_count),
                          .whole_report = "--full"};
  for (size_t i = 0; i < process->advice_count; i++) screen.advice[i] = process->advice[i];
  arena_sort(arena, screen.advice, process->advice_count, sizeof *screen.advice, by_urgency);
  /* The note on written pages has all that the one on mapped weights would add. */
  bool has_written = false;
  for (size_t i = 0; i < process->note_count; i++)
    has_written |= strcmp(process->notes[i].id, "written_file_pages") == 0;
  for (size_t i = 0; i < process->note_count; i++)
    if (!has_written || strcmp(process->notes[i].id, "mapped_weights") != 0)
      *ARENA_APPEND(arena, screen.notes, screen.note_count) = process->notes[i];
  return screen;
}

static void write_headline(struct page *page, const struct screen *screen) {
  struct arena *arena = page->out->arena;
  const struct report_process *process = screen->process;
  const char *rss = report_peak_rss_sentence(arena, process);
  const char *peak =
      screen->spaces.count ? screen_peak_sentence(arena, process, screen->spaces.items) : NULL;
  page_gap(page);
  if (rss || peak)
    page_text(page, "%s%s%s", rss ? rss : "", rss && peak ? " " : "", peak ? peak : "");
  report_write_conditions(page, process);
}

/* Only the first table may run on. */
static struct screen_rows rows_of(const struct page *page, const struct screen *screen,
                                  struct room room, bool is_first) {
  size_t rows = LESSER(room.rows, page->top_rows);
  if (screen->is_whole) return (struct screen_rows){rows, rows, screen->whole_report};
  if (!is_first) return (struct screen_rows){(rows + 1) / 2, rows};
  return (struct screen_rows){rows, page->top_rows < SCREEN_ROWS ? rows : room.most_rows};
}

static struct screen_marks write_spaces(struct page *page, const struct screen *screen,
                                        struct room room) {
  const struct report_process *process = screen->process;
  const struct screen_space *spaces = screen->spaces.items;
  size_t tables = LESSER(screen->spaces.table_count, room.tables), written = 0;
  struct screen_marks marks = {0};
  bool space_leads = tables && spaces->comes_before_rss;
  bool has_rss = process->rss_holders && (!space_leads || room.tables > 1);
  if (tables) screen_write_roles(page, process, spaces->space);
  if (has_rss && !space_leads)
    screen_write_resident(page, process, rows_of(page, screen, room, !written++), &marks);
  for (size_t i = 0; i < tables; i++) {
    if (spaces[i].is_in_rss) continue;
    if (i || written) {
      page_gap(page);
      page_text(page, "%s",
                i ? screen_peak_sentence(page->out->arena, process, &spaces[i])
                  : arena_printf(
                        page->out->arena, "When %s was at its own peak:",
                        spaces->space->source == SOURCE_MALLOC ? "the heap" : spaces->space->name));
    }
    if (i && screen->is_whole) screen_write_roles(page, process, spaces[i].space);
    screen_write_holders(page, process, &spaces[i], rows_of(page, screen, room, !written++),
                         &marks);
  }
  if (tables)
    screen_write_beneath(page, process, spaces->space, LESSER(room.rows - 1, MAX_BENEATH), &marks);
  if (has_rss && space_leads)
    screen_write_resident(page, process, rows_of(page, screen, room, false), &marks);
  if (marks.estimated || marks.inferred)
    page_line(page, "%s%s%s", marks.estimated ? "~ estimated from samples" : "",
              marks.estimated && marks.inferred ? "; " : "",
              marks.inferred
                  ? "? inferred: allocated by a thread that this line started or waited for"
                  : "");
  page_gap(page);
  if (process->modules && process->modules->has_names_alone && !process->python)
    page_text(page,
              "The library alone names only functions. `memspy run` adds their lines, and reports "
              "after a kill.");
  else if (marks.has_offsets)
    page_text(page,
              "Offsets are in stripped code. `memspy report --symbols FILE` names them from a "
              "debug file or an unstripped copy.");
  if (has_rss && !space_leads) screen_write_untouched(page, process);
  screen_write_other_spaces(page, &screen->spaces, tables);
  for (size_t i = 0; i < tables; i++)
    SECTIONS_CALL(space_summary, page, process, screen->spaces.items[i].space, i == 0);
  SECTIONS_CALL(process_summary, page, process);
  return marks;
}

static void count_left_out(struct buffer *text, size_t count, size_t room, const char *one,
                           const char *several) {
  if (count <= room) return;
  buffer_printf(text, "%s%s%s %s", text->length ? ", " : "",
                number_count((int64_t)(count - room)).text, room ? " more" : "",
                count - room == 1 ? one : several);
}

static void write_last_line(struct page *page, const struct screen *screen, struct room room) {
  const struct report_process *process = screen->process;
  struct buffer text = {.arena = page->out->arena};
  count_left_out(&text, process->warning_count, room.warnings, "warning", "warnings");
  count_left_out(&text, process->advice_count, room.advice, "piece of advice", "pieces of advice");
  count_left_out(&text, screen->note_count, room.notes, "note", "notes");
  if (text.length) {
    page_text(page, "Not shown: %s. %s has everything.", text.text, screen->whole_report);
  } else {
    page_text(page, "%s has every section.", screen->whole_report);
  }
}

static void write_advice(struct page *page, const struct screen *screen, size_t first, size_t end) {
  for (size_t i = first; i < LESSER(screen->process->advice_count, end); i++)
    page_line(page, "%s", screen->advice[i].text);
}

/* The notes and warnings that fit into `room`, but not into `before`. */
static void write_remarks(struct page *page, const struct screen *screen, struct room before,
                          struct room room) {
  const struct report_process *process = screen->process;
  for (size_t i = before.notes; i < LESSER(screen->note_count, room.notes); i++)
    page_text(page, "Note: %s", screen->notes[i].text);
  for (size_t i = before.warnings; i < LESSER(process->warning_count, room.warnings); i++)
    page_text(page, "Warning: %s", process->warnings[i]);
}

static struct screen_marks write_in(struct page *page, const struct screen *screen,
                                    struct room room) {
  const struct report_process *process = screen->process;
  report_write_title(page, process);
  write_headline(page, screen);
  if (process->advice_count && room.advice) page_heading(page, "Advice");
  write_advice(page, screen, 0, room.advice);
  struct screen_marks marks = write_spaces(page, screen, room);
  write_remarks(page, screen, (struct room){0}, room);
  if (screen->whole_report) write_last_line(page, screen, room);
  return marks;
}

static const struct room all_the_room = {SIZE_MAX, SIZE_MAX, SIZE_MAX,
                                         SIZE_MAX, SIZE_MAX, SIZE_MAX};

/* The most room that fits. Unless the page is tight, NULL if that would squeeze the first table
 * or the advice. */
static const struct room *find_room(struct page page, const struct screen *screen,
                                    size_t max_lines) {
  struct arena *arena = page.out->arena;
  const struct room *room = rooms;
  for (; room < rooms + COUNT_OF(rooms) - 1; room++) {
    page.out = &(struct buffer){.arena = arena};
    bool is_squeezed = write_in(&page, screen, *room).is_squeezed || room->most_rows < MIN_ROWS ||
                       room->advice < LESSER(screen->process->advice_count, MIN_ADVICE);
    if (is_squeezed && room > rooms && !page.is_tight) return NULL;
    if (page_count_lines(page.out) <= max_lines) break;
  }
  return room;
}

static struct room choose_room(struct page *page, struct screen *screen, size_t max_lines) {
  screen->is_whole = max_lines == SIZE_MAX;
  const struct room *room = screen->is_whole ? &all_the_room : find_room(*page, screen, max_lines);
  page->is_tight = !room;
  return room ? *room : *find_room(*page, screen, max_lines);
}

/* Returns the room that it took. */
static struct room write_within(struct page page, struct screen *screen, size_t max_lines) {
  struct room room = choose_room(&page, screen, max_lines);
  write_in(&page, screen, room);
  return room;
}

void screen_write(struct page *page, const struct report_process *process, size_t max_lines) {
  struct screen screen = prepare(page->out->arena, process);
  write_within(*page, &screen, max_lines);
}

size_t screen_count_advice(struct page page, const struct report_process *process,
                           size_t max_lines) {
  struct screen screen = prepare(page.out->arena, process);
  size_t room = choose_room(&page, &screen, max_lines).advice;
  return LESSER(process->advice_count, room);
}

void screen_write_for_library(struct page *page, const struct report_process *process,
                              bool has_details) {
  struct screen screen = prepare(page->out->arena, process);
  screen.whole_report = has_details ? "What follows" : "MEMSPY_REPORT=FILE";
  struct room room =
      write_within(*page, &screen, page->top_rows > SCREEN_ROWS ? SIZE_MAX : SCREEN_LINES);
  if (!has_details) return;
  if (process->advice_count > room.advice) page_heading(page, "More advice");
  write_advice(page, &screen, room.advice, SIZE_MAX);
  write_remarks(page, &screen, room, all_the_room);
  report_write_details(page, process);
}

void screen_write_with_details(struct page *page, const struct report_process *process) {
  struct screen screen = prepare(page->out->arena, process);
  screen.is_whole = true;
  screen.whole_report = NULL;
  write_in(page, &screen, all_the_room);
  report_write_details(page, process);
}
