/* ONNX Runtime's arena. */
#include <string.h>

#include "base/number.h"
#include "features/stacks/model.h"
#include "report/model/engine.h"

static const char ARENA[] = "arena";
static const char *const allocators[] = {"onnxruntime::*Allocator*Alloc*", NULL};
static const struct stack_rule rules[] = {{"onnxruntime::*Arena::Extend", NULL, ARENA}, {NULL}};

struct stack_list {
  struct report_stack **items;
  size_t count;
};

static bool same_frame(const struct report_frame *a, const struct report_frame *b) {
  return a->module == b->module && a->offset == b->offset;
}

/* ONNX Runtime's wheels have no symbols, so its arena is known by its habit: the function that
 * takes a region then takes an index, of 8 bytes for every 256. */
enum { INDEX_RATIO = 32, FUNCTION_BYTES = 4096, MAX_WRAPPERS = 3 };

/* The frame of `region` that lies in that function, if `index` is its index; or NULL. */
static const struct report_frame *find_growth(const struct report_stack *region,
                                              const struct report_stack *index) {
  int64_t bytes = GREATER(region->figures.total_bytes, region->figures.live_bytes);
  if (!bytes || bytes % INDEX_RATIO || index->frame_count < 2 ||
      bytes / INDEX_RATIO != GREATER(index->figures.total_bytes, index->figures.live_bytes))
    return NULL;
  for (size_t at = 0; at <= MAX_WRAPPERS && at + 1 < region->frame_count; at++) {
    const struct report_frame *frame = &region->frames[at];
    bool same = frame->module == index->frames->module && frame->offset != index->frames->offset &&
                frame->offset - index->frames->offset + FUNCTION_BYTES < 2 * (size_t)FUNCTION_BYTES;
    for (size_t i = 1; same && i < LESSER(index->frame_count, region->frame_count - at); i++)
      same = same_frame(frame + i, &index->frames[i]);
    if (same) return frame;
  }
  return NULL;
}

static void mark_arena(struct stack_list list, const struct report_frame *growth) {
  for (size_t i = 0; i < list.count; i++)
    for (size_t at = 0; at <= MAX_WRAPPERS && at < list.items[i]->frame_count; at++)
      if (same_frame(&list.items[i]->frames[at], growth)) list.items[i]->purpose = ARENA;
}

static void find_nameless_arena(struct stack_list list) {
  for (size_t region = 0; region < list.count; region++) {
    for (size_t index = 0; index < list.count && !list.items[region]->purpose; index++) {
      const struct report_frame *growth = find_growth(list.items[region], list.items[index]);
      if (!growth) continue;
      mark_arena(list, growth);
      mark_arena(list, list.items[index]->frames);
    }
  }
}

static void note_arena(struct arena *arena, struct report_process *process) {
  struct stack_list list = {0};
  const struct report_space *heap = process->spaces;
  for (const struct report_op *op = heap->ops; op < heap->ops + heap->op_count; op++) {
    for (size_t i = 0; op->stacks && i < op->stacks->count; i++) {
      struct report_stack *stack = &op->stacks->items[i];
      if (!stack->frames->module || !strstr(stack->frames->module->name, "onnxruntime")) continue;
      list.items = arena_extend(arena, list.items, list.count, sizeof(void *));
      list.items[list.count++] = stack;
    }
  }
  find_nameless_arena(list);
  int64_t held = report_purpose_bytes(heap, ARENA);
  if (held > 0)
    report_note(
        arena, process, "onnxruntime_arena",
        "ONNX Runtime's arena held %s at the heap's peak. It grows for the largest request and "
        "keeps that size, unless a run sets memory.enable_memory_arena_shrinkage to cpu:0. "
        "It hides the tensors inside it, and how much is idle: to see them, set "
        "enable_cpu_mem_arena and enable_mem_pattern to false in SessionOptions.",
        number_bytes(held).text);
}

const struct report_engine onnxruntime_engine = {
    .allocators = allocators,
    .stack_rules = rules,
    .explain_stacks = note_arena,
};
