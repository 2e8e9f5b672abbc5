#include "cuda/hooks.h"

#include "common/hook.h"
#include "cuda/targets.h"
#include "record/recorder.h"

THREAD_LOCAL struct cuda_local cuda_local;
void *cuda_replaced[CUDA_ID_COUNT];

bool cuda_is_watched(void) {
  bool ready = recorder_is_ready();
  if (UNLIKELY(!ready)) GUARDED(guard) ready = true;
  return ready && recorder_has(FEATURE_CUDA);
}

static inline bool enter_driver(struct cuda_call *call) {
  if (cuda_local.in_driver || !cuda_is_watched()) return false;
  if (cuda_local.runtime_caller) call->caller = cuda_local.runtime_caller;
  cuda_local.driver_caller = call->caller;
  return cuda_local.in_driver = true;
}

static inline int leave_driver(int result) {
  cuda_local.in_driver = false;
  return result;
}

static bool enter_runtime(const struct cuda_call *call) {
  if (cuda_local.runtime_caller || cuda_local.in_driver || !cuda_is_watched()) return false;
  cuda_local.runtime_caller = call->caller;
  cuda_local.driver_saw = false;
  return true;
}

static int leave_runtime(int result) {
  cuda_local.runtime_caller = NULL;
  return result;
}

static bool enter_cublas(const struct cuda_call *call) {
  (void)call;
  return cuda_is_watched();
}

static int leave_cublas(int result) { return result; }

#define IS_PER_THREAD(suffix) (sizeof #suffix > 1)
#define ARGUMENTS(...) (&call __VA_OPT__(, ) __VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter and argument lists */
#define ENTRY(symbol, suffix, layer, target, handled, arguments)             \
  {                                                                          \
    struct cuda_call call = {target, CALLER, IS_PER_THREAD(suffix)};         \
    if (UNLIKELY(!call.real)) return ABI_NOT_INITIALIZED;                    \
    if (!enter_##layer(&call)) return ((symbol##_type *)call.real)arguments; \
    return leave_##layer(handled);                                           \
  }
#define ENTRIES(symbol, suffix, layer, handled, parameters, arguments)                           \
  HOOK symbol##_type symbol;                                                                     \
  int symbol parameters ENTRY(symbol, suffix, layer, targets_find(ID_##symbol, CALLER), handled, \
                              arguments) static int handed_##symbol parameters                   \
  ENTRY(symbol, suffix, layer, LOAD(cuda_replaced[ID_##symbol]), handled, arguments)

#define DRIVER(symbol, name, since, suffix, handler, parameters, arguments) \
  ENTRIES(symbol, suffix, driver, cuda_on_##handler ARGUMENTS arguments, parameters, arguments)
#define RUNTIME(symbol, name, since, suffix, handler, parameters, arguments) \
  ENTRIES(symbol, suffix, runtime, cuda_on_##handler ARGUMENTS arguments, parameters, arguments)
#define CUBLAS(symbol, name, since, suffix, handler, parameters, arguments) \
  ENTRIES(symbol, suffix, cublas, cuda_on_##handler ARGUMENTS arguments, parameters, arguments)
#define RELAY(symbol, name, since, suffix, handler, parameters, arguments) \
  ENTRIES(symbol, suffix, runtime, REAL(&call, symbol) arguments, parameters, arguments)
/* NOLINTEND(bugprone-macro-parentheses) */

CUDA_DRIVER_HOOKS(DRIVER)
CUDA_RUNTIME_HOOKS(RUNTIME)
CUDA_RUNTIME_RELAYS(RELAY)
CUDA_CUBLAS_HOOKS(CUBLAS)

#define DESCRIBE(symbol, name, since, suffix, ...) \
  {#symbol, #name, since, IS_PER_THREAD(suffix), (void *)handed_##symbol},
const struct cuda_hook cuda_hooks[] = {CUDA_HOOKS(DESCRIBE)};
const size_t cuda_hook_count = COUNT_OF(cuda_hooks);
