/* A buffer is one block of its space. Among the largest blocks, its tensors take its place. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "engines/llama/model.h"
#include "engines/llama/section.h"
#include "features/roles/model.h"

static void append(struct arena *arena, struct report_space *space, struct report_blocks blocks) {
  struct report_blocks *longer =
      ARENA_NEW(arena, struct report_blocks, space->largest_block_count + 1);
  for (size_t i = 0; i < space->largest_block_count; i++) longer[i] = space->largest_blocks[i];
  longer[space->largest_block_count++] = blocks;
  space->largest_blocks = longer;
}

static void add_tensors(struct arena *arena, struct report_space *space,
                        const struct report_ggml_buffer *buffer, struct report_blocks whole) {
  whole.count = 1;
  for (const struct report_blocks *at = buffer->tensors;
       at < buffer->tensors + buffer->tensor_count; at++) {
    struct report_blocks part = whole;
    part.bytes = at->bytes, part.count = at->count;
    part.name = at->name, part.shape = at->shape, part.dtype = at->dtype;
    append(arena, space, part);
    whole.bytes -= at->bytes * at->count;
  }
  whole.name = arena_printf(arena, "(the rest of %s)", buffer->holds);
  if (whole.bytes >= LIFE_MIN_BYTES) append(arena, space, whole);
}

/* A backend may ask its allocator for a little more than the buffer's size. */
static bool is_block_of(const struct report_blocks *blocks,
                        const struct report_ggml_buffer *buffer) {
  if (!blocks->count || !blocks->path.depth || blocks->shape.rank ||
      blocks->bytes < buffer->bytes || blocks->bytes - buffer->bytes >= LIFE_MIN_BYTES)
    return false;
  const char *tag = blocks->path.names[blocks->path.depth - 1];
  return strcmp(tag, buffer->holds) == 0 || strcmp(tag, ggml_purposes[GGML_TENSORS].tag) == 0;
}

static void split_block(struct arena *arena, struct report_process *process,
                        const struct report_ggml_buffer *buffer) {
  for (struct report_space *space = process->spaces; space < process->spaces + process->space_count;
       space++) {
    if (buffer->mapped && space->source == SOURCE_MALLOC) {
      const char **names = ARENA_NEW(arena, const char *, 1);
      *names = arena_printf(arena, "mapped %s", buffer->holds);
      add_tensors(
          arena, space, buffer,
          (struct report_blocks){.bytes = buffer->bytes,
                                 .role = report_role_names[ggml_purposes[buffer->purpose].role],
                                 .line = REPORT_UNMEASURED,
                                 .path = {names, 1}});
      return;
    }
    for (size_t i = 0; !buffer->mapped && i < space->largest_block_count; i++) {
      if (!is_block_of(&space->largest_blocks[i], buffer)) continue;
      space->largest_blocks[i].count--;
      add_tensors(arena, space, buffer, space->largest_blocks[i]);
      return;
    }
  }
}

static int by_total(const void *a, const void *b) {
  const struct report_blocks *first = a, *second = b;
  return COMPARE(second->bytes * second->count, first->bytes * first->count);
}

void llama_note_buffers(struct arena *arena, struct report_process *process, int64_t weights_bytes,
                        int64_t cache_bytes, int64_t compute_bytes) {
  if (cache_bytes <= 0 || compute_bytes <= 0) return;
  report_note(arena, process, "llama_buffers",
              "llama.cpp held %s%s of KV cache and %s of compute buffers. The KV cache follows the "
              "context length (-c) and the cache types (-ctk, -ctv); the compute buffers follow "
              "the micro-batch size (-ub).",
              weights_bytes > 0
                  ? arena_printf(arena, "%s of weights, ", number_bytes(weights_bytes).text)
                  : "",
              number_bytes(cache_bytes).text, number_bytes(compute_bytes).text);
}

void llama_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  if (!process->ggml_buffer_count) return;
  int64_t sums[GGML_PURPOSES] = {0};
  for (const struct report_ggml_buffer *buffer = process->ggml_buffers;
       buffer < process->ggml_buffers + process->ggml_buffer_count; buffer++) {
    sums[buffer->purpose] = saturated_sum(sums[buffer->purpose], buffer->bytes);
    if (buffer->tensor_count) split_block(analysis->arena, process, buffer);
  }
  for (struct report_space *space = process->spaces; space < process->spaces + process->space_count;
       space++) {
    arena_sort(analysis->arena, space->largest_blocks, space->largest_block_count,
               sizeof *space->largest_blocks, by_total);
    while (space->largest_block_count &&
           !space->largest_blocks[space->largest_block_count - 1].count)
      space->largest_block_count--;
  }
  llama_note_buffers(analysis->arena, process, sums[GGML_WEIGHTS], sums[GGML_KV_CACHE],
                     sums[GGML_COMPUTE]);
}
