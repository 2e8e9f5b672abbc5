/* Code is accepted unread, and a launch does nothing. */
#include "device/api.h"
#include "device/contexts.h"
#include "device/machine.h"
#include "device/unknown.h"

/* Callers size their grids by this, and some their scratch tensors. It is a usual figure. */
enum { BLOCKS_PER_PROCESSOR = 2, REGISTERS = 32, MAX_THREADS = 1024 };

/* A library calls this from its constructor, so its imports are caught before it uses them. */
API_OF(void *, __cudaRegisterFatBinary, (void)) {
  static void *binary;
  unknown_catch_imports();
  return &binary;
}
DOES_NOTHING(__cudaRegisterFatBinaryEnd)
DOES_NOTHING(__cudaUnregisterFatBinary)
DOES_NOTHING(__cudaRegisterFunction)
DOES_NOTHING(__cudaRegisterVar)
DOES_NOTHING(__cudaPushCallConfiguration)
DOES_NOTHING(__cudaPopCallConfiguration)
GIVES_HANDLE(__cudaGetKernel)

API(cudaLaunchKernel, (void)) {
  TELL(launch, );
  return contexts_enter() < 0 ? api_runtime_result(CUDA_NO_DEVICE) : CUDA_OK;
}
SAME_AS(cudaLaunchKernel, __cudaLaunchKernel)
SAME_AS(cudaLaunchKernel, cudaLaunchKernelExC)
SAME_AS(cudaLaunchKernel, cudaLaunchCooperativeKernel)
SAME_AS(cudaLaunchKernel, cudaGraphLaunch)
SAME_AS(cudaLaunchKernel, cuGraphLaunch)
SAME_AS(cudaLaunchKernel, cuLaunchKernel)
SAME_AS(cudaLaunchKernel, cuLaunchKernelEx)
SAME_AS(cudaLaunchKernel, cuLaunchCooperativeKernel)

GIVES_HANDLE(cuModuleLoad)
GIVES_HANDLE(cuModuleLoadData)
GIVES_HANDLE(cuModuleLoadDataEx)
GIVES_HANDLE(cuModuleGetFunction)
GIVES_HANDLE(cuLibraryLoadData)
GIVES_HANDLE(cuLibraryGetKernel)
GIVES_HANDLE(cuKernelGetFunction)
GIVES_HANDLE(cudaLibraryLoadData)
GIVES_HANDLE(cudaLibraryLoadFromFile)
GIVES_HANDLE(cudaLibraryGetKernel)
DOES_NOTHING(cuModuleUnload)
DOES_NOTHING(cuLibraryUnload)
DOES_NOTHING(cudaLibraryUnload)

DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuFuncSetCacheConfig)
DOES_NOTHING(cuKernelSetAttribute)
DOES_NOTHING(cudaFuncSetAttribute)
DOES_NOTHING(cudaFuncSetCacheConfig)
DOES_NOTHING(cudaKernelSetAttributeForDevice)
DOES_NOTHING(cuTensorMapEncodeTiled)
DOES_NOTHING(cuTensorMapEncodeIm2col)

GIVES_NUMBER(cuOccupancyMaxActiveBlocksPerMultiprocessor, BLOCKS_PER_PROCESSOR)
GIVES_NUMBER(cudaOccupancyMaxActiveBlocksPerMultiprocessor, BLOCKS_PER_PROCESSOR)
GIVES_NUMBER(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, BLOCKS_PER_PROCESSOR)
GIVES_NUMBER(cuOccupancyMaxActiveClusters, machine_get()->gpu->processors / 2)
GIVES_NUMBER(cudaOccupancyMaxActiveClusters, machine_get()->gpu->processors / 2)

static int capability(void) { return 10 * machine_get()->gpu->major + machine_get()->gpu->minor; }

API(cuFuncGetAttribute, (int *out, int attribute)) {
  const int values[] = {MAX_THREADS, 0, 0, 0, REGISTERS, capability(), capability()};
  *out = attribute >= 0 && attribute < (int)COUNT_OF(values) ? values[attribute] : 0;
  return CUDA_OK;
}
SAME_AS(cuFuncGetAttribute, cuKernelGetAttribute)

struct function_attributes {
  size_t shared_bytes, constant_bytes, local_bytes;
  int max_threads, registers, ptx_version, binary_version;
  int cache_mode, max_dynamic_shared_bytes;
  int rest[24];
};

API(cudaFuncGetAttributes, (struct function_attributes * out)) {
  *out = (struct function_attributes){.max_threads = MAX_THREADS,
                                      REGISTERS,
                                      capability(),
                                      capability(),
                                      .max_dynamic_shared_bytes = 48 * KIB};
  return CUDA_OK;
}
