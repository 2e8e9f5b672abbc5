/* A double of libcuda.so.1, written from the driver's documented behaviour. It hands out numbers,
 * not memory, and reuses addresses and handles at once. Where the documents leave room it is
 * strict: during a capture, any query outside the relaxed mode ruins the graph. Link it with
 * -Bsymbolic. */
#include "double.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define EACH(item, array)                        \
  for (__typeof__ (&(array)[0])(item) = (array); \
       (item) < (array) + sizeof(array) / sizeof *(array); (item)++)

enum { HOST = -1, MANAGED = -2, FOREIGN = -3, RELAXED = 2 };

static struct context {
  int device, references;
} contexts[8] = {{0, 0}, {1, 0}}; /* the first two are primary */

static struct block {
  size_t bytes;
  int place, references;
  const struct context *owner;
} blocks[1024];

static struct mapping {
  uint64_t address;
  size_t bytes;
  struct block *block;
} mappings[256];

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct double_controls controls;
static int captures, ruined;
static __thread struct context *current;
static __thread struct stream thread_stream;
static __thread int capture_mode;

static void unlock(const int *unused) { pthread_mutex_unlock(&mutex); }
#define LOCKED __attribute__((cleanup(unlock), unused)) const int held = pthread_mutex_lock(&mutex)

struct double_controls *double_controls(void) {
  return &controls;
}

static void query(void) {
  if (controls.forbid_queries) abort();
}

static int unsafe_query(void) {
  LOCKED;
  query();
  if (!captures || capture_mode == RELAXED) return 0;
  ruined = 1;
  return CAPTURE_UNSUPPORTED;
}

static int log_error(void) {
  LOCKED;
  controls.logged_errors++;
  return INVALID_HANDLE;
}

/* Like a real device's addresses, these are too high to be mistaken for a pair of counts. */
enum { FIRST_NAME = 0x4000 };

static uint64_t name_of(const struct block *block) {
  return (uint64_t)(block - blocks + FIRST_NAME) << 32;
}

static struct block *block_named(uint64_t name) {
  uint64_t index = (name >> 32) - FIRST_NAME;
  bool valid = index < sizeof blocks / sizeof *blocks && !(uint32_t)name;
  return valid && blocks[index].references ? &blocks[index] : NULL;
}

size_t double_used_bytes(int device) {
  LOCKED;
  size_t bytes = 0;
  EACH(block, blocks) if (block->references && block->place == device) bytes += block->bytes;
  return bytes;
}

static size_t free_bytes_of(int place) {
  bool active = place >= 0 && contexts[place].references;
  return DEVICE_BYTES - double_used_bytes(place) - (active ? CONTEXT_BYTES : 0);
}

static int allocate(void *out, size_t bytes, int place, const struct context *owner) {
  LOCKED;
  if (!out || !bytes) return INVALID_VALUE;
  if (bytes > free_bytes_of(place)) return OUT_OF_MEMORY;
  EACH(block, blocks) {
    if (block->references) continue;
    *block = (struct block){bytes, place, 1, owner};
    memcpy(out, &(uint64_t){name_of(block)}, sizeof(uint64_t));
    return 0;
  }
  return OUT_OF_MEMORY;
}

static int map_pinned(void **out, size_t bytes) {
  *out = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  return *out == MAP_FAILED ? OUT_OF_MEMORY : 0;
}

static int released(void) {
  void (*after)(void) = controls.after_free;
  if (!after) return 0;
  controls.after_free = NULL;
  after();
  return 0;
}

static int release(uint64_t name) {
  {
    LOCKED;
    if (controls.fault) return controls.fault;
    struct block *block = block_named(name);
    if (!block) return name ? INVALID_VALUE : 0;
    block->references--;
  }
  return released();
}

static int end_context(struct context *context) {
  LOCKED;
  context->references = 0;
  EACH(block, blocks) if (block->owner == context) block->references = 0;
  return 0;
}

static struct stream *stream_of(struct stream *stream) {
  if ((uintptr_t)stream == 2) return &thread_stream;
  return (uintptr_t)stream > 2 ? stream : NULL;
}

#define PER_THREAD(stream) ((stream) ? (stream) : &thread_stream)
#define IN_CONTEXT(call) (current ? (call) : INVALID_CONTEXT)

