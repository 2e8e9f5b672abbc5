/* Copies the logs of lifetimes. A running process may be changing a slot, so one that makes no
 * sense is left out. */
#include <stdlib.h>
#include <string.h>

#include "capture/site.h"
#include "features/lifetimes/model.h"
#include "features/lifetimes/section.h"
#include "report/read/reader.h"

/* No sum of a log's figures can overflow below this. */
static const int64_t max_bytes = (int64_t)1 << 45;
enum { MAX_LIVES = 1 << 17 };

struct names {
  const char **items;
  size_t count;
};

static const char *name_at(const struct names *names, size_t number) {
  return number && number <= names->count ? names->items[number - 1] : NULL;
}

static struct report_life_log *log_of(const struct reader *reader, uint32_t space) {
  return space < reader->process->space_count ? reader->process->spaces[space].life_log : NULL;
}

static bool is_size(int64_t bytes) { return bytes >= 0 && bytes < max_bytes; }

static void read_life(struct reader *reader, const struct names *names, uint32_t space,
                      const struct capture_lifetime *from) {
  struct report_life_log *log = log_of(reader, space);
  uint32_t row = site_row(from->site);
  if (!log || !life_is_timed(from) || log->life_count == MAX_LIVES || !from->born ||
      from->born > INT64_MAX || (from->freed && from->freed < from->born) ||
      row >= reader->row_count || !reader->rows[row] || from->role >= ROLE_COUNT ||
      from->phase >= PHASE_COUNT || from->freed_phase >= PHASE_COUNT || !from->bytes ||
      !is_size(from->bytes) || !is_size(from->level_bytes))
    return;
  *ARENA_APPEND(reader->arena, log->lives, log->life_count) =
      (struct report_life){.born = from->born,
                           .freed = from->freed ? from->freed : LIFE_NEVER,
                           .used = from->used,
                           .needed = from->needed,
                           .read = from->read,
                           .site = from->site,
                           .bytes = from->bytes,
                           .level_bytes = from->level_bytes,
                           .viewed_bytes = (int64_t)from->viewed_kib * KIB,
                           .op = reader->rows[row],
                           .shape = report_shape_of(reader->arena, &from->shape),
                           .dtype = name_at(names, from->dtype),
                           .name = name_at(names, from->name),
                           .variable = name_at(names, from->variable),
                           .role = from->role,
                           .phase = from->phase,
                           .freed_phase = from->freed_phase,
                           .flags = from->flags};
  memcpy(log->lives[log->life_count - 1].source_ages, from->sources, sizeof from->sources);
}

static int by_birth(const void *a, const void *b) {
  return COMPARE(((const struct report_life *)a)->born, ((const struct report_life *)b)->born);
}

static void link_sources(struct report_life_log *log) {
  for (size_t i = 0; i < log->life_count; i++) {
    struct report_life *life = &log->lives[i];
    for (size_t at = 0; at < LIFE_SOURCES && life->source_ages[at]; at++)
      life->sources[at] = bsearch(&(struct report_life){life->born - life->source_ages[at]},
                                  log->lives, i, sizeof *life, by_birth);
  }
}

static int by_first(const void *a, const void *b) {
  return COMPARE(((const struct capture_round *)a)->first,
                 ((const struct capture_round *)b)->first);
}

static void read_log(struct reader *reader, const struct capture_life_log *record) {
  if (record->space >= reader->process->space_count ||
      !reader_expect(reader, record->clock < INT64_MAX))
    return;
  struct report_life_log *log = ARENA_NEW(reader->arena, struct report_life_log, 1);
  log->peak_moment = life_peak_moment(record, reader_recorded_peak(reader, record->space));
  log->dropped_bytes = record->dropped_bytes;
  for (size_t i = 0; i < ROUNDS_OF_FIRST_STEPS; i++) log->step_ends[i] = record->step_ends[i];
  for (size_t i = 0; i < ROUND_COUNT; i++) {
    struct capture_round round = record->rounds[i];
    if (!round.last) round.last = record->clock + 1;
    if (round.first && round.first <= round.last && round.last <= record->clock + 1)
      *ARENA_APPEND(reader->arena, log->rounds, log->round_count) = round;
  }
  arena_sort(reader->arena, log->rounds, log->round_count, sizeof *log->rounds, by_first);
  reader->process->spaces[record->space].life_log = log;
}

static void read_steps(struct reader *reader, const struct capture_step_peaks *record) {
  struct report_life_log *log = log_of(reader, record->space);
  bool is_sound = is_size(record->open.high_bytes) && is_size(record->highest.high_bytes) &&
                  is_size(record->last_bytes) && is_size(record->before_highest_bytes);
  for (size_t i = 0; i < STEP_SAMPLES; i++) is_sound &= is_size(record->samples[i].high_bytes);
  if (!log || !is_sound) return;
  log->steps = ARENA_NEW(reader->arena, struct capture_step_peaks, 1);
  *log->steps = *record;
}

void lifetimes_read_log(struct reader *reader) {
  const struct capture_life_log *record;
  READER_EACH(reader, RECORD_LIFE_LOG, record) read_log(reader, record);
  const struct capture_step_peaks *steps;
  READER_EACH(reader, RECORD_STEP_PEAKS, steps) read_steps(reader, steps);
  struct names names = {0}, options = {0};
  const struct capture_life_name *name;
  READER_EACH(reader, RECORD_LIFE_NAME, name) {
    const char *text = reader_tail_text(reader, name, name->text);
    *ARENA_APPEND(reader->arena, names.items, names.count) = text;
  }
  READER_EACH(reader, RECORD_LIFE_OPTION, name) {
    const char *text = reader_tail_text(reader, name, name->text);
    if (text) *ARENA_APPEND(reader->arena, options.items, options.count) = text;
  }
  const struct capture_lives *chunk;
  READER_EACH(reader, RECORD_LIVES, chunk) {
    for (size_t i = 0; i < LIVES_IN_CHUNK; i++)
      read_life(reader, &names, chunk->space, &chunk->lives[i]);
  }
  for (uint32_t id = 0; id < reader->process->space_count; id++) {
    struct report_life_log *log = log_of(reader, id);
    if (!log) continue;
    arena_sort(reader->arena, log->lives, log->life_count, sizeof *log->lives, by_birth);
    link_sources(log);
    log->options = options.items;
    log->option_count = options.count;
  }
}
