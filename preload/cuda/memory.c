/* Linear, pinned, managed, stream-ordered and VMM memory, and the contexts that own some of it. */
#include "cuda/memory.h"

#include <string.h>

#include "loader/environment.h"
#include "loader/symbols.h"
#include "record/ledger/notes.h"
#include "record/threads/callers.h"

static const struct cuda_context no_context = {.device = CUDA_NOWHERE};

/* Frameworks that take device memory in large blocks and tell nobody what they put inside. */
static const struct hidden_pool {
  const char *files[5];  /* a part of the path of the library that allocates */
  const char *variable;  /* may be NULL */
  const char *values[2]; /* of `variable`, with which each buffer comes from the driver */
  const char *owner, *remedy;
} hidden_pools[] = {
    {{"xla_cuda_plugin", "pjrt_c_api_gpu_plugin", "xla_extension", "libjax_common"},
     "XLA_PYTHON_CLIENT_ALLOCATOR",
     {"platform", "cuda_async"},
     "XLA's pool, which by default takes 75% of the device at once,",
     "Set XLA_PYTHON_CLIENT_ALLOCATOR=platform to count each array, at some cost in speed."},
    {{"libtensorflow"},
     "TF_GPU_ALLOCATOR",
     {"cuda_malloc", "cuda_malloc_async"},
     "TensorFlow's pool, which by default takes nearly the whole device at once,",
     "Set TF_GPU_ALLOCATOR=cuda_malloc_async to count each tensor."},
    {{"cupy_backends/"},
     .owner = "CuPy's pool, which is on by default,",
     "Call cupy.cuda.set_allocator(None) to count each array, at some cost in speed."},
    {{"libonnxruntime_providers_cuda"},
     .owner = "ONNX Runtime's arena",
     "The provider option arena_extend_strategy=kSameAsRequested keeps it close to its contents."},
};

static bool is_opened_up(const struct hidden_pool *pool) {
  const char *value = pool->variable ? options_find(environment_now(), pool->variable) : NULL;
  return value &&
         (strcasecmp(value, pool->values[0]) == 0 || strcasecmp(value, pool->values[1]) == 0);
}

static void warn_if_pooled(const void *caller) {
  static struct page_cache judged;
  if (page_cache_get(&judged, caller)) return;
  page_cache_put(&judged, caller, 1);
  const struct link_map *library = symbols_object_at(caller);
  if (!library) return;
  for (const struct hidden_pool *pool = hidden_pools; pool < hidden_pools + COUNT_OF(hidden_pools);
       pool++)
    for (const char *const *file = pool->files; *file; file++)
      if (strstr(library->l_name, *file) && !is_opened_up(pool))
        notes_warn("hidden_pool",
                   "%s hides its contents: the device memory of %.100s is what the pool reserved, "
                   "not what is in use. %s",
                   pool->owner, symbols_object_name(library), pool->remedy);
}

void memory_count(const struct cuda_call *call, int result, struct cuda_request request,
                  enum cuda_name kind, uint64_t name) {
  cuda_local.driver_saw = true;
  if (!memory_counts(result) || request.bytes == 0) return;
  driver_attach();
  request.caller = call->caller;
  bool is_stream_ordered = kind == CUDA_ADDRESS && !request.owner.handle, is_news = true;
  GUARDED(guard) {
    if (result == 0) {
      is_news = cuda_allocate(guard.thread, &request, kind, name);
      if (request.place >= 0 && !is_stream_ordered) warn_if_pooled(call->caller);
    } else {
      cuda_fail(guard.thread, &request);
    }
  }
  if (is_news) driver_read_device(call, request.place, result != 0);
}

/* For memory that ends with the current context. CUDA_NOWHERE stands for that context's device. */
static int count_owned(const struct cuda_call *call, int result, int place, size_t bytes,
                       uint64_t address) {
  struct cuda_context context = memory_counts(result) ? driver_context(call) : no_context;
  if (place == CUDA_NOWHERE) place = context.device;
  memory_count(call, result, (struct cuda_request){place, bytes, .owner = context}, CUDA_ADDRESS,
               address);
  return result;
}

