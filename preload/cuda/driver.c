#include "cuda/driver.h"

#include <errno.h>
#include <stdlib.h>

#include "base/sys.h"
#include "cuda/targets.h"
#include "guest/budget.h"
#include "nvtx/nvtx.h"
#include "process/exit_report.h"
#include "record/ledger/notes.h"

/* Whether the driver has this function and it succeeded. */
#define ASK(call, symbol, ...)                                                          \
  ({                                                                                    \
    int saved_errno = errno;                                                            \
    symbol##_type *function = (symbol##_type *)targets_find(ID_##symbol, (call)->real); \
    bool answered = function && function(__VA_ARGS__) == 0;                             \
    errno = saved_errno;                                                                \
    answered;                                                                           \
  })

const void *driver_context_handle(const struct cuda_call *call) {
  void *handle;
  return ASK(call, cuCtxGetCurrent, &handle) ? handle : NULL;
}

struct cuda_context driver_context(const struct cuda_call *call) {
  struct cuda_context context = {driver_context_handle(call)};
  if (!context.handle || !ASK(call, cuCtxGetDevice, &context.device)) context.device = CUDA_NOWHERE;
  return context;
}

bool driver_primary_has_ended(const struct cuda_call *call, int device) {
  unsigned flags;
  int active;
  return ASK(call, cuDevicePrimaryCtxGetState, device, &flags, &active) && !active;
}

bool driver_is_capturing(const struct cuda_call *call, void *stream) {
  if (!stream && call->per_thread) stream = (void *)ABI_STREAM_PER_THREAD;
  /* The legacy stream cannot be captured, and it is an error to ask about it during a capture. */
  int status;
  return (uintptr_t)stream > ABI_STREAM_LEGACY && ASK(call, cuStreamIsCapturing, stream, &status) &&
         status != 0;
}

/* While any thread is capturing, some calls would ruin its graph unless this thread is in the
 * relaxed mode. Runs the statement that follows in that mode, or not at all. */
#define RELAXED(call)                                                           \
  for (int mode = ABI_CAPTURE_RELAXED, open = exchange_mode(call, &mode); open; \
       exchange_mode(call, &mode), open = false)

static bool exchange_mode(const struct cuda_call *call, int *mode) {
  return ASK(call, cuThreadExchangeStreamCaptureMode, mode);
}

int driver_place_of_stream(const struct cuda_call *call, void *stream) {
  int device = CUDA_NOWHERE;
  if ((uintptr_t)stream > ABI_STREAM_PER_THREAD && !driver_is_capturing(call, stream))
    RELAXED(call) if (!ASK(call, cuStreamGetDevice, stream, &device)) device = CUDA_NOWHERE;
  return device >= 0 ? device : driver_context(call).device;
}

int driver_place_of_address(const struct cuda_call *call, uint64_t address) {
  int attributes[] = {ABI_POINTER_MEMORY_TYPE, ABI_POINTER_IS_MANAGED, ABI_POINTER_DEVICE};
  int type = 0, managed = 0, device = CUDA_NOWHERE;
  void *answers[] = {&type, &managed, &device};
  RELAXED(call)
  ASK(call, cuPointerGetAttributes, COUNT_OF(attributes), attributes, answers, address);
  if (managed) return CUDA_MANAGED;
  if (type == ABI_MEMORY_HOST) return CUDA_PINNED;
  return type && device >= 0 ? device : driver_context(call).device;
}

size_t driver_range_bytes(const struct cuda_call *call, uint64_t address) {
  int attribute = ABI_POINTER_RANGE_BYTES;
  size_t bytes = 0;
  void *answer = &bytes;
  RELAXED(call) ASK(call, cuPointerGetAttributes, 1, &attribute, &answer, address);
  return bytes;
}

