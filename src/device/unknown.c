/* Unknown calls, and the lookups that may lead to them. */
#include "device/unknown.h"

#include <stdlib.h>
#include <string.h>

#include "device/api.h"
#include "device/books.h"
#include "loader/objects.h"

int unknown_call(const char *name) {
  TELL(unknown_call, name);
  return CUDA_NOT_SUPPORTED;
}

int unknown_variant(const char *name, int argument) {
  char text[96];
  (void)snprintf(text, sizeof text, "%s(%d)", name, argument);
  return unknown_call(text);
}

/* A function cannot tell by which name it was called, so each name gets one of these stubs. Their
 * numbers are written in octal. The last serves all names that come too late. */
enum { STUB_COUNT = 04000 };
static const char *names[STUB_COUNT] = {[STUB_COUNT - 1] = "a call whose name was not kept"};

/* The real CUPTI recurses without end on a driver that it cannot look into. The job's memory does
 * not depend on it, and a profiler that is told this goes on without the device's events. */
enum { CUPTI_NOT_INITIALIZED = 15 };

API(cuptiGetVersion, (void)) { return CUPTI_NOT_INITIALIZED; }

API(cuptiGetResultString, (int result, const char **out)) {
  *out = "the GPU that memspy emulates cannot be profiled";
  return CUDA_OK;
}
SAME_AS(cuptiGetResultString, cuptiGetErrorMessage)

/* Callers that check only the runtime's last error must see the failure too. */
__attribute__((noinline)) static int refuse(int stub) {
  const char *name = ACQUIRE(names[stub]);
  if (strncmp(name, "cupti", 5) == 0) return CUPTI_NOT_INITIALIZED;
  int result = unknown_call(name);
  return strncmp(name, "cuda", 4) == 0 ? api_runtime_result(result) : result;
}

