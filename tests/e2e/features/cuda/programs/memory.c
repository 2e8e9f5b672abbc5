/* Each kind of CUDA memory, on the double. */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "ways.h"

static const uint64_t reserved = (uint64_t)1 << 46;

static size_t live(const char *space) {
  struct memspy_space_figures figures;
  return memspy_snapshot(space, &figures) == 0 ? figures.live_bytes : 0;
}

static uint64_t create(size_t bytes, int location, int id) {
  uint64_t handle;
  OK(cuMemCreate, &handle, bytes, &(struct properties){.location = location, .id = id}, 0);
  return handle;
}

SCENARIO(kinds) {
  uint64_t linear, pitched, managed, ordered[5];
  void *host[2], *arrays[4];
  size_t pitch;
  struct stream other = {.device = 1};
  use_device(0);
  linear = alloc("linear", 3 * MIB);
  {
    MEMSPY_SCOPE("pitched");
    OK(cuMemAllocPitch_v2, &pitched, &pitch, 1000, 100, 4);
  }
  OK(cuMemAllocManaged, &managed, 5 * MIB, 1);
  OK(cuMemAllocHost_v2, &host[0], 1000);
  OK(cuMemHostAlloc, &host[1], 2000, 0);
  {
    MEMSPY_SCOPE("ordered");
    OK(cuMemAllocAsync, &ordered[0], 100, NULL);
    OK(cuMemAllocAsync_ptsz, &ordered[1], 200, &other);
    OK(cuMemAllocFromPoolAsync, &ordered[2], 400, &(struct pool){.device = 1}, NULL);
    OK(cuMemAllocFromPoolAsync, &ordered[3], 800, &(struct pool){.on_host = 1}, NULL);
    OK(cuMemAllocFromPoolAsync, &ordered[4], 1600, &(struct pool){.managed = 1}, NULL);
  }
  {
    MEMSPY_SCOPE("arrays");
    OK(cuArrayCreate_v2, &arrays[0], &(struct array_2d){100, 0, FORMAT_FLOAT, 2});
    OK(cuArray3DCreate_v2, &arrays[1], &(struct array_3d){10, 20, 30, FORMAT_BYTE, 1, 0});
    OK(cuMipmappedArrayCreate, &arrays[2],
       &(struct array_3d){8, 4, 3, FORMAT_BYTE, 1, ARRAY_LAYERED}, 99);
    OK(cuArray3DCreate_v2, &arrays[3], &(struct array_3d){9, 9, 9, FORMAT_BYTE, 1, ARRAY_SPARSE});
  }
  {
    MEMSPY_SCOPE("vmm");
    OK(cuMemRelease, create(2 * MIB, ON_DEVICE, 1));
    OK(cuMemRelease, create(4 * MIB, ON_HOST, 0));
  }
  use_device(1);
  alloc("kept", 7 * MIB);
  OK(cuMemFree_v2, linear);
  OK(cuMemFree_v2, pitched);
  OK(cuMemFree_v2, managed);
  OK(cuMemFree_v2, 0);
  for (int i = 0; i < 2; i++) OK(cuMemFreeHost, host[i]);
  OK(cuMemFree_v2, ordered[0]);
  OK(cuMemFreeAsync_ptsz, ordered[1], NULL);
  for (int i = 2; i < 5; i++) OK(cuMemFreeAsync, ordered[i], NULL);
  OK(cuArrayDestroy, arrays[0]);
  OK(cuArrayDestroy, arrays[1]);
  OK(cuMipmappedArrayDestroy, arrays[2]);
  OK(cuArrayDestroy, arrays[3]);
}

/* Random VMM calls: after each, memspy must agree with the double. */
SCENARIO(vmm) {
  enum { SLOTS = 8 };
  uint64_t handles[SLOTS] = {0};
  unsigned seed = 1;
  int mapped[SLOTS] = {0};
  for (int step = 0; step < 1500; step++) {
    int slot = rand_r(&seed) % SLOTS, other = rand_r(&seed) % SLOTS, action = rand_r(&seed) % 7;
    uint64_t address = reserved + other * 8 * MIB;
    if (action == 0 && !handles[slot]) {
      handles[slot] = create(8 * MIB + step, ON_DEVICE, 0);
    } else if (action == 1 && handles[slot]) {
      OK(cuMemRelease, handles[slot]);
      handles[slot] = 0;
    } else if (action <= 3 && handles[slot] && !mapped[other]) {
      OK(cuMemMap, address, 8 * MIB, 0, handles[slot], 0);
      mapped[other] = 1;
    } else if (action == 4 && !handles[slot] && mapped[other]) {
      OK(cuMemRetainAllocationHandle, &handles[slot], (char *)address + step % 2 * MIB);
    } else if (action == 5) {
      int count = 1 + step % 3;
      OK(cuMemUnmap, address, count * 8 * MIB);
      for (int i = other; i < other + count && i < SLOTS; i++) mapped[i] = 0;
    }
    CHECK(live("cuda:0") == double_used_bytes(0));
  }
  size_t mapped_bytes = 0;
  for (int i = 0; i < SLOTS; i++) mapped_bytes += mapped[i] * 8 * MIB;
  printf("%zu\n", mapped_bytes);
}

