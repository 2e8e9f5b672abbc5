/* Kernel launches. One of a known shape costs a lookup and at most two cheap driver queries. */
#include "cuda/driver.h"
#include "guest/budget.h"
#include "record/ledger/notes.h"
#include "record/recorder.h"

enum { LAUNCHES_PER_LOOK = 256 };

/* Code, local memory and graphs take device memory without an allocation. So the device is read
 * after the first launch of a kernel or a graph, and now and then while launches go on. */
static void read_now_and_then(const struct cuda_call *call) {
  if (budget_allows(CHORE_DEVICES, URGENCY_ROUTINE)) driver_read_current_device(call);
}

static bool is_new_graph(const void *graph) {
  static const void *recent[509];
  const void **slot = &recent[(uintptr_t)graph % COUNT_OF(recent)];
  if (LOAD(*slot) == graph) return false;
  STORE(*slot, graph);
  return true;
}

__attribute__((noinline)) static void add_shape(const struct cuda_call *call,
                                                const struct kernel_launch *launch) {
  driver_attach();
  double occupancy;
  const char *name = driver_describe_kernel(call, &launch->shape, &occupancy);
  GUARDED(guard) {
    if (!name)
      notes_warn("kernels_unnamed",
                 "The driver gave no name for some kernels. Names need CUDA 12.3.");
    kernels_add_shape(launch, name ? name : "(unnamed)", occupancy);
  }
  if (!launch->captured) driver_read_current_device(call);
}

static void count(const struct cuda_call *call, const void *function,
                  const struct abi_launch *sizes) {
  static THREAD_LOCAL unsigned launches;
  if (UNLIKELY(++launches % LAUNCHES_PER_LOOK == 0)) read_now_and_then(call);
  if (!recorder_has(FEATURE_KERNELS)) return;
  struct kernel_launch launch = {
      .shape = {driver_context_handle(call), function,
                sizes->block_x * sizes->block_y * sizes->block_z, sizes->shared_bytes},
      .blocks = (double)sizes->grid_x * sizes->grid_y * sizes->grid_z,
      .captured = driver_is_capturing(call, sizes->stream)};
  bool done = true;
  GUARDED(guard) done = kernels_count(&launch);
  if (UNLIKELY(!done)) add_shape(call, &launch);
}

int cuda_on_launch(const struct cuda_call *call, void *function, unsigned grid_x, unsigned grid_y,
                   unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                   unsigned shared_bytes, void *stream, void **values, void **extra) {
  int result = REAL(call, cuLaunchKernel)(function, grid_x, grid_y, grid_z, block_x, block_y,
                                          block_z, shared_bytes, stream, values, extra);
  struct abi_launch sizes = {grid_x,  grid_y,  grid_z,       block_x,
                             block_y, block_z, shared_bytes, stream};
  if (result == 0) count(call, function, &sizes);
  return result;
}

int cuda_on_launch_cooperative(const struct cuda_call *call, void *function, unsigned grid_x,
                               unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared_bytes, void *stream,
                               void **values) {
  int result = REAL(call, cuLaunchCooperativeKernel)(
      function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, values);
  struct abi_launch sizes = {grid_x,  grid_y,  grid_z,       block_x,
                             block_y, block_z, shared_bytes, stream};
  if (result == 0) count(call, function, &sizes);
  return result;
}

int cuda_on_launch_configured(const struct cuda_call *call, const struct abi_launch *launch,
                              void *function, void **values, void **extra) {
  int result = REAL(call, cuLaunchKernelEx)(launch, function, values, extra);
  if (result == 0) count(call, function, launch);
  return result;
}

int cuda_on_launch_graph(const struct cuda_call *call, void *graph, void *stream) {
  int result = REAL(call, cuGraphLaunch)(graph, stream);
  if (result != 0) return result;
  if (recorder_has(FEATURE_KERNELS)) GUARDED(guard) cuda_see_graph_launch();
  if (is_new_graph(graph)) {
    driver_read_current_device(call);
  } else {
    read_now_and_then(call);
  }
  return result;
}

/* Shapes are forgotten twice. Before the call returns, another thread may get a reused handle, or
 * may still record a shape for an old one. */
int cuda_on_unload(const struct cuda_call *call, void *code) {
  kernels_forget_shapes();
  int result = REAL(call, cuModuleUnload)(code);
  kernels_forget_shapes();
  return result;
}
