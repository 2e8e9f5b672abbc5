/* Copies what was recorded of phases, and takes the roles at the peak from the log of lifetimes. */
#include "capture/site.h"
#include "features/log/format.h"
#include "features/roles/model.h"
#include "features/roles/section.h"
#include "report/read/reader.h"

/* An older capture has sums in place of the blocks. */
static void read_cells(struct reader *reader) {
  const struct capture_role_cell *cell;
  READER_EACH(reader, RECORD_ROLE_CELL, cell) {
    if (!reader_expect(reader, cell->row < reader->row_count && cell->role < ROLE_COUNT &&
                                   cell->forward_layer < reader->op_count))
      return;
    struct report_op *op = reader->rows[cell->row];
    struct report_followed *followed = op ? report_space_of(reader->process, op)->followed : NULL;
    if (!followed) continue;
    bool saved = cell->seen_peak >= followed->recorded_peak_bytes;
    *ARENA_APPEND(reader->arena, followed->cells, followed->cell_count) = (struct report_role_cell){
        op, cell->role, cell->age_is_guessed,
        cell->forward_layer ? reader->ops[cell->forward_layer].name : NULL,
        saved ? cell->at_peak_bytes : cell->live_bytes};
  }
}

/* A running process may be changing the slot, so one that makes no sense is left out. */
static void read_life(struct reader *reader, struct report_space *space,
                      const struct capture_lifetime *life) {
  struct report_followed *followed = space->followed;
  uint32_t row = site_row(life->site);
  struct report_op *op = row < reader->row_count ? reader->rows[row] : NULL;
  if (!op || report_space_of(reader->process, op) != space || life->role >= ROLE_COUNT ||
      life->bytes <= 0 || life->flags & LIFE_REFUSED)
    return;
  bool has_layer = life->forward_layer && reader_has_op(reader, life->forward_layer);
  *ARENA_APPEND(reader->arena, followed->cells, followed->cell_count) = (struct report_role_cell){
      op, life->role, life->level_bytes == LIFE_AGE_IS_GUESSED,
      has_layer ? reader->ops[life->forward_layer].name : NULL, life->bytes};
  if (life->role != ROLE_ACTIVATIONS) return;
  uint64_t backward = followed->record.backward_after_peak;
  followed->activation_bytes = saturated_sum(followed->activation_bytes, life->bytes);
  if (life->freed && life->freed_phase != PHASE_BACKWARD && (!backward || life->freed < backward))
    followed->dropped_activation_bytes =
        saturated_sum(followed->dropped_activation_bytes, life->bytes);
}

static void read_peak(struct reader *reader, const struct capture_life_log *log) {
  if (log->space >= reader->process->space_count) return;
  struct report_space *space = &reader->process->spaces[log->space];
  if (!space->followed || space->followed->cell_count) return;
  uint64_t moment = life_peak_moment(log, space->followed->recorded_peak_bytes);
  const struct capture_lives *chunk;
  READER_EACH(reader, RECORD_LIVES, chunk) {
    for (size_t i = 0; chunk->space == log->space && i < LIVES_IN_CHUNK; i++) {
      struct capture_lifetime life = chunk->lives[i];
      if (life_spans(&life, moment)) read_life(reader, space, &life);
    }
  }
}

void roles_read(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_phases *now = reader_next(reader, NULL, RECORD_PHASES, sizeof *now);
  if (!now) return;
  const struct capture_role_space *record;
  READER_EACH(reader, RECORD_ROLE_SPACE, record) {
    if (record->space >= process->space_count || process->spaces[record->space].followed) continue;
    if (!reader_expect(reader, record->peak.phase < PHASE_COUNT && now->phase < PHASE_COUNT &&
                                   record->point_count <= ROLE_POINTS && record->interval_ns >= 0))
      return;
    struct report_followed *followed = ARENA_NEW(reader->arena, struct report_followed, 1);
    followed->record = *record;
    followed->now = *now;
    followed->recorded_peak_bytes = reader_recorded_peak(reader, record->space);
    process->spaces[record->space].followed = followed;
  }
  read_cells(reader);
  const struct capture_life_log *log;
  READER_EACH(reader, RECORD_LIFE_LOG, log) read_peak(reader, log);
}
