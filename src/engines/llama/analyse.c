/* llama.cpp's buffers, which are known by the functions that allocate them. */
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "features/roles/format.h"
#include "features/stacks/model.h"
#include "report/model/engine.h"

static const char *const allocators[] = {
    "ggml_backend_*alloc_buffer", "ggml_backend_alloc_ctx_tensors*", "alloc_tensor_range", NULL};

static const char WEIGHTS[] = "weights", KV_CACHE[] = "KV cache", COMPUTE[] = "compute buffers";
static const char BUFFER[] = "ggml_backend_*alloc_buffer";

static const struct stack_rule rules[] = {
    {"ggml_gallocr_reserve*", BUFFER, COMPUTE, ROLE_ACTIVATIONS},
    {"ggml_backend_sched_reserve", BUFFER, COMPUTE, ROLE_ACTIVATIONS},
    {"llama_kv_cache*", BUFFER, KV_CACHE, ROLE_KV_CACHE},
    {"ll*load_tensors", BUFFER, WEIGHTS, ROLE_WEIGHTS},
    {"llama_*output_reserve", BUFFER, "logits", ROLE_ACTIVATIONS},
    {"ggml_backend_sched_new", NULL, "graph scheduler"},
    {NULL},
};

static void note_buffers(struct arena *arena, struct report_process *process) {
  int64_t weights = report_purpose_bytes(process->spaces, WEIGHTS);
  int64_t cache = report_purpose_bytes(process->spaces, KV_CACHE);
  int64_t compute = report_purpose_bytes(process->spaces, COMPUTE);
  if (cache <= 0 || compute <= 0) return;
  report_note(arena, process, "llama_buffers",
              "At the heap's peak, stacks show %s%s of KV cache and %s of compute buffers in "
              "llama.cpp. The KV cache follows the context length and the cache types; the "
              "compute buffers follow the micro-batch size.",
              weights > 0 ? arena_printf(arena, "%s of weights, ", number_bytes(weights).text) : "",
              number_bytes(cache).text, number_bytes(compute).text);
}

static bool has_tuned(const struct report_process *process, const char *kernel) {
  (void)process;
  return strcasestr(kernel, "mul_mat");
}

const struct report_engine llama_engine = {
    .allocators = allocators,
    .stack_rules = rules,
    .explain_stacks = note_buffers,
    .has_tuned = has_tuned,
};
