/* Adds up the writers' records into spaces, ops and size classes.
 *
 * With W writers, each holding back at most the slack S, a shared level is within W x S of the
 * truth. A peak taken from it may add one writer's older high-water mark, and the ops' bytes are
 * saved at a moment that is itself within W x S of the peak. Each other writer may also have one
 * free of under S in flight. The report states 2 x W x S, or the gap that it sees if larger. */
#include "report/model/migration.h"
#include "report/model/pool_model.h"
#include "report/read/reader.h"

/* The writers' shares of one level. */
struct level_sum {
  int64_t writers, live, published, most_held_back;
};

struct row_sum {
  const struct capture_row *record;
  struct capture_counts counts;
  struct level_sum bytes;
  int64_t at_peak_bytes, before_teardown_bytes;
};

struct space_sum {
  const struct capture_space *record;
  int64_t writers, live_bytes;
  struct level_sum *blocks; /* by class */
  struct report_space space;
};

struct sums {
  struct space_sum *spaces;
  size_t space_count;
  struct row_sum *rows; /* by id */
  size_t row_count;
  uint32_t *ids; /* of the rows that the capture has */
  size_t id_count;
};

static void add_share(struct level_sum *sum, const struct capture_share *share) {
  sum->live += share->value;
  sum->published += share->published;
  int64_t held_back = share->high - share->published; /* negative after a reset */
  if (!sum->writers++ || held_back > sum->most_held_back) sum->most_held_back = held_back;
}

static int64_t peak_of(const struct level_sum *sum, const struct capture_level *level) {
  int64_t unpublished = GREATER(sum->live, sum->published + sum->most_held_back);
  return GREATER(level->peak, unpublished);
}

static void sum_spaces(struct reader *reader, struct sums *sums) {
  const struct capture_space *record;
  READER_EACH(reader, RECORD_SPACE, record) {
    size_t count = record->class_count;
    if (!reader_expect(
            reader, count > 0 && count <= CAPTURE_MAX_CLASSES &&
                        sizeof *record + count * sizeof *record->classes <= record->record.bytes))
      return;
    *ARENA_APPEND(reader->arena, sums->spaces, sums->space_count) = (struct space_sum){
        .record = record,
        .blocks = ARENA_NEW(reader->arena, struct level_sum, count),
        .space = {.name = reader_text(reader, record->name, sizeof record->name),
                  .kind = record->kind < SPACE_KINDS ? record->kind : SPACE_UNSTATED,
                  .source = record->source < SPACE_SOURCES ? record->source : SOURCE_OTHER,
                  .classes = ARENA_NEW(reader->arena, struct report_class, count),
                  .class_count = count}};
  }
}

static void sum_ledgers(struct reader *reader, struct sums *sums) {
  const struct capture_ledger *record;
  READER_EACH(reader, RECORD_LEDGER, record) {
    if (!reader_expect(reader, record->space < sums->space_count)) return;
    struct space_sum *sum = &sums->spaces[record->space];
    size_t count = sum->space.class_count;
    if (!reader_expect(reader,
                       sizeof *record + count * sizeof *record->classes <= record->record.bytes))
      return;
    sum->writers++;
    for (size_t i = 0; i < count; i++) {
      add_share(&sum->blocks[i], &record->classes[i].blocks);
      sum->space.classes[i].allocs += (int64_t)record->classes[i].allocs;
      sum->space.classes[i].requested_bytes += record->classes[i].live_bytes;
    }
  }
}

static void add_row(struct reader *reader, struct sums *sums, uint64_t id,
                    const struct capture_row *row) {
  if (!reader_expect(reader, id > 0 && id < sums->row_count && !sums->rows[id].record &&
                                 row->space < sums->space_count && row->op < reader->op_count &&
                                 reader->ops[row->op].name))
    return;
  sums->rows[id].record = row;
  reader->row_ops[id] = row->op;
  *ARENA_APPEND(reader->arena, sums->ids, sums->id_count) = (uint32_t)id;
}