/* An output is only there to be read after a success. */
#define OUTPUT(result, out) ((result) == 0 && (out) ? (uint64_t) * (out) : 0)

int cuda_on_alloc(const struct cuda_call *call, uint64_t *out, size_t bytes) {
  int result = REAL(call, cuMemAlloc_v2)(out, bytes);
  return count_owned(call, result, CUDA_NOWHERE, bytes, OUTPUT(result, out));
}

int cuda_on_alloc_pitched(const struct cuda_call *call, uint64_t *out, size_t *pitch, size_t width,
                          size_t height, unsigned element) {
  int result = REAL(call, cuMemAllocPitch_v2)(out, pitch, width, height, element);
  size_t bytes = saturated_product(result == 0 && pitch ? *pitch : width, height);
  return count_owned(call, result, CUDA_NOWHERE, bytes, OUTPUT(result, out));
}

int cuda_on_alloc_managed(const struct cuda_call *call, uint64_t *out, size_t bytes,
                          unsigned flags) {
  int result = REAL(call, cuMemAllocManaged)(out, bytes, flags);
  return count_owned(call, result, CUDA_MANAGED, bytes, OUTPUT(result, out));
}

/* The driver gets pinned memory from mmap, where it would be counted again. */
int cuda_on_alloc_host(const struct cuda_call *call, void **out, size_t bytes) {
  local.pins_memory = true;
  int result = REAL(call, cuMemAllocHost_v2)(out, bytes);
  local.pins_memory = false;
  return count_owned(call, result, CUDA_PINNED, bytes, OUTPUT(result, out));
}

int cuda_on_alloc_host_with_flags(const struct cuda_call *call, void **out, size_t bytes,
                                  unsigned flags) {
  local.pins_memory = true;
  int result = REAL(call, cuMemHostAlloc)(out, bytes, flags);
  local.pins_memory = false;
  return count_owned(call, result, CUDA_PINNED, bytes, OUTPUT(result, out));
}

static void release_address(uint64_t ticket, uint64_t address) {
  if (address) cuda_release(ticket, CUDA_ADDRESS, address);
}

int cuda_on_free(const struct cuda_call *call, uint64_t address) {
  return MEMORY_RELEASE(REAL(call, cuMemFree_v2)(address), release_address(ticket, address));
}

int cuda_on_free_host(const struct cuda_call *call, void *address) {
  return MEMORY_RELEASE(REAL(call, cuMemFreeHost)(address),
                        release_address(ticket, (uintptr_t)address));
}

/* A pool can lie on another device than the current one, or on the host, so the address decides. */
static int count_ordered(const struct cuda_call *call, int result, size_t bytes, void *stream,
                         uint64_t address) {
  if (!memory_counts(result) || bytes == 0) return result;
  if (result == 0 && driver_is_capturing(call, stream)) {
    GUARDED(guard) cuda_see_apart(APART_GRAPH, bytes);
    return result;
  }
  int place =
      result == 0 ? driver_place_of_address(call, address) : driver_place_of_stream(call, stream);
  memory_count(call, result, (struct cuda_request){place, bytes, .owner = no_context}, CUDA_ADDRESS,
               address);
  return result;
}

int cuda_on_alloc_async(const struct cuda_call *call, uint64_t *out, size_t bytes, void *stream) {
  int result = REAL(call, cuMemAllocAsync)(out, bytes, stream);
  return count_ordered(call, result, bytes, stream, OUTPUT(result, out));
}

int cuda_on_alloc_from_pool(const struct cuda_call *call, uint64_t *out, size_t bytes, void *pool,
                            void *stream) {
  int result = REAL(call, cuMemAllocFromPoolAsync)(out, bytes, pool, stream);
  return count_ordered(call, result, bytes, stream, OUTPUT(result, out));
}