/* clang-format off */
int cuInit(unsigned flags) { return 0; }
int cuDriverGetVersion(int *version) { return *version = 13000, 0; }
int cuDeviceGetAttribute(int *out, int attribute, int device) { return *out = attribute == 10 ? 32 : attribute == 39 ? 2048 : 0, 0; }
int cuDevicePrimaryCtxRetain(void **out, int device) { LOCKED; return contexts[device].references++, *out = &contexts[device], 0; }
int cuDevicePrimaryCtxRelease(int device) { LOCKED; return --contexts[device].references > 0 ? 0 : end_context(&contexts[device]); }
int cuDevicePrimaryCtxRelease_v2(int device) { return cuDevicePrimaryCtxRelease(device); }
int cuDevicePrimaryCtxReset(int device) { return end_context(&contexts[device]); }
int cuDevicePrimaryCtxReset_v2(int device) { return end_context(&contexts[device]); }
int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) { LOCKED; return query(), *active = contexts[device].references > 0, 0; }
int cuCtxCreate_v3(void **out, void *affinities, int count, unsigned flags, int device) { return cuCtxCreate_v2(out, flags, device); }
int cuCtxCreate_v4(void **out, void *settings, unsigned flags, int device) { return cuCtxCreate_v2(out, flags, device); }
int cuCtxDestroy_v2(void *context) { return current = current == context ? NULL : current, end_context(context); }
int cuCtxSetCurrent(void *context) { return current = context, 0; }
int cuCtxGetCurrent(void **out) { return query(), *out = current, 0; }
int cuCtxGetDevice(int *out) { return query(), IN_CONTEXT((*out = current->device, 0)); }

int cuMemAlloc(unsigned *out, unsigned bytes) { return *out = 32, 0; }
int cuMemAlloc_v2(uint64_t *out, size_t bytes) { return IN_CONTEXT(allocate(out, bytes, current->device, current)); }
int cuMemAllocPitch_v2(uint64_t *out, size_t *pitch, size_t width, size_t height, unsigned element) { return cuMemAlloc_v2(out, (*pitch = (width + 511) / 512 * 512) * height); }
int cuMemAllocManaged(uint64_t *out, size_t bytes, unsigned flags) { return IN_CONTEXT(allocate(out, bytes, MANAGED, current)); }
int cuMemAllocHost_v2(void **out, size_t bytes) { return IN_CONTEXT(controls.maps_pinned ? map_pinned(out, bytes) : allocate(out, bytes, HOST, current)); }
int cuMemHostAlloc(void **out, size_t bytes, unsigned flags) { return cuMemAllocHost_v2(out, bytes); }
int cuMemFree_v2(uint64_t address) { return release(address); }
int cuMemFreeHost(void *address) { return release((uintptr_t)address); }
int cuMemAllocAsync_ptsz(uint64_t *out, size_t bytes, struct stream *stream) { return cuMemAllocAsync(out, bytes, PER_THREAD(stream)); }
int cuMemFreeAsync(uint64_t address, struct stream *stream) { return release(address); }
int cuMemFreeAsync_ptsz(uint64_t address, struct stream *stream) { return release(address); }
int double_private_alloc(uint64_t *out, size_t bytes) { return cuMemAlloc_v2(out, bytes); }
int double_private_free(uint64_t address) { return release(address); }
int double_private_reset(int device) { return cuDevicePrimaryCtxReset(device); }

int cuArrayCreate_v2(void **out, const struct array_2d *shape) { return cuMemAlloc_v2((uint64_t *)out, shape->width); }
int cuArray3DCreate_v2(void **out, const struct array_3d *shape) { return cuMemAlloc_v2((uint64_t *)out, shape->width); }
int cuMipmappedArrayCreate(void **out, const struct array_3d *shape, unsigned levels) { return cuArray3DCreate_v2(out, shape); }
int cuArrayDestroy(void *array) { return release((uintptr_t)array); }
int cuMipmappedArrayDestroy(void *array) { return release((uintptr_t)array); }