static void find_rows(struct reader *reader, struct sums *sums) {
  const struct capture_row *row;
  const struct capture_numbered_row *numbered;
  sums->row_count = 1; /* there is no row 0 */
  READER_EACH(reader, RECORD_ROW, row) sums->row_count++;
  READER_EACH(reader, RECORD_NUMBERED_ROW, numbered) {
    if (numbered->id < CAPTURE_MAX_ID) sums->row_count = GREATER(sums->row_count, numbered->id + 1);
  }
  sums->rows = ARENA_NEW(reader->arena, struct row_sum, sums->row_count);
  reader->row_ops = ARENA_NEW(reader->arena, uint32_t, sums->row_count);
  uint64_t next_id = 1;
  READER_EACH(reader, RECORD_ROW, row) add_row(reader, sums, next_id++, row);
  READER_EACH(reader, RECORD_NUMBERED_ROW, numbered)
  add_row(reader, sums, numbered->id, &numbered->row);
}

static void sum_rows(struct reader *reader, struct sums *sums) {
  const struct capture_cell *cell;
  READER_EACH(reader, RECORD_CELL, cell) {
    if (!reader_expect(reader,
                       sums->spaces && cell->row < sums->row_count && sums->rows[cell->row].record))
      return;
    struct row_sum *sum = &sums->rows[cell->row];
    struct space_sum *space = &sums->spaces[sum->record->space];
    sum->counts.allocs += cell->counts.allocs;
    sum->counts.frees += cell->counts.frees;
    sum->counts.total_bytes += cell->counts.total_bytes;
    add_share(&sum->bytes, &cell->bytes);
    bool saved = cell->seen_peak >= space->record->peak_bytes;
    sum->at_peak_bytes += saved ? cell->at_peak_bytes : cell->bytes.value;
    sum->before_teardown_bytes += cell->before_teardown_bytes;
    space->live_bytes += cell->bytes.value;
  }
}

static void add_op(struct reader *reader, struct space_sum *in, const struct row_sum *sum,
                   uint32_t id) {
  const struct capture_row *row = sum->record;
  const struct reader_op *source = &reader->ops[row->op];
  /* If threads hold back enough to put the live bytes above the published peak, the peak is now. */
  bool peak_is_now = in->live_bytes > in->record->peak_bytes;
  struct report_op op = {
      .library = source->is_library ? source->name : NULL,
      .startup = row->flags & ROW_STARTUP,
      .after_first_step = row->flags & ROW_AFTER_FIRST_STEP,
      .row = id,
      .allocs = not_below_zero((int64_t)(sum->counts.allocs - row->baseline.allocs)),
      .frees = not_below_zero((int64_t)(sum->counts.frees - row->baseline.frees)),
      .total_bytes = not_below_zero((int64_t)(sum->counts.total_bytes - row->baseline.total_bytes)),
      .failures = not_below_zero((int64_t)row->failures),
      .live_bytes = not_below_zero(sum->bytes.live),
      .live_blocks = not_below_zero((int64_t)(sum->counts.allocs - sum->counts.frees)),
      .peak_bytes = peak_of(&sum->bytes, &row->bytes),
      .at_peak_bytes = not_below_zero(peak_is_now ? sum->bytes.live : sum->at_peak_bytes),
  };
  op.peak_bytes = GREATER(op.peak_bytes, op.at_peak_bytes);
  op.before_teardown_bytes = not_below_zero(sum->before_teardown_bytes);
  if (!(op.allocs || op.frees || op.failures || op.live_blocks || op.peak_bytes)) return;
  op.path = reader_path(reader, row->op);

  struct report_space *space = &in->space;
  *ARENA_APPEND(reader->arena, space->ops, space->op_count) = op;
  space->allocs += op.allocs;
  space->frees += op.frees;
  space->failures += op.failures;
  space->total_bytes += op.total_bytes;
  space->live_bytes += op.live_bytes;
  space->live_blocks += op.live_blocks;
  space->at_peak_bytes += op.at_peak_bytes;
  space->before_teardown_bytes += op.before_teardown_bytes;
}