SCENARIO(contexts) {
  void *context, *host;
  uint64_t ordered;
  use_device(1);
  alloc("other device", 1);
  use_device(0);
  use_device(0);
  alloc("primary", 10);
  create(100, ON_DEVICE, 0);
  OK(cuMemAllocAsync, &ordered, 1000, NULL);
  for (int version = 2; version <= 4; version++) {
    if (version == 2) OK(cuCtxCreate_v2, &context, 0, 0);
    if (version == 3) OK(cuCtxCreate_v3, &context, NULL, 0, 0, 0);
    if (version == 4) OK(cuCtxCreate_v4, &context, NULL, 0, 0);
    alloc("created", 10000);
    OK(cuMemAllocHost_v2, &host, 5);
    OK(cuArrayCreate_v2, &host, &(struct array_2d){7, 0, FORMAT_BYTE, 1});
    CHECK(live("cuda:0") == 11117 && live("cuda:pinned") == 5);
    if (version == 4) break;
    OK(cuCtxDestroy_v2, context);
    CHECK(live("cuda:0") == 1110 && live("cuda:pinned") == 0);
  }
  OK(cuDevicePrimaryCtxRelease_v2, 0);
  CHECK(live("cuda:0") == 11117);
  OK(cuDevicePrimaryCtxRelease, 0);
  CHECK(live("cuda:0") == 11107);
  for (int i = 0; i < 2; i++) {
    use_device(0);
    alloc("primary", 20);
    CHECK((i ? CU(cuDevicePrimaryCtxReset) : CU(cuDevicePrimaryCtxReset_v2))(0) == 0);
    CHECK(live("cuda:0") == 11107 && live("cuda:1") == 1);
  }
}

SCENARIO(apart) {
  uint64_t address;
  struct stream stream = {0};
  use_device(0);
  OK(cuMemHostRegister_v2, &stream, 4096, 0);
  OK(cuIpcOpenMemHandle_v2, &address, (struct ipc_handle){.bytes = 100}, 1);
  OK(cuMemPoolImportPointer, &address, NULL, &(struct ipc_handle){.bytes = 200});
  OK(cuExternalMemoryGetMappedBuffer, &address, NULL, &(struct external_buffer){8, 400});
  OK(cuMemFree_v2, address);
  OK(cuGraphAddMemAllocNode, NULL, NULL, NULL, 0, &(struct allocation_node){.bytes = 1});
  OK(cuGraphAddNode, NULL, NULL, NULL, 0, &(struct node){.type = 10, .allocation.bytes = 2});
  OK(cuGraphAddNode_v2, NULL, NULL, NULL, NULL, 0,
     &(struct node){.type = 10, .allocation.bytes = 4});
  OK(cuGraphAddNode_v2, NULL, NULL, NULL, NULL, 0, &(struct node){.allocation.bytes = 64});

  struct stream *per_thread = (struct stream *)2;
  OK(cuStreamBeginCapture_v2, &stream, 0);
  OK(cuStreamBeginCapture_v2, per_thread, 0);
  OK(cuMemAllocAsync, &address, 8, &stream);
  OK(cuMemFreeAsync, address, &stream);
  OK(cuMemAllocAsync_ptsz, &address, 16, NULL);
  OK(cuMemAllocAsync, &address, 1000, NULL);
  CHECK(CU(cuMemAllocAsync)(&address, 2 * DEVICE_BYTES, &stream) == OUT_OF_MEMORY);
  alloc("during the capture", 2000);
  OK(cuStreamEndCapture, per_thread, NULL);
  OK(cuStreamEndCapture, &stream, NULL);
  int mode = 0;
  OK(cuThreadExchangeStreamCaptureMode, &mode);
  CHECK(mode == 0);
}

SCENARIO(imported_handle) {
  uint64_t handle;
  OK(cuMemImportFromShareableHandle, &handle, NULL, 1);
  OK(cuMemMap, reserved, 2 * MIB, 0, handle, 0);
  OK(cuMemUnmap, reserved, 2 * MIB);
  OK(cuMemRelease, handle);
}

SCENARIO(out_of_memory) {
  uint64_t address = 5;
  CHECK(CU(cuMemAlloc_v2)(&address, 1) == INVALID_CONTEXT);
  use_device(0);
  OK(cuMemFree_v2, alloc("warm-up", 900 * MIB));
  uint64_t weights = alloc("weights", 500 * MIB);
  alloc("cache", 300 * MIB);
  MEMSPY_SCOPE("attention");
  CHECK(CU(cuMemAlloc_v2)(&address, 0) == INVALID_VALUE);
  CHECK(CU(cuMemAlloc_v2)(NULL, 1) == INVALID_VALUE);
  errno = EDOM;
  CHECK(cuMemAlloc_v2(&address, 200 * MIB) == OUT_OF_MEMORY && address == 5 && errno == EDOM);
  CHECK(CU(cuMemAllocAsync)(&address, SIZE_MAX, &(struct stream){.device = 1}) == OUT_OF_MEMORY);
  double_controls()->fault = ILLEGAL_ADDRESS;
  CHECK(CU(cuMemFree_v2)(weights) == ILLEGAL_ADDRESS && live("cuda:0") == 800 * MIB);
  double_controls()->fault = 0;
  OK(cuMemFree_v2, weights);
}

