/* Reads the tracks, has each space judged on each, and gathers the process's leaks. */
#include "features/leaks/report.h"

#include <string.h>

#include "capture/site.h"
#include "features/growth/model.h"
#include "report/model/section.h"
#include "report/read/reader.h"

enum { MIN_RUN_NS = 1000000000 }; /* to call a program without steps free of leaks */

/* A tail that began before the last step is void. */
static void read_track(struct reader *reader, const struct capture_track *record,
                       struct track *track) {
  track_read(track, record);
  int64_t steps = GREATER(reader->process->steps, 0), *end = &track->end.on[WORK_STEPS];
  if (record->kind == TRACK_TAIL && *end != steps) track->count = 0;
  *end = GREATER(*end, LESSER(steps, INT64_MAX >> 4));
}

/* A running process may have a history for a row that this copy of its capture lacks. */
static void read_history(struct reader *reader, const struct capture_levels *record,
                         const struct track *track, struct space_history *by_space) {
  struct history history = {.site = record->kind == LEVELS_SITE ? record->subject : 0};
  uint64_t space = record->subject;
  if (record->kind == LEVELS_ROW || record->kind == LEVELS_SITE) {
    uint64_t row = record->kind == LEVELS_SITE ? site_row(record->subject) : record->subject;
    if (row >= reader->row_count || !(history.op = reader->rows[row])) return;
    space = (uint64_t)(report_space_of(reader->process, history.op) - reader->process->spaces);
  }
  if (!reader_expect(reader, space < reader->process->space_count)) return;
  track_levels(track, record, history.bytes);
  struct histories *list = &by_space[space].of[record->kind];
  *ARENA_APPEND(reader->arena, list->items, list->count) = history;
  if (record->kind == LEVELS_FLOOR)
    by_space[space].before_bytes = LESSER(GREATER(record->before_bytes, 0), TREND_MAX_BYTES);
}

static void judge_track(struct reader *reader, const struct track *track,
                        struct report_leaks *leaks, struct report_leak *full_cache) {
  const struct report_process *process = reader->process;
  struct space_history *all = ARENA_NEW(reader->arena, struct space_history, process->space_count);
  const struct capture_levels *record;
  READER_EACH(reader, RECORD_LEVELS, record) {
    if (record->track == track->kind && record->kind < LEVELS_KINDS)
      read_history(reader, record, track, all);
  }
  for (size_t i = 0; i < process->space_count && !reader->damaged; i++) {
    struct space_history *history = &all[i];
    history->track = track;
    history->space = &process->spaces[i];
    leaks->flight_record_bytes += leaks_set_flight_records_aside(history);
    leaks_judge_space(reader, history);
    if (history->judged.finding == FINDING_LEAK) {
      leaks_find_causes(reader, history, leaks);
    } else if (history->judged.finding == FINDING_UNSURE) {
      if (!leaks->doubt) leaks->doubt = leaks_describe_doubt(reader, history);
    } else if (!full_cache->space) {
      leaks_find_full_cache(reader, history, full_cache);
    }
  }
}

/* `growth` has one unit, and an op once: the steps come first, and have the say. */
static void settle_growth(struct arena *arena, struct report_process *process, size_t by_steps) {
  struct report_growth *growth = process->growth;
  size_t count = 0;
  for (size_t i = 0; i < process->growth_count; i++) {
    bool is_listed = (growth[i].bytes_per_step < 0) != (growth->bytes_per_step < 0);
    for (size_t j = 0; i >= by_steps && j < by_steps; j++)
      is_listed |= growth[j].space == growth[i].space && growth[j].library == growth[i].library &&
                   growth[j].path.names == growth[i].path.names;
    if (!is_listed) growth[count++] = growth[i];
  }
  if (count) process->growth_unit = growth->bytes_per_step < 0 ? "second" : "step";
  arena_sort(arena, growth, process->growth_count = count, sizeof *growth, report_growth_by_rate);
}

/* Such a program only ever adds to its memory, and gives all of it back when it is done. Its name
 * may have a target before it and a version after it, as in x86_64-linux-gnu-ld.gold. */