/* While a stream is captured into a graph, this call can free only the graph's own memory. That has
 * no claim, so the case needs no check. */
int cuda_on_free_async(const struct cuda_call *call, uint64_t address, void *stream) {
  return MEMORY_RELEASE(REAL(call, cuMemFreeAsync)(address, stream),
                        release_address(ticket, address));
}

int cuda_on_create(const struct cuda_call *call, uint64_t *out, size_t bytes,
                   const struct abi_vmm_properties *properties, uint64_t flags) {
  int result = REAL(call, cuMemCreate)(out, bytes, properties, flags);
  if (!memory_counts(result) || !properties) return result;
  int place =
      properties->location_type == ABI_LOCATION_DEVICE ? properties->location_id : CUDA_PINNED;
  memory_count(call, result, (struct cuda_request){place, bytes, .owner = no_context}, CUDA_HANDLE,
               OUTPUT(result, out));
  return result;
}

int cuda_on_release(const struct cuda_call *call, uint64_t handle) {
  return MEMORY_RELEASE(REAL(call, cuMemRelease)(handle),
                        cuda_release(ticket, CUDA_HANDLE, handle));
}

int cuda_on_map(const struct cuda_call *call, uint64_t address, size_t bytes, size_t offset,
                uint64_t handle, uint64_t flags) {
  int result = REAL(call, cuMemMap)(address, bytes, offset, handle, flags);
  int place = CUDA_NOWHERE;
  if (result == 0) GUARDED(guard) place = cuda_map(address, bytes, handle);
  driver_read_device(call, place, false);
  return result;
}

int cuda_on_unmap(const struct cuda_call *call, uint64_t address, size_t bytes) {
  return MEMORY_RELEASE(REAL(call, cuMemUnmap)(address, bytes),
                        cuda_unmap(ticket, address, bytes, call->caller));
}

int cuda_on_retain(const struct cuda_call *call, uint64_t *out, void *address) {
  int result = REAL(call, cuMemRetainAllocationHandle)(out, address);
  if (result == 0) GUARDED(guard) cuda_retain(*out, (uintptr_t)address);
  return result;
}

static int add_context(int result, void *const *out) {
  if (result == 0) GUARDED(guard) cuda_add_context(*out);
  return result;
}

int cuda_on_context_v2(const struct cuda_call *call, void **out, unsigned flags, int device) {
  return add_context(REAL(call, cuCtxCreate_v2)(out, flags, device), out);
}

int cuda_on_context_v3(const struct cuda_call *call, void **out, void *affinities, int count,
                       unsigned flags, int device) {
  return add_context(REAL(call, cuCtxCreate_v3)(out, affinities, count, flags, device), out);
}

int cuda_on_context_v4(const struct cuda_call *call, void **out, void *settings, unsigned flags,
                       int device) {
  return add_context(REAL(call, cuCtxCreate_v4)(out, settings, flags, device), out);
}

int cuda_on_context_destroy(const struct cuda_call *call, void *context) {
  return MEMORY_RELEASE(REAL(call, cuCtxDestroy_v2)(context),
                        (kernels_forget_shapes(), cuda_end_context(ticket, context)));
}

static void end_primary(uint64_t ticket, int device) {
  kernels_forget_shapes();
  cuda_end_primary_context(ticket, device);
}

int cuda_on_primary_reset(const struct cuda_call *call, int device) {
  return MEMORY_RELEASE(REAL(call, cuDevicePrimaryCtxReset_v2)(device),
                        end_primary(ticket, device));
}

/* The runtime lets go of its context at exit. What the program never freed stays live then, as it
 * does on the heap. */
int cuda_on_primary_release(const struct cuda_call *call, int device) {
  uint64_t ticket = cuda_begin_release();
  int result = REAL(call, cuDevicePrimaryCtxRelease_v2)(device);
  if (result == 0 && !driver_is_exiting() && driver_primary_has_ended(call, device))
    GUARDED(guard) end_primary(ticket, device);
  cuda_end_release();
  return result;
}
