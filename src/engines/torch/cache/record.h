/* PyTorch's tensors on the GPU, and the cache that they are carved from. Call these inside a
 * guard. */
#pragma once

#include "record/threads/thread.h"

/* What PyTorch's allocator says of one call, with its own totals after that call. */
struct tensors_event {
  int ordinal;
  uintptr_t address;
  size_t bytes, allocated_bytes, reserved_bytes;
  const void *caller;
};

void tensors_allocate(const struct thread *thread, const struct tensors_event *event);
void tensors_free(const struct tensors_event *event);
void tensors_fail(const struct thread *thread, const struct tensors_event *event);
