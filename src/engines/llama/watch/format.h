/* The capture's records of ggml's buffers. They keep the buffers that were alive when all of them
 * together were largest, and those that are alive now. The records of others are used again. */
#pragma once

#include "capture/format.h"

enum { RECORD_GGML_BUFFER = 225 };

enum ggml_purpose { GGML_TENSORS, GGML_WEIGHTS, GGML_KV_CACHE, GGML_COMPUTE, GGML_LOGITS };
enum { GGML_PURPOSES = GGML_LOGITS + 1 };

/* What a buffer is made under, and the role of what it holds. */
static const struct {
  const char *tag;
  enum role role;
} ggml_purposes[GGML_PURPOSES] = {
    {"ggml tensors", ROLE_OTHER}, {"weights", ROLE_WEIGHTS},
    {"KV cache", ROLE_KV_CACHE},  {"compute buffers", ROLE_ACTIVATIONS},
    {"logits", ROLE_ACTIVATIONS},
};

enum { GGML_KEPT_TENSORS = 48, GGML_MAX_RANK = 4 };

/* Tensors of one size and type whose names differ only in numbers, which are then a "*". In a
 * compute buffer it is one tensor, which overlaps no other that is kept. */
struct capture_ggml_tensors {
  int64_t bytes; /* of one; 0 for a vacant slot */
  uint64_t offset;
  uint32_t count, rank;
  int64_t sizes[GGML_MAX_RANK]; /* outermost first */
  char type[16], name[64];
};

struct capture_ggml_buffer {
  struct capture_record record;
  uint8_t purpose, is_mapped, is_at_peak, unused[5];
  int64_t bytes;
  char type[32]; /* as "CPU_Mapped" or "CUDA0" */
  struct capture_ggml_tensors tensors[GGML_KEPT_TENSORS];
};
