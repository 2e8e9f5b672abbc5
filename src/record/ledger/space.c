#include "record/ledger/space.h"

#include <stdio.h>
#include <string.h>

#include "base/utf8.h"
#include "capture/writer.h"
#include "record/ledger/notes.h"
#include "record/ledger/observer.h"
#include "record/ledger/state.h"

/* The block map keeps the last id for itself, and each space needs an overflow row. */
enum { MAX_ROWS = (1 << SPACE_ROW_BITS) - 2 - SPACE_MAX_SPACES };

static struct space *spaces[SPACE_MAX_SPACES];
static uint32_t space_count;
static struct private_array rows;
static uint32_t row_count;

static bool write_space(struct space *space) {
  const struct options *options = &recorder.options;
  uint32_t class_count = options->class_limit_count + 1;
  struct capture_space *record =
      capture_begin(RECORD_SPACE, sizeof *record + class_count * sizeof *record->classes);
  if (!record) return false;
  record->class_count = class_count;
  record->kind = space->kind;
  record->source = space->source;
  record->inside = space->inside ? space->inside->id + 1 : 0;
  record->slack_bytes = space->source == SOURCE_MALLOC ? options->peak_slack_bytes : 0;
  memcpy(record->name, space->name, sizeof space->name);
  for (uint32_t i = 0; i < class_count; i++) {
    int64_t limit = i < options->class_limit_count ? options->class_limits[i] : INT64_MAX;
    record->classes[i].limit_bytes = limit;
    /* The fast path counts a free late, so its classes need a slack of at least one block. */
    bool fast =
        record->slack_bytes && (i == 0 || options->class_limits[i - 1] < CLASSES_SMALL_BYTES);
    record->classes[i].slack_blocks = GREATER(record->slack_bytes / limit, fast);
  }
  capture_commit();
  space->record = record;
  space->ledgers = space->deferring = NULL;
  space->writer_count = space->witness_count = 0;
  space->rows = NULL;
  space->ledger = (struct ledger){0};
  return true;
}

/* Under the registry lock. */
static bool write_row(struct row *row) {
  if (row->generation == lock_generation()) return true;
  if (!ops_write(row->op)) return false;
  bool numbered = capture_header->forked;
  struct capture_numbered_row *whole =
      capture_begin(numbered ? RECORD_NUMBERED_ROW : RECORD_ROW, sizeof *whole);
  if (!whole) return false;
  whole->id = numbered ? row->id : 0;
  whole->row.space = row->space->id;
  whole->row.op = row->op->id;
  whole->row.flags = row->startup ? ROW_STARTUP : 0;
  capture_commit();
  row->record = &whole->row;
  row->cells = NULL;
  row->next_in_space = row->space->rows;
  PUBLISH(row->space->rows, row);
  PUBLISH(row->generation, lock_generation());
  return true;
}

/* A forked child writes a row into its capture when it first uses it. Without memory for that, the
 * space's overflow row stands in. */
static struct row *in_capture(struct row *row) {
  if (LIKELY(ACQUIRE(row->generation) == lock_generation())) return row;
  registry_lock();
  bool written = write_row(row);
  registry_unlock();
  if (!written) capture_lose(LOSS_NO_MEMORY);
  return written ? row : row->space->overflow_row;
}

static struct row *find_row(const struct space *space, const struct op *op, bool startup) {
  struct row *row = ACQUIRE(op->rows);
  while (row && (row->space != space || row->startup != startup)) row = row->next_in_op;
  return row;
}

static struct row *add_row(struct space *space, struct op *op, bool startup) {
  struct row *row = private_alloc(sizeof *row);
  if (!row || !private_array_reserve(&rows, row_count + 1)) return NULL;
  *row = (struct row){
      .id = row_count + 1, .startup = startup, .space = space, .next_in_op = op->rows, .op = op};
  if (!write_row(row)) return NULL;
  private_array_set(&rows, row->id, row);
  PUBLISH(row_count, row->id);
  PUBLISH(op->rows, row);
  return row;
}

