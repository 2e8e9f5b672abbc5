/* PyTorch's CUDA allocator reports each tensor and each failure to the profiler, whether or not
 * one is running. Its CPU allocator does so only while one is. */
#include "engines/torch/cache/record.h"
#include "engines/torch/watch/tensors_abi.h"
#include "engines/torch/watch/torch.h"
#include "features/cuda/record.h"
#include "record/recorder.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"

static bool is_watched(struct torch_device device) {
  _Static_assert(INT8_MAX < CUDA_MAX_DEVICES, "every index has a cache");
  return device.type == TORCH_DEVICE_CUDA && device.index >= 0 && torch_is_accepted() &&
         recorder_has(FEATURE_TORCH);
}

void torch_see_tensor(const void *block, int64_t change, size_t allocated, size_t reserved,
                      struct torch_device device, const void *caller) {
  if (!is_watched(device) || !block || !change) return;
  struct tensors_event event = {(uint8_t)device.index,
                                (uintptr_t)block,
                                (size_t)GREATER(change, -change),
                                allocated,
                                reserved,
                                caller};
  GUARDED(guard) change > 0 ? tensors_allocate(guard.thread, &event) : tensors_free(&event);
  if (UNLIKELY(LOAD(callers_finder)) && change > 0) torch_see_unnamed_block();
}

void torch_see_failure(int64_t bytes, size_t allocated, size_t reserved, struct torch_device device,
                       const void *caller) {
  if (!is_watched(device)) return;
  struct tensors_event event = {
      (uint8_t)device.index, 0, (size_t)bytes, allocated, reserved, caller};
  GUARDED(guard) tensors_fail(guard.thread, &event);
}
