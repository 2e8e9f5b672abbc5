/* llama.cpp's part of the report, and what features ask of it. */
#include "engines/llama/section.h"

#include <string.h>

#include "engines/llama/model.h"
#include "features/stacks/model.h"
#include "report/model/engine.h"

static const struct field buffer_fields[] = {
    FIELD(report_ggml_buffer, holds,
          "`weights`, `KV cache`, `compute buffers`, `logits`, or else `ggml tensors`.",
          .required = true),
    FIELD(report_ggml_buffer, type, "As in llama.cpp's log: `CPU`, `CPU_Mapped`, `CUDA0`.",
          .required = true),
    FIELD(report_ggml_buffer, bytes, "Its size.", .required = true),
    FIELD(report_ggml_buffer, mapped, "Whether it lies in a mapped file."),
};
static const struct field_table buffer_table =
    FIELD_TABLE(report_ggml_buffer, NULL, NULL, buffer_fields);

static const struct field process_fields[] = {
    FIELD_LIST("ggml_buffers", report_process, ggml_buffers, ggml_buffer_count, buffer_table,
               "The buffers of llama.cpp, or another user of ggml, when their sum was highest."),
};
static const struct field_table process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields);

static const struct report_section section = {
    .read = llama_read,
    .analyse = llama_analyse,
    .process_fields = &process_table,
};

static const char *const allocators[] = {
    "ggml_backend_*alloc_buffer", "ggml_backend_alloc_ctx_tensors*", "alloc_tensor_range", NULL};

/* A program that has ggml linked into it cannot be hooked, so there the functions in a stack tell
 * what a buffer is for. */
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

static void explain_stacks(struct arena *arena, struct report_process *process) {
  if (process->ggml_buffer_count) return;
  llama_note_buffers(arena, process, report_purpose_bytes(process->spaces, WEIGHTS),
                     report_purpose_bytes(process->spaces, KV_CACHE),
                     report_purpose_bytes(process->spaces, COMPUTE));
}

static bool has_tuned(const struct report_process *process, const char *kernel) {
  (void)process;
  return strcasestr(kernel, "mul_mat");
}

const struct report_engine llama_engine = {
    .attached = "ggml",
    .section = &section,
    .allocators = allocators,
    .stack_rules = rules,
    .explain_stacks = explain_stacks,
    .has_tuned = has_tuned,
};