SCENARIO(pool_failure) {
  for (size_t i = 1; i <= 40; i++) {
    char tag[8];
    snprintf(tag, sizeof tag, "%zu", i * 7 % 41);
    MEMSPY_SCOPE(tag);
    memspy_pool_alloc("arena", (void *)i, i * 7 % 41);
  }
  memspy_pool_failure("arena", 99);
  memspy_pool_free("arena", (void *)1);
}

static void *take_address(void *unused) {
  use_device(0);
  alloc("second", 20);
  return unused;
}

static void *take_mapping(void *unused) {
  uint64_t handle = create(4000, ON_DEVICE, 0);
  OK(cuMemMap, reserved, 4000, 0, handle, 0);
  OK(cuMemRelease, handle);
  return unused;
}

static void *(*racer)(void *);

static void race(void) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, racer, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

/* Another thread gets the address before the free has returned. */
SCENARIO(reuse) {
  use_device(0);
  uint64_t first = alloc("first", 10);
  racer = take_address;
  double_controls()->after_free = race;
  OK(cuMemFree_v2, first);
  CHECK(live("cuda:0") == 20);
  take_mapping(NULL);
  racer = take_mapping;
  double_controls()->after_free = race;
  OK(cuMemUnmap, reserved, 4000);
  CHECK(live("cuda:0") == 4020);
}

static void *churn(void *number) {
  use_device((int)((uintptr_t)number % 2));
  for (int i = 0; i < 1000; i++) {
    uint64_t address = alloc("churn", 1000), none;
    if (i % 100 == 0) CHECK(CU(cuMemAlloc_v2)(&none, DEVICE_BYTES) == OUT_OF_MEMORY);
    if (i < 999) OK(cuMemFree_v2, address);
  }
  return NULL;
}

SCENARIO(threads) {
  pthread_t threads[6];
  for (uintptr_t i = 0; i < 6; i++) CHECK(pthread_create(&threads[i], NULL, churn, (void *)i) == 0);
  for (int i = 0; i < 6; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

SCENARIO(reset_and_fork) {
  use_device(0);
  uint64_t large = alloc("large", 900 * MIB);
  CHECK(CU(cuMemAlloc_v2)(&(uint64_t){0}, 900 * MIB) == OUT_OF_MEMORY);
  OK(cuMemFree_v2, large);
  alloc("kept", 10);
  memspy_reset();
  int status;
  if (fork() == 0) {
    CHECK(live("cuda:0") == 0);
    alloc("child", 5);
    _exit(live("cuda:0") != 5);
  }
  CHECK(wait(&status) > 0 && status == 0);
}

/* The driver takes the two flags together for the per-thread stream. */
SCENARIO(both_flags) {
  __typeof__(&cuMemAlloc_v2) linear;
  __typeof__(&cuMemAllocAsync) ordered;
  struct stream *per_thread = (struct stream *)2;
  uint64_t address;
  use_device(0);
  OK(cuGetProcAddress_v2, "cuMemAlloc", (void **)&linear, 12000, 3, NULL);
  OK(cuGetProcAddress, "cuMemAllocAsync", (void **)&ordered, 12000, 3);
  CHECK(linear(&address, 100) == 0 && ordered(&address, 20, NULL) == 0);
  OK(cuStreamBeginCapture_v2, per_thread, 0);
  CHECK(ordered(&address, 3, NULL) == 0);
  OK(cuStreamEndCapture, per_thread, NULL);
}

SCENARIO(mapped_pinned) {
  void *pinned;
  use_device(0);
  double_controls()->maps_pinned = 1;
  OK(cuMemAllocHost_v2, &pinned, 32 * MIB);
  OK(cuMemHostAlloc, &pinned, 16 * MIB, 0);
  CHECK(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

SCENARIO(unknown_variants) {
  use_device(0);
  int (*old)(unsigned *, unsigned), (*future)(void), (*same)(uint64_t *, size_t);
  unsigned small;
  void *none = &none;
  OK(cuGetProcAddress_v2, "cuMemAlloc", (void **)&old, 2000, 0, NULL);
  CHECK(old(&small, 1) == 0 && small == 32);
  CHECK(old == dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemAlloc"));
  OK(cuGetProcAddress_v2, "cuMemAllocManaged", (void **)&future, 14000, 0, NULL);
  CHECK(future() == 14000);
  OK(cuGetProcAddress_v2, "cuMemAlloc", (void **)&same, 14000, 2, NULL);
  CHECK(same(&(uint64_t){0}, 77) == 0);
  OK(cuGetProcAddress_v2, "cuMemCreate", &none, 9000, 0, NULL);
  CHECK(!none && CU(cuGetProcAddress)("cuNothing", &none, 12000, 0) == NOT_FOUND);
}
