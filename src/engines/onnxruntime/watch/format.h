/* The capture's record of ONNX Runtime's arenas. Their blocks are an ordinary pool. */
#pragma once

#include "capture/format.h"

enum { RECORD_ORT_ARENA = 224 };

enum { ORT_KEPT_TENSORS = 16 };

struct capture_ort_arena {
  struct capture_record record;
  uint32_t space;
  uint32_t has_only_totals;     /* the pool's blocks stand for ONNX Runtime's own statistics */
  int64_t reserved_bytes;       /* the most that the arenas have held */
  int64_t pattern_bytes;        /* the largest memory pattern */
  int64_t pattern_growth_bytes; /* of reserved_bytes: what only patterns have needed */
  /* The tensors at the highest moment without a pattern, and the largest of them. */
  int64_t tensor_bytes;
  struct capture_ort_tensor {
    int64_t bytes; /* 0 ends the list */
    uint32_t row, unused;
  } tensors[ORT_KEPT_TENSORS];
};