static void finish_classes(struct space_sum *sum, int64_t error_factor) {
  for (size_t i = 0; i < sum->space.class_count; i++) {
    const struct capture_class *record = &sum->record->classes[i];
    struct report_class *out = &sum->space.classes[i];
    bool open = i + 1 == sum->space.class_count;
    out->limit_bytes = open ? REPORT_UNMEASURED : not_below_zero(record->limit_bytes);
    out->allocs = not_below_zero(out->allocs - (int64_t)record->baseline_allocs);
    out->requested_bytes = not_below_zero(out->requested_bytes);
    out->used_blocks = not_below_zero(sum->blocks[i].live);
    out->total_blocks = not_below_zero(peak_of(&sum->blocks[i], &record->blocks));
    out->total_blocks_error = not_below_zero(error_factor * record->slack_blocks);
    out->free_blocks = open ? 0 : out->total_blocks - out->used_blocks;
  }
}

static void finish_space(struct reader *reader, struct space_sum *sum) {
  struct report_space *space = &sum->space;
  const struct capture_space *record = sum->record;
  int64_t error_factor = sum->writers > 1 ? 2 * sum->writers : 0;
  space->peak_bytes = GREATER(record->peak_bytes, space->live_bytes);
  space->peak_ns = reader_since_start(reader, record->peak_clock_ns);
  /* A call in flight can set the ops' sum further from the peak than the slack does. */
  int64_t gap = space->at_peak_bytes - space->peak_bytes;
  int64_t bound =
      record->held_back_bytes ? 2 * record->held_back_bytes : error_factor * record->slack_bytes;
  space->peak_error_bytes = GREATER(error_factor ? bound : 0, GREATER(gap, -gap));
  /* The level was only near the truth. What the ops held at that moment is a level that there was.
   */
  if (error_factor && record->held_back_bytes)
    space->peak_bytes = GREATER(space->at_peak_bytes, space->live_bytes);
  bool work_ended = reader->header->work_end_clock_ns;
  if (!work_ended) space->before_teardown_bytes = REPORT_UNMEASURED;
  finish_classes(sum, error_factor);
  space->pool_model = pool_model_of(space->classes, space->class_count);

  arena_sort(reader->arena, space->ops, space->op_count, sizeof *space->ops, report_by_at_peak);
  for (struct report_op *op = space->ops; op < space->ops + space->op_count; op++) {
    op->peak_bytes = LESSER(op->peak_bytes, GREATER(space->peak_bytes, op->at_peak_bytes));
    if (!work_ended) op->before_teardown_bytes = REPORT_UNMEASURED;
    reader->rows[op->row] = op;
    if (op->row == record->last_failure_row) space->last_failure_op = op;
  }
  space->last_failure_bytes = (int64_t)LESSER(record->last_failure_bytes, INT64_MAX);
}

void reader_read_spaces(struct reader *reader) {
  struct sums sums = {0};
  sum_spaces(reader, &sums);
  sum_ledgers(reader, &sums);
  find_rows(reader, &sums);
  sum_rows(reader, &sums);
  if (reader->damaged) return;
  for (size_t i = 0; i < sums.id_count; i++) {
    const struct row_sum *row = &sums.rows[sums.ids[i]];
    add_op(reader, &sums.spaces[row->record->space], row, sums.ids[i]);
  }

  struct report_process *process = reader->process;
  reader->row_count = sums.row_count;
  reader->rows = ARENA_NEW(reader->arena, struct report_op *, sums.row_count);
  process->space_count = sums.space_count;
  process->spaces = ARENA_NEW(reader->arena, struct report_space, sums.space_count);
  for (size_t id = 0; id < sums.space_count; id++) {
    finish_space(reader, &sums.spaces[id]);
    process->spaces[id] = sums.spaces[id].space;
    uint32_t outer = sums.spaces[id].record->inside - 1;
    if (outer < sums.space_count) process->spaces[id].inside = sums.spaces[outer].space.name;
  }
  migrate_process(reader->arena, process);
}

/* Threads may hold back enough to put the live bytes above the published peak, which is then now.
 */
int64_t reader_recorded_peak(struct reader *reader, size_t id) {
  const struct capture_space *record;
  size_t at = 0;
  READER_EACH(reader, RECORD_SPACE, record) {
    if (at++ == id) break;
  }
  return GREATER(record ? record->peak_bytes : 0, reader->process->spaces[id].live_bytes);
}
