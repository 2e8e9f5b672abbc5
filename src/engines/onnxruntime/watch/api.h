/* The parts of ONNX Runtime's C API that memspy uses. Its table only ever grows at the end, so a
 * function keeps its slot from the version that added it. */
#pragma once

#include "base/base.h"

enum ort_slot {
  ORT_CREATE_SESSION = 7,
  ORT_CREATE_SESSION_FROM_ARRAY = 8,
  ORT_RUN = 9,
  ORT_CREATE_CPU_MEMORY_INFO = 69,
  ORT_ALLOCATOR_GET_INFO = 77,
  ORT_RELEASE_STATUS = 93,
  ORT_RELEASE_MEMORY_INFO = 94,
  ORT_RELEASE_SESSION = 95,
  ORT_CREATE_ALLOCATOR = 131,
  ORT_RELEASE_ALLOCATOR = 132,
  ORT_RUN_WITH_BINDING = 133,
  ORT_CREATE_SHARING_SESSION = 168,
  ORT_CREATE_SHARING_SESSION_FROM_ARRAY = 169,
  ORT_RUN_ASYNC = 260,
  ORT_GET_KEY_VALUE = 297,
  ORT_RELEASE_KEY_VALUE_PAIRS = 300,
  ORT_ALLOCATOR_GET_STATS = 319,
};

enum { ORT_MINOR_WITH_TOTALS = 23 };

/* Asks the session's CPU arena for its totals, and records them. Call it outside a guard. */
void ort_api_read_totals(void *const *api, const void *session, bool is_ending);
