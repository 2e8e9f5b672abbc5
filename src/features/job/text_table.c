/* The table of a job's processes. */
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/utf8.h"
#include "features/job/text.h"

/* With more rows than this, like ones share a line. */
enum { MAX_UNFOLDED = 8, COMMAND_COLUMNS = 30 };
/* Sizes are alike within a quarter, and this much. */
static const int64_t alike_bytes = 16 * MIB;

static const char *ending_text(struct arena *arena, const struct job_row *row) {
  const char *label = job_ending_label(arena, row->ending);
  if (label) return label;
  if (!row->process) return row->member->ended_ns < 0 && !row->ending ? "running" : "ended";
  bool unknown = row->process->state == STATE_RUNNING && row->process->duration_ns < 0;
  return unknown ? "unknown" : report_state_names[row->process->state];
}

static size_t program_length(const char *command) { return strcspn(command, " "); }

static bool are_alike(struct arena *arena, const struct job_row *a, const struct job_row *b) {
  return job_same_kind(a, b) && strcmp(ending_text(arena, a), ending_text(arena, b)) == 0 &&
         (a->is_tool || llabs(a->size_bytes - b->size_bytes) <= a->size_bytes / 4 + alike_bytes);
}

/* Folders say the least, so they go first. */
static const char *short_command(struct arena *arena, const char *command) {
  struct buffer text = {.arena = arena};
  buffer_puts(&text, "");
  for (const char *word = command; *word; word += strspn(word, " ")) {
    size_t length = program_length(word);
    const char *slash = length > 1 ? memrchr(word, '/', length - 1) : NULL;
    const char *name = slash ? slash + 1 : word;
    word += length;
    buffer_printf(&text, "%s%.*s", text.length ? " " : "", (int)(word - name), name);
  }
  return utf8_fit(arena, text.text, COMMAND_COLUMNS);
}

static const char *label_of(struct arena *arena, const struct job_row *row, size_t count) {
  struct buffer text = {.arena = arena};
  buffer_puts(&text, "");
  if (count > 1) buffer_printf(&text, "%zu x ", count);
  if (count == 1 && row->process && row->process->rank >= 0)
    buffer_printf(&text, "rank %lld: ", (long long)row->process->rank);
  int64_t parent = row->parent_pid;
  if (row->forked && count == 1 && parent > 0) {
    buffer_printf(&text, "fork of %lld", (long long)parent);
  } else {
    const char *command = row->command;
    if (count > 1 && row->is_tool) /* their arguments differ */
      command = arena_printf(arena, "%.*s", (int)program_length(command), command);
    buffer_printf(&text, "%s%s", row->forked ? "fork of " : "", short_command(arena, command));
  }
  if (row->main) buffer_puts(&text, " (main)");
  if (!row->process && !row->forked) buffer_puts(&text, " (not watched)");
  return text.text;
}

struct line {
  const struct job_row *first;
  size_t count;
  int64_t pss_bytes, private_bytes, heap_bytes; /* a sum, and then the highest of any one */
};

static void add_to_line(struct line *line, const struct job_row *row, bool is_running) {
  const struct report_member *member = row->member;
  int64_t pss = REPORT_UNMEASURED;
  if (member && !is_running) pss = member->pss_at_peak_bytes;
  if (member && is_running && member->ended_ns < 0) pss = member->pss_bytes;
  if (pss >= 0) line->pss_bytes = GREATER(line->pss_bytes, 0) + pss;
  if (member) line->private_bytes = GREATER(line->private_bytes, member->peak_private_bytes);
  line->heap_bytes = GREATER(line->heap_bytes, row->own_heap_bytes);
  line->count++;
}

static const char *cell(struct arena *arena, int64_t bytes) {
  return bytes < 0 ? "-" : arena_printf(arena, "%s", number_bytes(bytes).text);
}

void job_write_rows(struct page *page, const struct job_rows *rows, const struct report_job *job) {
  struct arena *arena = page->out->arena;
  bool is_running = job && job_is_running(job), has_folds = false;
  size_t room = GREATER(page->top_rows, MAX_UNFOLDED), count = 0;
  struct line *lines = NULL, rest = {NULL, 0, -1, -1, -1};
  for (const struct job_row *row = rows->items; row < rows->items + rows->count; row++) {
    size_t at = rows->count > MAX_UNFOLDED && page->top_rows != SIZE_MAX ? 0 : count;
    while (at < count && !are_alike(arena, lines[at].first, row)) at++;
    has_folds |= at < count;
    bool must_show = job_was_oom_killed(row->ending);
    if (at == count && (count < room || must_show))
      *ARENA_APPEND(arena, lines, count) = (struct line){row, 0, -1, -1, -1};
    add_to_line(at < count ? &lines[at] : &rest, row, is_running);
  }
  bool has_members = job && job->peak_pss_bytes >= 0;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Process", "pid", "ending", "own heap",
           !has_members ? NULL
           : is_running ? "PSS now"
                        : "PSS at peak",
           "most private");
  if (rest.count) *ARENA_APPEND(arena, lines, count) = rest;
  for (const struct line *at = lines; at < lines + count; at++)
    PAGE_ROW(&table, at->first ? label_of(arena, at->first, at->count) : page_more(page, at->count),
             at->first ? arena_printf(arena, "%lld%s", (long long)at->first->pid,
                                      at->count > 1 ? "..." : "")
                       : "",
             at->first ? ending_text(arena, at->first) : "", cell(arena, at->heap_bytes),
             has_members ? cell(arena, at->pss_bytes) : NULL, cell(arena, at->private_bytes));
  page_write_table(&table);
  if (has_folds)
    page_line(page, "For several: the highest of any one%s. --top all lists each.",
              has_members ? ", but the sum of their PSS" : "");
}
