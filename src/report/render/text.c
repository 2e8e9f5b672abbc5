#include "report/render/text.h"

#include <string.h>

#include "base/number.h"
#include "base/options.h"
#include "base/utf8.h"
#include "report/model/section.h"
#include "report/render/holders.h"

enum { COMMAND_COLUMNS = 44 };

/* A command that is too long first loses the folder of its program, and then its middle. */
static const char *short_command(struct arena *arena, const char *command) {
  const char *slash = memrchr(command, '/', strcspn(command, " "));
  bool fits = utf8_width(command) <= COMMAND_COLUMNS;
  return utf8_fit(arena, slash && !fits ? slash + 1 : command, COMMAND_COLUMNS);
}

void report_write_title(struct page *page, const struct report_process *process) {
  static const char *const endings[STATE_COUNT] = {"running", "exited", "replaced by exec", "died"};
  struct buffer title = {.arena = page->out->arena};
  buffer_printf(&title, "%s (pid %lld", short_command(title.arena, process->command),
                (long long)process->pid);
  if (process->rank >= 0) buffer_printf(&title, ", rank %lld", (long long)process->rank);
  const char *ending = NULL;
  SECTIONS_EACH(section) {
    if (section->ending_phrase && !ending) ending = section->ending_phrase(title.arena, process);
  }
  buffer_printf(&title, "), %s", ending ? ending : endings[process->state]);
  if (process->duration_ns >= 0)
    buffer_printf(&title, " %s %s", process->state == STATE_RUNNING ? "for" : "after",
                  number_time(process->duration_ns).text);
  if (process->steps)
    buffer_printf(&title, ", %s %s%s", number_count(process->steps).text, report_step_word(process),
                  process->steps == 1 ? "" : "s");
  page_heading(page, "memspy: %s", title.text);
}

const char *report_peak_rss_sentence(struct arena *arena, const struct report_process *process) {
  if (process->peak_rss_bytes < 0) return NULL;
  bool is_running = process->state == STATE_RUNNING;
  return arena_printf(arena, "Peak RSS %s%s%s.",
                      process->peak_rss_is_final || is_running ? "" : "at least ",
                      number_bytes(process->peak_rss_bytes).text,
                      is_running               ? " so far"
                      : process->reset_ns >= 0 ? ", since the start"
                                               : "");
}

void report_write_conditions(struct page *page, const struct report_process *process) {
  SECTIONS_CALL(title_text, page, process);
  if (process->reset_ns >= 0)
    page_line(page, "The figures start at a reset, at %s.", number_time(process->reset_ns).text);
  struct buffer disabled = {.arena = page->out->arena};
  for (int feature = 0; feature < FEATURE_COUNT; feature++)
    if (process->disabled >> feature & 1)
      buffer_printf(&disabled, "%s%s", disabled.length ? ", " : "", options_feature_names[feature]);
  if (disabled.length) page_line(page, "Switched off: %s", disabled.text);
}

static void write_classes(struct page *page, const struct report_space *space) {
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Size class", "allocs", "most live", "live", "live bytes");
  for (size_t i = 0; i < space->class_count; i++) {
    const struct report_class *at = &space->classes[i];
    if (!at->allocs && !at->total_blocks) continue;
    bool open = at->limit_bytes == REPORT_UNMEASURED;
    PAGE_ROW(
        &table,
        arena_printf(page->out->arena, "%s %s", open ? "over" : "up to",
                     number_round_bytes(open ? i ? at[-1].limit_bytes : 0 : at->limit_bytes).text),
        number_count(at->allocs).text, number_count(at->total_blocks).text,
        number_count(at->used_blocks).text, number_bytes(at->requested_bytes).text);
  }
  page_write_table(&table);
  const struct report_pool_model *model = &space->pool_model;
  if (table.row_count > 1)
    page_line(page, "Pool model (not measured): fragmentation %s internal, %s external, %s overall",
              number_percent(model->internal).text, number_percent(model->external).text,
              number_percent(model->overall).text);
}

