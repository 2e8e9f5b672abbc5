/* Lets an allocator that lives on device memory follow the driver's calls. Each member is called
 * under the CUDA lock. */
#pragma once

#include "features/cuda/record_devices.h"

struct cuda_range {
  const struct device *device;
  const struct device_library *library;
  uint64_t address, bytes;
  bool is_mapping;
  const struct op *unmapped_by; /* the library that is calling cuMemUnmap, or NULL */
};

struct cuda_listener {
  /* Whether `library` creates VMM handles until it is refused, and then releases them unused. Its
   * handles count only once they are mapped. */
  bool (*is_tentative)(const struct op *library);
  /* `library` has just obtained or returned memory. */
  void (*change)(const struct device *device, const struct device_library *library);
  void (*range)(const struct cuda_range *range, bool appears);
  /* The driver has refused `library`. Returns whether the listener takes the refusal over: its
   * allocator will make room and ask again, and tells by itself if it gives up. */
  bool (*refusal)(const struct thread *thread, const struct device *device,
                  const struct op *library);
  /* The reading that follows a refusal. Returns what `refusal` did. */
  bool (*reading)(const struct device *device, size_t free_bytes, size_t total_bytes);
  /* Whether `library` would make room and ask again if this thread were refused now. */
  bool (*would_retry)(const struct device *device, const struct op *library);
};

/* There is one listener, which must be set before the first CUDA call. */
void cuda_listen(const struct cuda_listener *listener);

void cuda_lock(void);
void cuda_unlock(void);
/* Under the lock: repeats `range` for each range that a device has. */
void cuda_retell_ranges(int place);
