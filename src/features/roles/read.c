/* Copies what was recorded of roles and phases. */
#include "features/roles/model.h"
#include "features/roles/section.h"
#include "report/read/reader.h"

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
}