struct row *space_row(struct space *space, struct op *op) {
  bool startup = LOAD(recorder.in_startup);
  struct row *row = find_row(space, op, startup);
  if (UNLIKELY(!row)) {
    registry_lock();
    row = find_row(space, op, startup);
    if (!row && row_count < MAX_ROWS) row = add_row(space, op, startup);
    registry_unlock();
    if (!row) {
      capture_lose(LOSS_TOO_MANY_OPS);
      row = space->overflow_row;
    }
  }
  row = in_capture(row);
  if (LOAD(recorder.has_stepped) && !(LOAD(row->record->flags) & ROW_AFTER_FIRST_STEP))
    __atomic_fetch_or(&row->record->flags, ROW_AFTER_FIRST_STEP, __ATOMIC_RELAXED);
  return row;
}

/* A space without an overflow row ran out of memory while it was made, and is never used. */
static struct space *find_space(const char *prefix, const char *name, size_t length) {
  size_t skip = strlen(prefix);
  struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++)
    if (memcmp(space->name, prefix, skip) == 0 && memcmp(space->name + skip, name, length) == 0 &&
        !space->name[skip + length] && ACQUIRE(space->overflow_row))
      break;
  return space;
}

static struct space *add_space(enum space_kind kind, enum space_source source, const char *prefix,
                               const char *name, size_t length) {
  struct space *space = space_count < SPACE_MAX_SPACES ? private_alloc(sizeof *space) : NULL;
  if (!space) return NULL;
  space->id = space_count;
  space->kind = kind;
  space->source = source;
  (void)snprintf(space->name, sizeof space->name, "%s%.*s", prefix, (int)length, name);
  if (!write_space(space)) return NULL;
  spaces[space->id] = space;
  PUBLISH(space_count, space_count + 1);
  PUBLISH(space->overflow_row, add_row(space, ops_overflow(), false));
  return space->overflow_row ? space : NULL;
}

static struct space *open_space(enum space_kind kind, enum space_source source, const char *prefix,
                                const char *name) {
  size_t length;
  name = ops_clean_name(name, &length);
  if (length + strlen(prefix) > CAPTURE_MAX_NAME)
    length = utf8_cut(name, CAPTURE_MAX_NAME - strlen(prefix));
  struct space *space = find_space(prefix, name, length);
  if (LIKELY(space)) return space;
  registry_lock();
  if (!(space = find_space(prefix, name, length)) &&
      !(space = add_space(kind, source, prefix, name, length)))
    notes_warn("too_many_spaces", "Some spaces were not recorded: the limit is %d.",
               SPACE_MAX_SPACES);
  registry_unlock();
  return space;
}

struct space *space_named(enum space_kind kind, const char *prefix, const char *name) {
  return open_space(kind, SOURCE_OTHER, prefix, name);
}

struct space *space_of_host(enum space_source source) {
  static const char *const names[SPACE_SOURCES] = {
      [SOURCE_MALLOC] = "heap", [SOURCE_MMAP] = "mmap", [SOURCE_SHARED] = "shared"};
  return open_space(SPACE_HOST, source, "", names[source]);
}

void space_set_inside(struct space *space, const struct space *outer) {
  space->inside = outer;
  if (space->kind == SPACE_SAMPLED) STORE(spaces[outer->id]->holds_samples, true);
  STORE(space->record->inside, outer->id + 1);
}

struct space *space_by_id(uint32_t id) {
  return id < ACQUIRE(space_count) ? spaces[id] : NULL;
}

struct row *space_row_by_id(uint32_t id) {
  struct row *row = private_array_get(&rows, id);
  return row ? in_capture(row) : NULL;
}

bool space_restart(void) {
  for (uint32_t id = 0; id < space_count; id++)
    if (!write_space(spaces[id])) return false;
  for (uint32_t id = 0; id < space_count; id++)
    if (spaces[id]->overflow_row && !write_row(spaces[id]->overflow_row)) return false;
  return true;
}