int cuMemCreate(uint64_t *out, size_t bytes, const struct properties *properties, uint64_t flags) { return allocate(out, bytes, properties->location == ON_DEVICE ? properties->id : HOST, NULL); }
int cuMemRelease(uint64_t handle) { return release(handle); }
int cuMemImportFromShareableHandle(uint64_t *out, void *shared, int type) { return allocate(out, 2 * MIB, FOREIGN, NULL); }
int cuMemHostRegister_v2(void *address, size_t bytes, unsigned flags) { return address ? 0 : INVALID_VALUE; }
int cuIpcOpenMemHandle_v2(uint64_t *out, struct ipc_handle handle, unsigned flags) { return flags == 1 ? allocate(out, handle.bytes, FOREIGN, NULL) : INVALID_VALUE; }
int cuMemPoolImportPointer(uint64_t *out, struct pool *pool, struct ipc_handle *shared) { return allocate(out, shared->bytes, FOREIGN, NULL); }
int cuExternalMemoryGetMappedBuffer(uint64_t *out, void *memory, const struct external_buffer *buffer) { return allocate(out, buffer->bytes, FOREIGN, NULL); }
int cuGraphAddMemAllocNode(void **out, void *graph, const void *after, size_t count, struct allocation_node *node) { return allocate(&node->address, node->bytes, FOREIGN, NULL); }
int cuGraphAddNode(void **out, void *graph, const void *after, size_t count, struct node *node) { return node->type == 10 ? cuGraphAddMemAllocNode(out, graph, after, count, &node->allocation) : 0; }
int cuGraphAddNode_v2(void **out, void *graph, const void *after, const void *edges, size_t count, struct node *node) { return cuGraphAddNode(out, graph, after, count, node); }
int cuGraphLaunch(void *graph, struct stream *stream) { return 0; }
int cuStreamBeginCapture_v2(struct stream *stream, int mode) { LOCKED; return captures++, stream_of(stream)->capturing = 1, 0; }
int cuStreamEndCapture(struct stream *stream, void **graph) { LOCKED; return captures--, stream_of(stream)->capturing = 0, ruined ? CAPTURE_INVALIDATED : 0; }
int cuStreamGetDevice(struct stream *stream, int *out) { return ruined |= stream->capturing, *out = stream->device, unsafe_query(); }

int cuLaunchKernel(LAUNCH_PARAMETERS, void **extra) { return IN_CONTEXT(!kernel ? INVALID_HANDLE : bx * by * bz > 1024 || !gx ? INVALID_VALUE : 0); }
int cuLaunchKernel_ptsz(LAUNCH_PARAMETERS, void **extra) { return cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared_bytes, stream, values, extra); }
int cuLaunchCooperativeKernel(LAUNCH_PARAMETERS) { return cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared_bytes, stream, values, NULL); }
int cuLaunchKernelEx(const struct launch *launch, struct kernel *kernel, void **values, void **extra) { return kernel && launch ? 0 : INVALID_HANDLE; }
int cuFuncGetName(const char **out, struct kernel *kernel) { return kernel->is_library_kernel ? log_error() : !kernel->name ? INVALID_HANDLE : (*out = kernel->name, unsafe_query()); }
int cuKernelGetName(const char **out, struct kernel *kernel) { return kernel->is_library_kernel ? (*out = kernel->name, unsafe_query()) : log_error(); }
int cuModuleGetFunction(void **out, struct code *module, const char *name) { return *out = module->kernel, 0; }
int cuModuleGetFunctionCount(unsigned *out, struct code *module) { return *out = 1, 0; }
int cuModuleEnumerateFunctions(void **out, unsigned room, struct code *module) { return *out = module->kernel, 0; }
int cuLibraryGetKernel(void **out, struct code *library, const char *name) { return *out = library->kernel, 0; }
int cuLibraryGetKernelCount(unsigned *out, struct code *library) { return *out = 1, 0; }
int cuLibraryEnumerateKernels(void **out, unsigned room, struct code *library) { return *out = library->kernel, 0; }
int cuKernelGetFunction(void **out, struct kernel *kernel) { return *out = kernel + 1, 0; }
int cuModuleUnload(void *module) { return 0; }
/* clang-format on */

int cuCtxCreate_v2(void **out, unsigned flags, int device) {
  LOCKED;
  struct context *context = contexts + 2;
  while (context->references) context++;
  *context = (struct context){device, 1};
  *out = current = context;
  return 0;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
  LOCKED;
  if (!current) return INVALID_CONTEXT;
  *free_bytes = free_bytes_of(current->device);
  *total_bytes = DEVICE_BYTES;
  return unsafe_query();
}

int cuMemAllocFromPoolAsync(uint64_t *out, size_t bytes, struct pool *pool, struct stream *stream) {
  stream = stream_of(stream);
  int place = pool->managed ? MANAGED : pool->on_host ? HOST : pool->device;
  return allocate(out, bytes, stream && stream->capturing ? FOREIGN : place, NULL);
}

int cuMemAllocAsync(uint64_t *out, size_t bytes, struct stream *stream) {
  bool created = (uintptr_t)stream > 2 && stream != &thread_stream;
  if (!created && !current) return INVALID_CONTEXT;
  struct pool pool = {.device = created ? stream->device : current->device};
  return cuMemAllocFromPoolAsync(out, bytes, &pool, stream);
}

