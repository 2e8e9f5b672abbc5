#include "report/model/model.h"

#include <string.h>

#include "base/buffer.h"
#include "base/utf8.h"

const char *const report_state_names[STATE_COUNT] = {"running", "exited", "replaced", "died"};

const struct report_space *report_find_space(const struct report_process *process,
                                             const char *name) {
  for (size_t i = 0; i < process->space_count; i++)
    if (strcmp(process->spaces[i].name, name) == 0) return &process->spaces[i];
  return NULL;
}

const struct report_space *report_host_space(const struct report_process *process,
                                             enum space_source source) {
  for (size_t i = 0; i < process->space_count; i++)
    if (process->spaces[i].source == source) return &process->spaces[i];
  return NULL;
}

int64_t report_peak_bytes(const struct report_process *process) {
  int64_t peak = 0;
  for (size_t i = 0; i < process->space_count; i++)
    peak = GREATER(peak, process->spaces[i].peak_bytes);
  return peak;
}

const struct report_space *report_space_of(const struct report_process *process,
                                           const struct report_op *op) {
  const struct report_space *space = process->spaces;
  while ((uintptr_t)op - (uintptr_t)space->ops >= space->op_count * sizeof *op) space++;
  return space;
}

const char *report_path_label(struct arena *arena, struct report_path path) {
  if (path.depth <= 1) return path.depth ? path.names[0] : "(untagged)";
  struct buffer label = {.arena = arena};
  for (size_t i = 0; i < path.depth; i++) {
    if (i) buffer_puts(&label, REPORT_PATH_JOINER);
    buffer_puts(&label, path.names[i]);
  }
  return label.text;
}

const char *report_op_label(struct arena *arena, const struct report_op *op) {
  const char *label = report_path_label(arena, op->path);
  return op->library ? arena_printf(arena, "%s %s", label, op->library) : label;
}

double report_ratio(int64_t part, int64_t whole) {
  return whole > 0 && part > 0 ? (double)LESSER(part, whole) / (double)whole : 0;
}

int64_t report_part(int64_t bytes, int64_t part, int64_t whole) {
  if (part <= 0 || whole <= 0) return 0;
  return part >= whole ? bytes : (int64_t)((__int128_t)bytes * part / whole);
}

int64_t report_mean(int64_t total, int64_t count) { return count > 0 ? total / count : 0; }

int report_by_allocated(const void *a, const void *b) {
  const struct report_op *first = a, *second = b;
  return COMPARE(second->total_bytes, first->total_bytes);
}

int report_by_own_peak(const void *a, const void *b) {
  const struct report_op *first = a, *second = b;
  int order = COMPARE(second->peak_bytes, first->peak_bytes);
  return order ? order : report_by_allocated(a, b);
}

int report_by_at_peak(const void *a, const void *b) {
  const struct report_op *first = a, *second = b;
  int order = COMPARE(second->at_peak_bytes, first->at_peak_bytes);
  return order ? order : report_by_own_peak(a, b);
}

struct report_space report_before_teardown(struct arena *arena, const struct report_space *space) {
  struct report_space held = *space;
  held.live_bytes = report_held_bytes(space);
  held.ops = ARENA_NEW(arena, struct report_op, space->op_count);
  for (size_t i = 0; i < space->op_count; i++) {
    held.ops[i] = space->ops[i];
    held.ops[i].live_bytes = report_held_bytes(&space->ops[i]);
  }
  return held;
}

bool report_is_minor(const struct report_process *process) {
  if (!process->forked && process->peak_rss_bytes >= 64 * MIB) return false;
  if (process->pid == process->origin_pid || process->timing_count) return false;
  for (size_t i = 0; i < process->space_count; i++) {
    const struct report_space *space = &process->spaces[i];
    /* A fork on its way to an exec has only its parent's memory to show. */
    bool passing = process->forked && process->state == STATE_REPLACED;
    if (space->kind == SPACE_SAMPLED) continue; /* another space holds its bytes */
    if (space->kind != SPACE_HOST ||
        (passing ? space->total_bytes : space->peak_bytes) >= 8 * MIB || space->failures)
      return false;
    for (size_t j = 0; j < space->op_count && !passing; j++)
      if (space->ops[j].path.depth && space->ops[j].allocs) return false;
  }
  return true;
}

static const char *print(struct arena *arena, const char *format, va_list arguments) {
  struct buffer sentence = {.arena = arena};
  buffer_vprintf(&sentence, format, arguments);
  return utf8_valid(arena, sentence.text);
}

void report_warn(struct arena *arena, struct report_process *process, const char *id,
                 const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t id_count = process->warning_count;
  *ARENA_APPEND(arena, process->warning_ids, id_count) = id;
  *ARENA_APPEND(arena, process->warnings, process->warning_count) = print(arena, format, arguments);
  va_end(arguments);
}

void report_advise(struct arena *arena, struct report_process *process, const char *id,
                   const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  *ARENA_APPEND(arena, process->advice, process->advice_count) =
      (struct report_advice){id, print(arena, format, arguments)};
  va_end(arguments);
}

void report_advise_saving(struct arena *arena, struct report_process *process, const char *id,
                          int64_t saves_bytes, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  *ARENA_APPEND(arena, process->advice, process->advice_count) =
      (struct report_advice){id, print(arena, format, arguments), saves_bytes};
  va_end(arguments);
}

void report_note(struct arena *arena, struct report_process *process, const char *id,
                 const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  *ARENA_APPEND(arena, process->notes, process->note_count) =
      (struct report_advice){id, print(arena, format, arguments)};
  va_end(arguments);
}
