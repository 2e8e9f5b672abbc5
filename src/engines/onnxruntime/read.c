/* Copies what was recorded of the arenas. */
#include "engines/onnxruntime/model.h"
#include "engines/onnxruntime/section.h"
#include "engines/onnxruntime/watch/format.h"
#include "report/read/reader.h"

static int by_bytes(const void *a, const void *b) {
  return COMPARE(((const struct report_ort_node *)b)->bytes,
                 ((const struct report_ort_node *)a)->bytes);
}

static void read_nodes(struct reader *reader, const struct capture_ort_arena *record,
                       struct report_ort_arena *arena) {
  uint32_t ops[ORT_KEPT_TENSORS] = {0};
  for (const struct capture_ort_tensor *tensor = record->tensors;
       tensor < record->tensors + ORT_KEPT_TENSORS && tensor->bytes > 0; tensor++) {
    /* The row may be newer than the copy of a running process. */
    if (tensor->row >= reader->row_count || !reader_has_op(reader, reader->row_ops[tensor->row]))
      continue;
    uint32_t op = reader->row_ops[tensor->row];
    size_t at = 0;
    while (at < arena->node_count && ops[at] != op) at++;
    if (at == arena->node_count)
      ARENA_APPEND(reader->arena, arena->nodes, arena->node_count)->path = reader_path(reader, op);
    ops[at] = op;
    arena->nodes[at].bytes = saturated_sum(arena->nodes[at].bytes, tensor->bytes);
  }
  arena_sort(reader->arena, arena->nodes, arena->node_count, sizeof *arena->nodes, by_bytes);
}

void ort_read(struct reader *reader) {
  const struct capture_ort_arena *record;
  READER_EACH(reader, RECORD_ORT_ARENA, record) {
    if (!reader_expect(reader, record->space < reader->process->space_count)) return;
    struct report_ort_arena *arena = ARENA_NEW(reader->arena, struct report_ort_arena, 1);
    bool is_unseen = record->has_only_totals;
    *arena = (struct report_ort_arena){
        .reserved_bytes = not_below_zero(record->reserved_bytes),
        .pattern_bytes = is_unseen ? REPORT_UNMEASURED : not_below_zero(record->pattern_bytes),
        .tensor_bytes = is_unseen ? REPORT_UNMEASURED : not_below_zero(record->tensor_bytes),
        .pattern_growth_bytes = not_below_zero(record->pattern_growth_bytes)};
    read_nodes(reader, record, arena);
    reader->process->spaces[record->space].ort_arena = arena;
  }
}
