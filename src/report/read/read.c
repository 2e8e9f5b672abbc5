#include <string.h>

#include "base/secrets.h"
#include "base/utf8.h"
#include "report/model/migration.h"
#include "report/read/reader.h"

/* The walk goes on from a copy by the pointer that lies before it. */
struct record_copy {
  const struct capture_record *stored;
  uint64_t words[];
};

/* `record` is shorter than its struct. */
static const void *extend(struct reader *reader, const struct capture_record *record,
                          size_t struct_bytes) {
  size_t released_bytes = record_released_bytes(record->type);
  if (!reader_expect(reader, released_bytes && record->bytes >= released_bytes)) return NULL;
  struct record_copy *copy = arena_alloc(reader->arena, 1, sizeof *copy + struct_bytes);
  copy->stored = record;
  return memcpy(copy->words, record, record->bytes);
}

static const char *after(const struct reader *reader, const struct capture_record *record) {
  if (!record) return (const char *)(reader->header + 1);
  if ((uintptr_t)record - (uintptr_t)reader->header >= reader->header->used_bytes)
    record = ((const struct record_copy *)record - 1)->stored;
  return (const char *)record + record->bytes;
}

const void *reader_next(struct reader *reader, const void *previous, uint32_t type,
                        size_t struct_bytes) {
  const char *end = (const char *)reader->header + reader->header->used_bytes;
  const struct capture_record *record;
  for (const char *at = after(reader, previous); at < end; at += record->bytes) {
    record = (const struct capture_record *)at;
    if (!reader_expect(reader, record->bytes > 0 && record->bytes % CAPTURE_ALIGNMENT == 0 &&
                                   record->bytes <= (size_t)(end - at)))
      break;
    if (record->type == type)
      return record->bytes >= struct_bytes ? record : extend(reader, record, struct_bytes);
  }
  return NULL;
}

const char *reader_text(struct reader *reader, const char *field, size_t capacity) {
  size_t length = strnlen(field, capacity);
  const char *text = memcpy(arena_alloc(reader->arena, length + 1, 1), field, length);
  return utf8_valid(reader->arena, secrets_mask(reader->arena, text, SECRETS_IN_NAME));
}

const char *reader_tail_text(struct reader *reader, const void *record, const char *field) {
  size_t bytes = ((const struct capture_record *)record)->bytes;
  return reader_text(reader, field, bytes - (size_t)(field - (const char *)record));
}

const char *reader_chain_text(struct reader *reader, const void *record, const char *field) {
  const char *text = reader_tail_text(reader, record, field);
  if (reader->header->keys_are_checked) return text;
  return secrets_mask(reader->arena, text, SECRETS_IN_OLD_CHAIN);
}

struct report_path reader_path(struct reader *reader, uint32_t id) {
  struct reader_op *op = &reader->ops[id];
  if (!op->path.names && op->depth) {
    const char **names = ARENA_NEW(reader->arena, const char *, op->depth);
    enum tag_kind *kinds = ARENA_NEW(reader->arena, enum tag_kind, op->depth);
    tag_role *roles = ARENA_NEW(reader->arena, tag_role, op->depth);
    for (const struct reader_op *at = op; at->depth; at = &reader->ops[at->parent]) {
      names[at->depth - 1] = at->name;
      kinds[at->depth - 1] = at->kind;
      roles[at->depth - 1] = at->role;
    }
    op->path = (struct report_path){names, op->depth, kinds, roles};
  }
  return op->path;
}

int64_t reader_since_start(const struct reader *reader, int64_t clock_ns) {
  int64_t ns = clock_ns - reader->header->start_clock_ns;
  return GREATER(ns, 0);
}

static void read_identity(struct reader *reader) {
  const struct capture_header *header = reader->header;
  *reader->process = (struct report_process){
      .pid = header->pid,
      .parent_pid = header->parent_pid,
      .rank = GREATER(header->rank, REPORT_UNMEASURED),
      .command =
          secrets_mask(reader->arena, reader_text(reader, header->command, sizeof header->command),
                       SECRETS_IN_COMMAND),
      .host = reader_text(reader, header->host, sizeof header->host),
      .job = reader_text(reader, header->job, sizeof header->job),
      .state = header->state == CAPTURE_EXITED     ? STATE_EXITED
               : header->state == CAPTURE_REPLACED ? STATE_REPLACED
                                                   : STATE_RUNNING,
      .forked = header->forked,
      .start_unix_ns = header->start_unix_ns,
      .duration_ns = header->state == CAPTURE_RUNNING
                         ? REPORT_UNMEASURED
                         : reader_since_start(reader, header->end_clock_ns),
      .reset_ns =
          header->resets ? reader_since_start(reader, header->reset_clock_ns) : REPORT_UNMEASURED,
      .steps = (int64_t)header->steps,
      .steps_are_requests = header->step_source == STEP_OF_REQUEST,
      .origin_pid = header->origin_pid,
      .origin_unix_ns = header->origin_unix_ns,
      .disabled = header->disabled,
  };
}