int cuPointerGetAttributes(unsigned count, const int *attributes, void **out, uint64_t address) {
  LOCKED;
  const struct block *block = block_named(address);
  for (unsigned i = 0; block && i < count; i++) {
    if (attributes[i] == 2) *(int *)out[i] = block->place == HOST ? 1 : 2;
    if (attributes[i] == 8) *(bool *)out[i] = block->place == MANAGED;
    if (attributes[i] == 9) *(int *)out[i] = block->place < 0 ? 0 : block->place;
    if (attributes[i] == 12) *(size_t *)out[i] = block->bytes;
  }
  return unsafe_query();
}

int cuMemMap(uint64_t address, size_t bytes, size_t offset, uint64_t handle, uint64_t flags) {
  LOCKED;
  struct block *block = block_named(handle);
  if (!block || bytes > block->bytes) return INVALID_VALUE;
  EACH(mapping, mappings) {
    if (mapping->block) continue;
    *mapping = (struct mapping){address, bytes, block};
    block->references++;
    return 0;
  }
  return OUT_OF_MEMORY;
}

int cuMemUnmap(uint64_t address, size_t bytes) {
  if (controls.fault) return controls.fault;
  EACH(mapping, mappings) {
    LOCKED;
    if (!mapping->block || mapping->address - address >= bytes) continue;
    mapping->block->references--;
    mapping->block = NULL;
  }
  return released();
}

int cuMemRetainAllocationHandle(uint64_t *out, void *address) {
  LOCKED;
  EACH(mapping, mappings) {
    if (!mapping->block || (uintptr_t)address - mapping->address >= mapping->bytes) continue;
    mapping->block->references++;
    *out = name_of(mapping->block);
    return 0;
  }
  return INVALID_VALUE;
}

int cuStreamIsCapturing(struct stream *stream, int *status) {
  query();
  stream = stream_of(stream);
  *status = stream && stream->capturing;
  return stream ? 0 : unsafe_query();
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
  query();
  int before = capture_mode;
  capture_mode = *mode;
  *mode = before;
  return 0;
}

/* A processor has 2,048 threads, 32 blocks, 64K registers and 200 KiB of shared memory. */
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *out, struct kernel *kernel, int threads,
                                                size_t shared_bytes) {
  LOCKED;
  controls.occupancy_queries++;
  if (!kernel->registers) return NOT_SUPPORTED;
  threads = (threads + 31) / 32 * 32;
  int limits[] = {2048 / threads, 65536 / (threads * kernel->registers),
                  shared_bytes ? (int)(200 * 1024 / shared_bytes) : 32};
  *out = 32;
  EACH(limit, limits) if (*limit < *out) *out = *limit;
  return unsafe_query();
}

/* Where the latest caller keeps the answer for cuMemAlloc. */
static void **alloc_slot;

/* A real runtime stops here, since these tables are private. First we say whose function it got. */
int cuGetExportTable(const void **table, const void *id) {
  Dl_info holder, provider;
  if (alloc_slot && dladdr(alloc_slot, &holder) && dladdr(*alloc_slot, &provider))
    printf("%s got cuMemAlloc from %s\n", basename(holder.dli_fname), basename(provider.dli_fname));
  alloc_slot = NULL;
  return NOT_SUPPORTED;
}

/* A variant of the future, whose signature nobody knows yet. */
static int future_alloc_managed(void) { return 14000; }

int cuGetProcAddress_v2(const char *name, void **out, int version, uint64_t flags, int *status) {
#define DESCRIBE(symbol, name, version, flags, parameters) \
  {#name, version, flags, (void *)(symbol)},
  static const struct {
    const char *name;
    int version;
    uint64_t flags;
    void *function;
  } all[] = {
      DOUBLE_FUNCTIONS(DESCRIBE){"cuMemAllocManaged", 14000, 0, (void *)future_alloc_managed}};
  *out = NULL;
  EACH(each, all) {
    if (strcmp(each->name, name) == 0 && each->version <= version &&
        (!each->flags || (each->flags & flags)))
      *out = each->function;
  }
  if (strcmp(name, "cuMemAlloc") == 0) __atomic_store_n(&alloc_slot, out, __ATOMIC_RELAXED);
  if (status) *status = !*out;
  return 0;
}

int cuGetProcAddress(const char *name, void **out, int version, uint64_t flags) {
  cuGetProcAddress_v2(name, out, version, flags, NULL);
  return *out ? 0 : NOT_FOUND;
}
