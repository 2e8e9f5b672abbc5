#include "features/lifetimes/record_reads.h"

#include <string.h>

#include "capture/writer.h"
#include "features/log/record.h"
#include "features/roles/record.h"
#include "guest/names.h"

enum { MAX_OPEN_READS = 16 };

/* Under the registry lock. */
static struct names {
  struct table texts;
  struct table numbers; /* by the address of a text */
  struct table options;
  uint16_t count;
} names;

THREAD_LOCAL bool life_is_untrained;

/* The blocks that this thread's operator has read so far. */
static THREAD_LOCAL struct {
  uint32_t read_count;
  uintptr_t reads[MAX_OPEN_READS];
} mine;

/* 0 without room. */
static uint16_t number_of(const char *text) {
  size_t length = strlen(text);
  uint64_t key;
  registry_lock();
  const char *known = names_find(&names.texts, text, length, &key);
  struct capture_life_name *record;
  if (!known && names.count < LIFE_MAX_NAMES &&
      (record = capture_begin(RECORD_LIFE_NAME, sizeof *record + length + 1))) {
    memcpy(record->text, text, length + 1);
    capture_commit();
    known = record->text;
    names_add(&names.texts, key, record->text);
    table_add(&names.numbers, (struct table_entry){(uintptr_t)known, 0, ++names.count});
  }
  const struct table_entry *entry = known ? table_find(&names.numbers, (uintptr_t)known) : NULL;
  uint16_t number = entry ? (uint16_t)entry->owner : 0;
  registry_unlock();
  return number;
}

void lifetimes_note_option(const char *text) {
  size_t length = strlen(text);
  uint64_t key;
  struct capture_life_name *record;
  registry_lock();
  if (!names_find(&names.options, text, length, &key) &&
      (record = capture_begin(RECORD_LIFE_OPTION, sizeof *record + length + 1))) {
    memcpy(record->text, text, length + 1);
    capture_commit();
    names_add(&names.options, key, record->text);
  }
  registry_unlock();
}

/* Most tensors have the type of the one before, and looking a name up takes the registry lock. */
static uint16_t number_of_dtype(struct life_log *log, const char *dtype) {
  if (strncmp(dtype, log->last_dtype, sizeof log->last_dtype) != 0) {
    log->last_dtype_number = number_of(dtype);
    strncpy(log->last_dtype, dtype, sizeof log->last_dtype - 1);
  }
  return log->last_dtype_number;
}

/* An allocator may round a block up, but a view of half of it or less is only a part. */
static void take_shape(struct life_log *log, struct capture_lifetime *life,
                       const struct life_view *view) {
  if (life->shape.rank || !view->shape.rank || view->bytes > life->bytes ||
      life->bytes - view->bytes > (log->space->kind == SPACE_HOST ? 64 : LESSER(MIB, view->bytes)))
    return;
  life->dtype = view->dtype ? number_of_dtype(log, view->dtype) : 0;
  life->shape = view->shape;
}

static void stamp(const struct life_log *log, struct capture_lifetime *life) {
  enum phase phase = roles_phase();
  life->read = log->record->clock;
  if (phase == PHASE_BACKWARD && !life->needed) life->needed = life->read;
  if (!life->needed) life->used = life->read;
  if (phase == PHASE_FORWARD && !life_is_untrained) life->flags |= LIFE_HANDED_ON;
  if (phase != PHASE_BACKWARD && phase != PHASE_FORWARD) life->flags |= LIFE_READ_ELSEWHERE;
}

void life_reads_forget(void) { mine.read_count = 0; }

static void keep_open(uintptr_t address) {
  for (size_t i = 0; i < mine.read_count; i++)
    if (mine.reads[i] == address) return;
  if (mine.read_count < MAX_OPEN_READS) mine.reads[mine.read_count++] = address;
}

void lifetimes_read(const struct life_view *view) {
  EACH_LOG(log) {
    struct capture_lifetime *life = life_log_find(log, view->address);
    if (!life) continue;
    take_shape(log, life, view);
    life->viewed_kib = (uint32_t)LESSER((view->bytes + KIB - 1) / KIB, UINT32_MAX);
    stamp(log, life);
    keep_open(view->address);
  }
}

void life_reads_give_sources(const struct life_log *log, struct capture_lifetime *life) {
  for (size_t i = 0, count = 0; i < mine.read_count && count < LIFE_SOURCES; i++) {
    const struct capture_lifetime *source = life_log_find(log, mine.reads[i]);
    if (source && life->born - source->born <= UINT32_MAX)
      life->sources[count++] = (uint32_t)(life->born - source->born);
  }
}

void lifetimes_end_operator(void) {
  if (!mine.read_count) return;
  EACH_LOG(log) {
    for (size_t i = 0; i < mine.read_count; i++) {
      struct capture_lifetime *life = life_log_find(log, mine.reads[i]);
      if (life && life->read) stamp(log, life);
    }
  }
  mine.read_count = 0;
}

void lifetimes_describe(const struct life_view *view, const char *name, enum life_flag flags) {
  EACH_LOG(log) {
    struct capture_lifetime *life = life_log_find(log, view->address);
    if (!life) continue;
    take_shape(log, life, view);
    if (name && !life->name) life->name = number_of(name);
    life->flags |= flags;
  }
}

bool lifetimes_wants_variable(uintptr_t address) {
  bool is_wanted = false;
  EACH_LOG(log) {
    const struct capture_lifetime *life = life_log_find(log, address);
    is_wanted |= life && (life->role == ROLE_OTHER || life->role == ROLE_ACTIVATIONS);
  }
  return is_wanted;
}

void lifetimes_set_variable(uintptr_t address, const char *variable, bool is_itself,
                            int64_t kept_bytes) {
  EACH_LOG(log) {
    struct capture_lifetime *life = life_log_find(log, address);
    if (!life) continue;
    life->variable = number_of(variable);
    life->flags &= ~(LIFE_IS_VARIABLE | LIFE_KEPT_WHOLE);
    if (is_itself) life->flags |= LIFE_IS_VARIABLE;
    if (kept_bytes > life->bytes / 2) life->flags |= LIFE_KEPT_WHOLE;
  }
}

void life_reads_restart(void) {
  names = (struct names){0};
  life_reads_forget();
}