/* clang-format off */
#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define EIGHT_2(X, n) EIGHT(X, n##0) EIGHT(X, n##1) EIGHT(X, n##2) EIGHT(X, n##3) \
                      EIGHT(X, n##4) EIGHT(X, n##5) EIGHT(X, n##6) EIGHT(X, n##7)
#define EIGHT_3(X, n) EIGHT_2(X, n##0) EIGHT_2(X, n##1) EIGHT_2(X, n##2) EIGHT_2(X, n##3) \
                      EIGHT_2(X, n##4) EIGHT_2(X, n##5) EIGHT_2(X, n##6) EIGHT_2(X, n##7)
#define EACH_STUB(X) EIGHT_3(X, 00) EIGHT_3(X, 01) EIGHT_3(X, 02) EIGHT_3(X, 03)
#define DEFINE(number) static int stub_##number(void) { return refuse(number); }
#define LIST(number) stub_##number,
EACH_STUB(DEFINE)
static int (*const stubs[STUB_COUNT])(void) = {EACH_STUB(LIST)};
/* clang-format on */

static void *stub_for(const char *name) {
  size_t at = 0;
  books_lock();
  while (at < STUB_COUNT - 1 && names[at] && strcmp(names[at], name) != 0) at++;
  if (!names[at]) PUBLISH(names[at], strdup(name));
  if (!names[at]) at = STUB_COUNT - 1;
  books_unlock();
  return (void *)stubs[at];
}

static void *ours(const char *name, size_t length, const char *suffix) {
  char symbol[128];
  (void)snprintf(symbol, sizeof symbol, "%.*s%s", (int)length, name, suffix);
  return symbols_in_object(symbols_object_at(names), symbol);
}

/* The variants for a default stream of each thread's own do the same here. */
void *unknown_or_ours(const char *name) {
  const char *suffix = strrchr(name, '_');
  bool is_per_thread = suffix && (strcmp(suffix, "_ptsz") == 0 || strcmp(suffix, "_ptds") == 0);
  void *found = ours(name, is_per_thread ? (size_t)(suffix - name) : strlen(name), "");
  return found ? found : stub_for(name);
}

/* A lookup names no variant. This library has only the newest of each function, except of the
 * lookup itself. */
API(cuGetProcAddress_v2, (const char *name, void **out, int version, uint64_t flags, int *status)) {
  enum { NOT_FOUND = 1, LOOKUP_WITH_STATUS = 12000 };
  bool is_old_lookup = strcmp(name, "cuGetProcAddress") == 0 && version < LOOKUP_WITH_STATUS;
  *out = is_old_lookup ? NULL : ours(name, strlen(name), "_v2");
  if (!*out && *name) *out = unknown_or_ours(name);
  if (status) *status = *out ? CUDA_OK : NOT_FOUND;
  return CUDA_OK;
}

API(cuGetProcAddress, (const char *name, void **out, int version, uint64_t flags)) {
  return cuGetProcAddress_v2(name, out, version, flags, NULL);
}

API(cudaGetDriverEntryPointByVersion,
    (const char *name, void **out, int version, uint64_t flags, int *status)) {
  return cuGetProcAddress_v2(name, out, version, flags, status);
}

API(cudaGetDriverEntryPoint, (const char *name, void **out, uint64_t flags, int *status)) {
  enum { FIRST_OF_CUDA_12 = 12000 };
  return cuGetProcAddress_v2(name, out, FIRST_OF_CUDA_12, flags, status);
}

/* NVIDIA's libraries start through this private call, and so does a runtime that was linked
 * statically. It is what catches them when nothing else has. The compilers and the profiler go on
 * without it, and the job's memory does not depend on them. */
API(cuGetExportTable, (void)) {
  const struct link_map *caller = symbols_object_at(__builtin_return_address(0));
  const char *name = caller ? symbols_object_name(caller) : "";
  static const char *const helpers[] = {"libnvrtc", "libnvJitLink", "libcupti"};
  for (size_t i = 0; i < COUNT_OF(helpers); i++)
    if (strncmp(name, helpers[i], strlen(helpers[i])) == 0) return CUDA_NOT_SUPPORTED;
  char text[128];
  (void)snprintf(text, sizeof text, "cuGetExportTable (%.60s has its own copy of CUDA's runtime)",
                 *name ? name : "the program");
  return unknown_call(text);
}

/* A library that is linked against the driver cannot be loaded while one of its imports is missing,
 * even if it never calls that. These are the ones that frameworks import, or memspy hooks. */
#define UNKNOWN(name) \
  API(name, (void)) { return unknown_call(#name); }
UNKNOWN(cuArray3DCreate_v2)
UNKNOWN(cuArrayCreate_v2)
UNKNOWN(cuArrayDestroy)
UNKNOWN(cuCtxCreate_v2)
UNKNOWN(cuCtxCreate_v3)
UNKNOWN(cuCtxCreate_v4)
UNKNOWN(cuCtxDestroy_v2)
UNKNOWN(cuCtxSetLimit)
UNKNOWN(cuExternalMemoryGetMappedBuffer)
UNKNOWN(cuGraphAddMemAllocNode)
UNKNOWN(cuGraphAddNode_v2)
UNKNOWN(cuIpcOpenMemHandle_v2)
UNKNOWN(cuLibraryEnumerateKernels)
UNKNOWN(cuLinkAddData_v2)
UNKNOWN(cuLinkComplete)
UNKNOWN(cuLinkCreate_v2)
UNKNOWN(cuMemAllocFromPoolAsync)
UNKNOWN(cuMemExportToShareableHandle)
UNKNOWN(cuMemImportFromShareableHandle)
UNKNOWN(cuMemPoolImportPointer)
UNKNOWN(cuMemRetainAllocationHandle)
UNKNOWN(cuMipmappedArrayCreate)
UNKNOWN(cuMipmappedArrayDestroy)
UNKNOWN(cuModuleEnumerateFunctions)
UNKNOWN(cuModuleGetGlobal_v2)