static void read_op(struct reader *reader, const struct capture_numbered_op *source,
                    const void *record, const char *name) {
  size_t max_bytes = sizeof *source + CAPTURE_MAX_NAME + CAPTURE_ALIGNMENT;
  if (!reader_expect(reader,
                     source->id < reader->op_count && source->parent < GREATER(source->id, 1) &&
                         !reader->ops[source->id].name && source->record.bytes <= max_bytes))
    return;
  struct reader_op *op = &reader->ops[source->id];
  op->parent = source->parent;
  op->is_library = source->kind == OP_LIBRARY;
  op->name = reader_tail_text(reader, record, name);
  op->depth = source->id == 0 || op->is_library ? 0 : reader->ops[op->parent].depth + 1;
  reader_expect(reader, op->depth <= CAPTURE_MAX_DEPTH && reader->ops[op->parent].name);
  uint8_t kind = (uint8_t)source->kind;
  bool is_stated = kind >= OP_STATED_TAG && kind < OP_STATED_TAG + TAG_KINDS;
  if (is_stated) op->kind = kind - OP_STATED_TAG;
  op->role = (tag_role)(source->kind >> OP_ROLE_SHIFT);
  op->is_stated = is_stated;
}

/* Where hooks had named the layers and operators, what the program pushed was just a tag. */
static void migrate_ops(struct reader *reader) {
  struct reader_op *const ops = reader->ops, *const end = ops + reader->op_count;
  bool has_kinds = false;
  for (const struct reader_op *op = ops; op < end; op++) has_kinds |= op->is_stated;
  for (struct reader_op *op = ops + 1; op < end; op++) {
    if (!op->name) continue;
    if (!has_kinds) op->kind = migrate_tag_kind(ops[op->parent].kind, op->name);
    op->role = migrate_tag_role(op->kind, op->name);
  }
}

static void read_ops(struct reader *reader) {
  const struct capture_op *record;
  const struct capture_numbered_op *numbered;
  READER_EACH(reader, RECORD_OP, record) reader->op_count++;
  READER_EACH(reader, RECORD_NUMBERED_OP, numbered) {
    if (numbered->id < CAPTURE_MAX_ID)
      reader->op_count = GREATER(reader->op_count, numbered->id + 1);
  }
  reader->ops = ARENA_NEW(reader->arena, struct reader_op, reader->op_count);
  uint32_t next_id = 0;
  READER_EACH(reader, RECORD_OP, record) {
    struct capture_numbered_op source = {record->record, next_id++, record->parent, record->kind};
    read_op(reader, &source, record, record->name);
  }
  READER_EACH(reader, RECORD_NUMBERED_OP, numbered) {
    read_op(reader, numbered, numbered, numbered->name);
  }
  if (reader->op_count && !reader->damaged && !reader->ops->is_stated) migrate_ops(reader);
}

static int by_total_time(const void *a, const void *b) {
  const struct report_timing *first = a, *second = b;
  return COMPARE(second->total_ns, first->total_ns);
}

static void read_timings(struct reader *reader) {
  struct report_process *process = reader->process;
  uint32_t *places = ARENA_NEW(reader->arena, uint32_t, reader->op_count); /* index + 1, by op */
  const struct capture_timing *record;
  READER_EACH(reader, RECORD_TIMING, record) {
    if (!reader_expect(reader, record->op < reader->op_count)) return;
    if (record->calls == 0 || record->resets != reader->header->resets) continue;
    if (!places[record->op]) {
      *ARENA_APPEND(reader->arena, process->timings, process->timing_count) =
          (struct report_timing){.path = reader_path(reader, record->op), .min_ns = INT64_MAX};
      places[record->op] = (uint32_t)process->timing_count;
    }
    struct report_timing *timing = &process->timings[places[record->op] - 1];
    timing->calls += (int64_t)record->calls;
    timing->total_ns = (int64_t)LESSER((uint64_t)timing->total_ns + record->total_ns, INT64_MAX);
    timing->min_ns = LESSER(timing->min_ns, (int64_t)record->min_ns);
    timing->max_ns = GREATER(timing->max_ns, (int64_t)record->max_ns);
  }
  arena_sort(reader->arena, process->timings, process->timing_count, sizeof *process->timings,
             by_total_time);
}

void reader_read_core(struct reader *reader) {
  void (*const parts[])(struct reader *) = {
      read_identity,        read_ops,     reader_read_spaces,  reader_read_sites,
      reader_read_failures, read_timings, reader_read_warnings};
  for (size_t i = 0; i < COUNT_OF(parts) && !reader->damaged; i++) parts[i](reader);
}