static bool is_started_compiler(const struct report_process *process) {
  static const char *const names[] = {"as",      "cc1",      "cc1plus", "cicc",  "clang",
                                      "clang++", "cudafe++", "f951",    "ld",    "llc",
                                      "lto1",    "mold",     "nvlink",  "ptxas", "rustc"};
  const char *end = strchrnul(process->command, ' '), *program = end;
  while (program > process->command && program[-1] != '/') program--;
  for (const char *word = program; word < end; word += strcspn(word, "- ") + 1) {
    size_t length = strcspn(word, "-. ");
    bool is_last = word + length == end || word[length] == '.' ||
                   (word[length + 1] >= '0' && word[length + 1] <= '9');
    for (size_t i = 0; is_last && i < COUNT_OF(names); i++)
      if (strlen(names[i]) == length && memcmp(word, names[i], length) == 0)
        return process->pid != process->origin_pid && !process->steps;
  }
  return false;
}

static void read_leaks(struct reader *reader) {
  struct report_process *process = reader->process;
  struct track *tracks = ARENA_NEW(reader->arena, struct track, TRACK_KINDS);
  const struct capture_track *record;
  int64_t seen_ns = reader_since_start(reader, reader->header->work_end_clock_ns);
  bool was_followed = reader->header->work_end_clock_ns;
  READER_EACH(reader, RECORD_TRACK, record) {
    if (record->kind >= TRACK_KINDS) continue;
    read_track(reader, record, &tracks[record->kind]);
    seen_ns = GREATER(seen_ns, tracks[record->kind].end.on[WORK_WALL_NS]);
    was_followed = true;
  }
  if (!was_followed || process->growth_unit) return; /* features/growth judges older captures */

  struct report_leaks *leaks = ARENA_NEW(reader->arena, struct report_leaks, 1);
  struct report_leak full_cache = {0};
  if (tracks[TRACK_STEPS].count >= TREND_MIN_POINTS) {
    process->growth_unit = "step";
    judge_track(reader, &tracks[TRACK_STEPS], leaks, &full_cache);
  } else if (!process->steps && seen_ns >= MIN_RUN_NS) {
    process->growth_unit = "second";
  }
  size_t by_steps = process->growth_count;
  if (tracks[TRACK_TAIL].count >= TREND_MIN_POINTS && !is_started_compiler(process))
    judge_track(reader, &tracks[TRACK_TAIL], leaks, &full_cache);
  settle_growth(reader->arena, process, by_steps);
  leaks_join(reader, leaks, &full_cache);
  process->leaks = leaks->items;
  process->leak_count = leaks->count;
  process->growth_doubt = leaks->doubt;
  leaks_advise(reader, leaks, full_cache.space ? &full_cache : NULL);
}

static const char *const kind_names[LEAK_KINDS] = {NULL, "graph", "kv_cache", "onednn_cache"};

static const char *const keeper_names[KEEPER_KINDS] = {NULL,      "variable", "unnamed",
                                                       "garbage", "native",   "unreached"};

static const struct field leak_fields[] = {
    FIELD(report_leak, space, "The space that holds most of it.", .required = true),
    FIELD(report_leak, file, "Where most of it was made; null if that is not known."),
    FIELD(report_leak, line, "The line in `file`."),
    FIELD(report_leak, function, "The function of that line."),
    FIELD_PATH(report_leak, path),
    FIELD_LIBRARY(report_leak),
    FIELD_AS("spread", report_leak, is_spread,
             "True if its ops have no path in common, and `path` is that of the largest."),
    FIELD_WORD(report_leak, kind, kind_names,
               "`graph` if many layers keep their results; or the cache that it is."),
    FIELD(report_leak, after_last_step, "True if it grew after the last step had ended."),
    FIELD(report_leak, grown_bytes,
          "What it gained before any teardown, in all of the host's spaces.", .label = "so far"),
    FIELD(report_leak, bytes_per_step,
          "Its rate for each step or, after the last, for each call of the model. Null without "
          "either.",
          .label = "per step"),
    FIELD(report_leak, bytes_per_second, "Its rate by the wall clock.", .label = "per second"),
    FIELD(report_leak, kept_by, "A chain of references to it, such as `main(): history[*]`.",
          .label = "kept by"),
    FIELD_WORD(report_leak, keeper, keeper_names,
               "[What keeps it](../guides/leaks.md#who-keeps-it); null if that is "
               "not known. The first two come with `kept_by`."),
};
static const struct field_table leak_table =
    FIELD_TABLE(report_leak, "leak", "One cause of steady growth.", leak_fields);

static const struct field process_fields[] = {
    FIELD_LIST(
        "leaks", report_process, leaks, leak_count, leak_table,
        "Largest first. Null where none were looked for, as in a capture of an older memspy.",
        .nullable = true),
    FIELD(report_process, growth_doubt,
          "A sentence, if something rose at the end but not for long enough to judge."),
};
static const struct field_table process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields);

const struct report_section leaks_section = {.read = read_leaks, .process_fields = &process_table};
