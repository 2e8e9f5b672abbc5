#include "device/contexts.h"

#include "device/api.h"
#include "device/books.h"
#include "device/machine.h"
#include "device/ranges.h"
#include "device/unknown.h"

/* The context, with the code and the stacks of the kernels that run. Beside PyTorch's reserve,
 * processes held 0.14 GiB on a T4, and 0.49 on an RTX 4090 and an A100. Larger GPUs take more. */
static const struct allowance context_allowance = {128 * MIB, 896 * MIB};

enum { MAX_PUSHED = 32 };

static struct context { bool is_active; } contexts[DEVICE_MAX_COUNT];
static __thread struct context *current, *pushed[MAX_PUSHED];
static __thread int pushed_count;

static struct context *activate(int ordinal) {
  struct context *context = &contexts[ordinal];
  if (!LOAD(context->is_active) &&
      !__atomic_exchange_n(&context->is_active, true, __ATOMIC_RELAXED))
    books_allow(ordinal, ALLOWANCE_CONTEXT, context_allowance, 1);
  return context;
}

int contexts_current(void) { return current ? (int)(current - contexts) : -1; }

int contexts_enter(void) {
  unknown_catch_imports();
  int ordinal = GREATER(contexts_current(), 0);
  if (!machine_has(ordinal)) return -1;
  current = activate(ordinal);
  return ordinal;
}

API(cuInit, (void)) {
  unknown_catch_imports();
  return machine_get()->visible_count ? CUDA_OK : CUDA_NO_DEVICE;
}

API(cuDeviceGetCount, (int *out)) {
  *out = machine_get()->visible_count;
  return CUDA_OK;
}

API(cudaGetDeviceCount, (int *out)) {
  cuDeviceGetCount(out);
  return api_runtime_result(cuInit());
}

API(cuDeviceGet, (int *out, int ordinal)) {
  *out = ordinal;
  return machine_has(ordinal) ? CUDA_OK : CUDA_INVALID_DEVICE;
}

API(cudaGetDevice, (int *out)) {
  *out = GREATER(contexts_current(), 0);
  return api_runtime_result(cuInit());
}

API(cuDevicePrimaryCtxRetain, (struct context * *out, int ordinal)) {
  if (!machine_has(ordinal)) return CUDA_INVALID_DEVICE;
  *out = activate(ordinal);
  return CUDA_OK;
}

API(cudaSetDevice, (int ordinal)) {
  return api_runtime_result(cuDevicePrimaryCtxRetain(&current, ordinal));
}

API(cuDevicePrimaryCtxGetState, (int ordinal, unsigned *flags, int *is_active)) {
  if (!machine_has(ordinal)) return CUDA_INVALID_DEVICE;
  *flags = 0;
  *is_active = LOAD(contexts[ordinal].is_active);
  return CUDA_OK;
}

API(cuDevicePrimaryCtxReset_v2, (int ordinal)) {
  if (!machine_has(ordinal)) return CUDA_INVALID_DEVICE;
  const unsigned owned = 1 << RANGE_DEVICE | 1 << RANGE_MANAGED | 1 << RANGE_PINNED;
  struct range range;
  for (uint64_t start; (start = ranges_any(ordinal, owned));)
    if (ranges_remove(start, owned, &range) && range.kind == RANGE_DEVICE)
      books_give_back(ordinal, range.bytes);
  return CUDA_OK;
}

API(cudaDeviceReset, (void)) {
  return api_runtime_result(cuDevicePrimaryCtxReset_v2(contexts_enter()));
}

API(cuCtxGetCurrent, (struct context * *out)) {
  *out = current;
  return CUDA_OK;
}

API(cuCtxSetCurrent, (struct context * context)) {
  current = context;
  return CUDA_OK;
}

API(cuCtxPushCurrent_v2, (struct context * context)) {
  if (pushed_count == MAX_PUSHED) return unknown_call("cuCtxPushCurrent, over 32 deep");
  pushed[pushed_count++] = current;
  current = context;
  return CUDA_OK;
}

API(cuCtxPopCurrent_v2, (struct context * *out)) {
  if (!current) return CUDA_NO_CONTEXT;
  if (out) *out = current;
  current = pushed_count ? pushed[--pushed_count] : NULL;
  return CUDA_OK;
}

API(cuCtxGetDevice, (int *out)) {
  *out = contexts_current();
  return current ? CUDA_OK : CUDA_NO_CONTEXT;
}

API(cuCtxGetLimit, (size_t * out, int which)) {
  enum { STACK = 0, PRINTF_BUFFER = 1 };
  *out = which == STACK ? KIB : which == PRINTF_BUFFER ? MIB : 8 * MIB;
  return CUDA_OK;
}

/* Once made, a context lasts as long as the process. */
DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuDevicePrimaryCtxSetFlags_v2)
DOES_NOTHING(cudaSetDeviceFlags)
DOES_NOTHING(cuCtxSynchronize)
DOES_NOTHING(cudaDeviceSynchronize)
DOES_NOTHING(cudaDeviceEnablePeerAccess)
GIVES_NUMBER(cudaDeviceCanAccessPeer, 1)
GIVES_NUMBER(cuDeviceCanAccessPeer, 1)