/* A peak is timed by the kernel's tick, which may take a hundredth of a second. */
const char *report_peak_time(struct arena *arena, int64_t ns) {
  return ns < 1000000000 ? arena_printf(arena, " at 0.%02d s", (int)(ns / 10000000))
                         : arena_printf(arena, " at %s", number_time(ns).text);
}

/* Its counts and sizes are those of samples, so only its bytes are shown. */
static void write_sampled_space(struct page *page, const struct report_process *process,
                                const struct report_space *space) {
  page_heading(page, "%s (objects%s%s, estimated from samples): peak %s, %s live %s", space->name,
               space->inside ? " inside " : "", space->inside ? space->inside : "",
               number_bytes(space->peak_bytes).text, number_bytes(report_held_bytes(space)).text,
               process->state == STATE_RUNNING ? "now" : "at the end");
  SECTIONS_CALL(space_text, page, process, space);
}

static void write_space(struct page *page, const struct report_process *process,
                        const struct report_space *space) {
  if (space->kind == SPACE_SAMPLED) {
    write_sampled_space(page, process, space);
    return;
  }
  const char *error = "", *when = "";
  if (space->peak_ns >= 0) when = report_peak_time(page->out->arena, space->peak_ns);
  if (space->peak_error_bytes)
    error = arena_printf(page->out->arena, " (+/- %s)", number_bytes(space->peak_error_bytes).text);
  page_heading(page, "%s: peak %s%s%s, %s live %s, %s allocation%s", space->name,
               number_bytes(space->peak_bytes).text, error, when,
               number_bytes(report_held_bytes(space)).text,
               process->state == STATE_RUNNING ? "now" : "at the end",
               number_count(space->allocs).text, space->allocs == 1 ? "" : "s");
  if (report_is_sparse(space))
    page_line(page,
              "Only %s of that peak was resident. The rest is address space that was not touched.",
              number_bytes(space->at_peak_bytes - space->untouched_bytes).text);
  struct report_space held = report_before_teardown(page->out->arena, space);
  (page->write_ops ? page->write_ops : holders_write)(page, &held);
  SECTIONS_CALL(space_text, page, process, space);
  bool has_mappings = space->source == SOURCE_MMAP || space->source == SOURCE_SHARED;
  if (!has_mappings) write_classes(page, space); /* no pool serves mappings */
}

static void write_timings(struct page *page, const struct report_process *process) {
  struct arena *arena = page->out->arena;
  struct page_table table = {.page = page};
  PAGE_ROW(&table, "Timings (host time, with nested ops)", "calls", "total", "mean", "min", "max");
  size_t shown = LESSER(process->timing_count, page->top_rows);
  for (const struct report_timing *at = process->timings; at < process->timings + shown; at++)
    PAGE_ROW(&table, report_path_label(arena, at->path),
             page_at_least(arena, at->sampled, number_count(at->calls).text),
             page_at_least(arena, at->sampled, number_time(at->total_ns).text),
             number_time(report_mean(at->total_ns, at->calls)).text, number_time(at->min_ns).text,
             number_time(at->max_ns).text);
  if (shown < process->timing_count)
    PAGE_ROW(&table, page_more(page, process->timing_count - shown));
  page_write_table(&table);
}

static void write_hooks(struct page *page, const struct report_process *process) {
  struct buffer attached = {.arena = page->out->arena};
  for (size_t i = 0; i < process->attached_count; i++)
    buffer_printf(&attached, "%s%s", i ? ", " : "", process->attached[i]);
  if (attached.length) page_text(page, "Attached: %s", attached.text);
}

void report_write_details(struct page *page, const struct report_process *process) {
  write_hooks(page, process);
  for (size_t i = 0; i < process->space_count; i++)
    if (i == 0 || process->spaces[i].op_count) write_space(page, process, &process->spaces[i]);
  SECTIONS_CALL(process_text, page, process);
  write_timings(page, process);
}