void driver_read_device(const struct cuda_call *call, int device, bool at_failure) {
  if (device < 0 || driver_is_exiting()) return;
  bool is_allowed = at_failure;
  if (!is_allowed) GUARDED(guard) is_allowed = budget_allows(CHORE_DEVICES, URGENCY_USEFUL);
  if (!is_allowed || driver_context(call).device != device) return;
  int64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC); /* not CPU time, since the driver may wait */
  uint64_t changes = cuda_changes();
  size_t free_bytes = 0, total_bytes = 0;
  bool has_reading = false;
  RELAXED(call) has_reading = ASK(call, cuMemGetInfo_v2, &free_bytes, &total_bytes);
  if (has_reading)
    GUARDED(guard) cuda_add_reading(device, free_bytes, total_bytes, changes, at_failure);
  GUARDED(guard) budget_charge(CHORE_DEVICES, sys_clock_ns(CLOCK_MONOTONIC) - start_ns);
}

void driver_read_current_device(const struct cuda_call *call) {
  driver_attach();
  if (!driver_is_exiting()) driver_read_device(call, driver_context(call).device, false);
}

unsigned driver_count_handles(const struct cuda_call *call, void *code, enum kernel_handle kind) {
  unsigned count;
  bool known = kind == HANDLE_KERNEL ? ASK(call, cuLibraryGetKernelCount, &count, code)
                                     : ASK(call, cuModuleGetFunctionCount, &count, code);
  return known ? count : 0;
}

static const char *name_as(const struct cuda_call *call, void *handle, enum kernel_handle kind) {
  const char *name;
  bool known = kind == HANDLE_KERNEL ? ASK(call, cuKernelGetName, &name, handle)
                                     : ASK(call, cuFuncGetName, &name, handle);
  return known ? name : NULL;
}

/* A handle may be a CUfunction or a CUkernel. If no hook saw which, the kind of the last such
 * handle is tried first. */
static const char *name_of(const struct cuda_call *call, void *handle) {
  static enum kernel_handle guess = HANDLE_KERNEL;
  enum kernel_handle kind = HANDLE_UNKNOWN;
  GUARDED(guard) kind = kernels_handle_kind(handle);
  if (kind == HANDLE_UNKNOWN) kind = LOAD(guess);
  const char *name = name_as(call, handle, kind);
  if (name) return name;
  kind = kind == HANDLE_KERNEL ? HANDLE_FUNCTION : HANDLE_KERNEL;
  if ((name = name_as(call, handle, kind))) STORE(guess, kind);
  return name;
}

static double occupancy_of(const struct cuda_call *call, const struct kernel_shape *shape) {
  int device, warp, most_threads, blocks;
  if (!ASK(call, cuCtxGetDevice, &device) ||
      !ASK(call, cuDeviceGetAttribute, &warp, ABI_DEVICE_WARP_THREADS, device) ||
      !ASK(call, cuDeviceGetAttribute, &most_threads, ABI_DEVICE_THREADS_PER_PROCESSOR, device) ||
      !ASK(call, cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, (void *)shape->function,
           (int)shape->threads, shape->shared_bytes) ||
      warp <= 0 || most_threads <= 0 || blocks <= 0)
    return -1;
  int resident_threads = blocks * ROUND_UP((int)shape->threads, warp);
  return (double)resident_threads / most_threads;
}

const char *driver_describe_kernel(const struct cuda_call *call, const struct kernel_shape *shape,
                                   double *occupancy) {
  const char *name = NULL;
  *occupancy = -1;
  RELAXED(call) {
    name = name_of(call, (void *)shape->function);
    *occupancy = occupancy_of(call, shape);
  }
  return name;
}

int driver_runtime_device(const struct cuda_call *call) {
  int device;
  return ASK(call, cudaGetDevice, &device) ? device : CUDA_NOWHERE;
}

static bool exiting;

static void note_exit(void) { STORE(exiting, true); }

bool driver_is_exiting(void) { return LOAD(exiting) || exit_report_has_begun(); }

void driver_attach(void) {
  static bool attached;
  if (LIKELY(LOAD(attached)) || __atomic_exchange_n(&attached, true, __ATOMIC_RELAXED)) return;
  GUARDED(guard) {
    notes_attached("CUDA");
    nvtx_warn_if_claimed();
  }
  /* For an exit from another thread. It runs before the runtime's handler, which is older. */
  int saved_errno = errno;
  bool before = guard_begin_own_calls();
  atexit(note_exit);
  guard_end_own_calls(before);
  errno = saved_errno;
}
