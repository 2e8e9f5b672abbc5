/* The C++ functions of PyTorch that memspy stands in front of. Each tells the engine and goes on.
 */
#include "common/hook.h"
#include "engines/torch/watch/abi.h"
#include "engines/torch/watch/torch.h"
#include "loader/symbols.h"
#include "record/threads/callers.h"
#include "record/threads/guard.h"

/* What a hook goes on to. `known` keeps the answer. */
static void *find_real(void **known, const void *caller, const char *name) {
  static struct page_cache loaded; /* real functions that were found since the last dlclose */
  void *real = LOAD(*known);
  if (LIKELY(real && page_cache_get(&loaded, real))) return real;
  STORE(*known, real = symbols_for_caller(caller, name));
  if (real) GUARDED(guard) page_cache_put(&loaded, real, 1);
  return real;
}

HOOK void set_allocator(int8_t device, void *allocator,
                        uint8_t priority) __asm__(TORCH_SET_ALLOCATOR);

void set_allocator(int8_t device, void *allocator, uint8_t priority) {
  symbols_start();
  /* After a tail call the return address lies in the loader, but the allocator is the caller's. */
  const void *caller = symbols_object_at(allocator) ? allocator : CALLER;
  __typeof__(&set_allocator) real = symbols_for_caller(caller, TORCH_SET_ALLOCATOR);
  if (real) real(device, allocator, priority);
  torch_notice_library(symbols_object_at(caller));
}

/* The engine calls this once for each pass, on the thread that begins it, before any node runs. */
HOOK void prepare_pass(void *engine, void *root, void *task,
                       uint64_t lowest_level) __asm__(TORCH_PREPARE_PASS);

void prepare_pass(void *engine, void *root, void *task, uint64_t lowest_level) {
  static void *known;
  torch_begin_pass(task);
  __typeof__(&prepare_pass) real = find_real(&known, CALLER, TORCH_PREPARE_PASS);
  if (real) real(engine, root, task, lowest_level);
}

/* DistributedDataParallel makes its buckets at the start, and again in its second forward pass.
 * Python cannot reach them. */
HOOK void make_buckets(void *reducer, void *indexes) __asm__(TORCH_MAKE_BUCKETS);

void make_buckets(void *reducer, void *indexes) {
  static void *known;
  __typeof__(&make_buckets) real = find_real(&known, CALLER, TORCH_MAKE_BUCKETS);
  torch_making_gradients(true);
  if (real) real(reducer, indexes);
  torch_making_gradients(false);
}

HOOK void report_usage(void *block, int64_t change, size_t allocated, size_t reserved,
                       struct torch_device device) __asm__(TORCH_REPORT_USAGE);

void report_usage(void *block, int64_t change, size_t allocated, size_t reserved,
                  struct torch_device device) {
  static void *known;
  torch_see_tensor(block, change, allocated, reserved, device, CALLER);
  __typeof__(&report_usage) real = find_real(&known, CALLER, TORCH_REPORT_USAGE);
  if (real) real(block, change, allocated, reserved, device);
}

HOOK void report_failure(int64_t bytes, size_t allocated, size_t reserved,
                         struct torch_device device) __asm__(TORCH_REPORT_FAILURE);

void report_failure(int64_t bytes, size_t allocated, size_t reserved, struct torch_device device) {
  torch_see_failure(bytes, allocated, reserved, device, CALLER);
  __typeof__(&report_failure) real = symbols_for_caller(CALLER, TORCH_REPORT_FAILURE);
  if (real) real(bytes, allocated, reserved, device);
}
