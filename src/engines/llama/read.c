/* Copies the buffers that were alive when all of them together were largest. */
#include <string.h>

#include "engines/llama/model.h"
#include "engines/llama/section.h"
#include "report/read/reader.h"

enum { MAX_BITS = 52 }; /* of a buffer's size, so that sums of them cannot overflow */

/* Quantised types have no other name than ggml's. */
static const char *dtype_of(const char *type) {
  static const char *const names[][2] = {
      {"f64", "float64"}, {"f32", "float32"}, {"f16", "float16"}, {"bf16", "bfloat16"},
      {"i64", "int64"},   {"i32", "int32"},   {"i16", "int16"},   {"i8", "int8"}};
  for (size_t i = 0; i < COUNT_OF(names); i++)
    if (strcmp(type, names[i][0]) == 0) return names[i][1];
  return *type ? type : NULL;
}

static void read_tensors(struct reader *reader, const struct capture_ggml_buffer *record,
                         struct report_ggml_buffer *buffer) {
  int64_t left = record->bytes;
  for (const struct capture_ggml_tensors *at = record->tensors;
       at < record->tensors + GGML_KEPT_TENSORS; at++) {
    /* A running process may be writing it. */
    if (at->bytes <= 0 || !at->count || at->count > left / at->bytes || at->rank > GGML_MAX_RANK)
      continue;
    left -= at->bytes * at->count;
    struct report_shape shape = {at->rank ? ARENA_NEW(reader->arena, int64_t, at->rank) : NULL,
                                 at->rank};
    for (size_t i = 0; i < shape.rank; i++) shape.sizes[i] = not_below_zero(at->sizes[i]);
    *ARENA_APPEND(reader->arena, buffer->tensors, buffer->tensor_count) = (struct report_blocks){
        .bytes = at->bytes,
        .count = at->count,
        .shape = shape,
        .dtype = dtype_of(reader_text(reader, at->type, sizeof at->type)),
        .name = *at->name ? reader_text(reader, at->name, sizeof at->name) : NULL};
  }
}

void llama_read(struct reader *reader) {
  struct report_process *process = reader->process;
  const struct capture_ggml_buffer *record;
  READER_EACH(reader, RECORD_GGML_BUFFER, record) {
    if (!reader_expect(reader, record->purpose < GGML_PURPOSES && !(record->bytes >> MAX_BITS)))
      return;
    if (!record->is_at_peak) continue;
    struct report_ggml_buffer *buffer =
        ARENA_APPEND(reader->arena, process->ggml_buffers, process->ggml_buffer_count);
    *buffer =
        (struct report_ggml_buffer){.holds = ggml_purposes[record->purpose].tag,
                                    .type = reader_text(reader, record->type, sizeof record->type),
                                    .bytes = record->bytes,
                                    .mapped = record->is_mapped,
                                    .purpose = record->purpose};
    read_tensors(reader, record, buffer);
  }
}
