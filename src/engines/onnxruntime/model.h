/* The report model's account of ONNX Runtime's arenas. It belongs to their pool. */
#pragma once

#include "report/model/path.h"

struct report_ort_arena {
  int64_t reserved_bytes;
  int64_t pattern_bytes, tensor_bytes; /* each may be REPORT_UNMEASURED */
  struct report_ort_node {
    struct report_path path;
    int64_t bytes;
  } * nodes; /* largest first */
  size_t node_count;
  int64_t pattern_growth_bytes; /* only a capture has it */
};
