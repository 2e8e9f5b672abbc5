/* What memspy asks the driver, always after a call of the program's own has shown that it is up.
 * These keep errno, and leave stream captures alone. Call them outside a guard. */
#pragma once

#include "cuda/hooks.h"
#include "features/cuda/record.h"
#include "features/cuda/record_kernels.h"

const void *driver_context_handle(const struct cuda_call *call);
struct cuda_context driver_context(const struct cuda_call *call);
bool driver_primary_has_ended(const struct cuda_call *call, int device);
bool driver_is_capturing(const struct cuda_call *call, void *stream);

/* Places (features/cuda/record.h). Where the driver does not say, they give the current device. */
int driver_place_of_stream(const struct cuda_call *call, void *stream);
int driver_place_of_address(const struct cuda_call *call, uint64_t address);

/* The size of the allocation around `address`, or 0. */
size_t driver_range_bytes(const struct cuda_call *call, uint64_t address);

/* Records how full `device` is, if it is the current one and a reading is due. */
void driver_read_device(const struct cuda_call *call, int device, bool at_failure);
void driver_read_current_device(const struct cuda_call *call);

/* The functions in a module, or the kernels in a library. 0 if the driver does not say. */
unsigned driver_count_handles(const struct cuda_call *call, void *code, enum kernel_handle kind);

/* Returns the kernel's name, or NULL. Sets `occupancy`, to a negative value if it is unknown. */
const char *driver_describe_kernel(const struct cuda_call *call, const struct kernel_shape *shape,
                                   double *occupancy);

/* The shared runtime's current device, or CUDA_NOWHERE. */
int driver_runtime_device(const struct cuda_call *call);

/* Says that CUDA is in use, and starts to watch for the program's exit. */
void driver_attach(void);
/* The driver may be shut down by then, so nothing is asked of it. */
bool driver_is_exiting(void);
