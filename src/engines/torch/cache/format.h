/* The capture's record of PyTorch's cache on one device (see capture/format.h). The tensors are an
 * ordinary space; this holds what is needed to set them against the device at one moment. */
#pragma once

#include "capture/format.h"

enum { RECORD_TENSORS = RECORD_FIRST_TENSORS, RECORD_UNMAPPED };

/* The library that obtains the cache's segments. */
#define CAPTURE_CACHE_LIBRARY "libc10_cuda.so"

enum { CAPTURE_TENSORS_LIBRARIES = 32 };

struct capture_cache_level {
  int64_t tensor_bytes;  /* without those in capture_unmapped */
  int64_t foreign_bytes; /* of PyTorch's reserve, beyond what CAPTURE_CACHE_LIBRARY obtained */
};

struct capture_tensors {
  struct capture_record record;
  uint32_t space, device_space;
  uint32_t expandable, unused;
  int64_t foreign_bytes; /* at the latest tensor */
  int64_t recoveries;    /* tensors that were allocated after the driver had refused memory */
  struct capture_cache_level at_peak; /* of the device */
  struct capture_cache_failure {
    uint32_t complete; /* 0 for none, and while it is written */
    uint32_t refused;  /* by the driver, and not by a limit of PyTorch's own */
    int64_t driver_free_bytes, unattributed_bytes; /* -1 if not measured */
    int64_t device_bytes, cache_bytes;
    struct capture_cache_level level;
    struct capture_outsider {
      uint32_t op, unused;
      int64_t bytes; /* 0 ends the list */
    } outsiders[CAPTURE_TENSORS_LIBRARIES];
  } failure;
};

/* The tensors whose memory their pool had unmapped. */
struct capture_unmapped {
  struct capture_record record;
  uint32_t space, unused;
  int64_t at_peak_bytes, now_bytes, at_failure_bytes;
};
