/* Sets what the arenas used against what they reserved, and advises on the memory pattern. */
#include "base/number.h"
#include "engines/onnxruntime/model.h"
#include "engines/onnxruntime/section.h"
#include "features/lifetimes/model.h"

/* Changing an option is not worth less than one part in this many of the heap. */
enum { MIN_SAVING_PART = 20 };

static void advise_on_pattern(struct arena *arena, struct report_process *process,
                              const struct report_ort_arena *of) {
  const struct report_space *heap = report_heap(process);
  if (!heap) return;
  int64_t saving =
      LESSER(of->pattern_growth_bytes, heap->peak_bytes - life_floor_outside_steps(heap));
  if (saving <= 0 || saving < heap->peak_bytes / MIN_SAVING_PART) return;
  report_advise_saving(
      arena, process, "memory_pattern", saving,
      "Set enable_mem_pattern = False in ONNX Runtime's SessionOptions (in C, DisableMemPattern), "
      "and leave the arena on: the heap's peak falls by about %s. The memory pattern did not fit "
      "where the first run's tensors had been, so the arena grew for it.",
      number_bytes(saving).text);
}

void ort_analyse(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  for (const struct report_space *space = process->spaces;
       space < process->spaces + process->space_count; space++) {
    if (!space->ort_arena || !space->peak_bytes) continue;
    advise_on_pattern(analysis->arena, process, space->ort_arena);
    report_note(analysis->arena, process, "onnxruntime_arena",
                "ONNX Runtime's arena reserved %s, and used at most %s. It keeps its size, unless "
                "a run sets memory.enable_memory_arena_shrinkage to cpu:0.",
                number_bytes(space->ort_arena->reserved_bytes).text,
                number_bytes(space->peak_bytes).text);
  }
}
