/* The report model's list of ggml's buffers. */
#pragma once

#include "engines/llama/watch/format.h"
#include "features/lifetimes/model.h"

struct report_ggml_buffer {
  const char *holds, *type;
  int64_t bytes;
  bool mapped;
  /* Only a capture has the rest. */
  enum ggml_purpose purpose;
  struct report_blocks *tensors;
  size_t tensor_count;
};
