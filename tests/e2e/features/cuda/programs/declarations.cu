// Holds preload/cuda/abi.h and functions.h against the toolkit's headers. Compiling it is the test.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime_api.h>
#include <nvtx3/nvToolsExt.h>

#include <type_traits>

#include "../../../../../preload/cuda/functions.h"
#include "../../../../../preload/nvtx/abi.h"

// The toolkit shows these only to itself.
using PFN_cuIpcOpenMemHandle_v4010 = PFN_cuIpcOpenMemHandle_v11000;
using PFN_cuDevicePrimaryCtxReset_v7000 = PFN_cuDevicePrimaryCtxReset_v11000;
using PFN_cuDevicePrimaryCtxRelease_v7000 = PFN_cuDevicePrimaryCtxRelease_v11000;

template <class T>
constexpr bool is_number = std::is_integral_v<T> || std::is_enum_v<T>;

// Passed the same way, and if ours points at a number or a pointer, then at one of the same size.
template <class Ours, class Theirs>
constexpr bool alike() {
  using Target = std::remove_pointer_t<Ours>;
  if constexpr (std::is_pointer_v<Ours> && (is_number<Target> || std::is_pointer_v<Target>))
    return std::is_pointer_v<Theirs> && alike<Target, std::remove_pointer_t<Theirs>>();
  else
    return sizeof(Ours) == sizeof(Theirs) && is_number<Ours> == is_number<Theirs> &&
           std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
}

template <class Ours, class Theirs>
constexpr bool matches = false;
template <class... Ours, class Result, class... Theirs>
constexpr bool matches<int (*)(Ours...), Result (*)(Theirs...)> = alike<int, Result>() &&
                                                                  (alike<Ours, Theirs>() && ...);

static_assert(!matches<int (*)(unsigned *, size_t), PFN_cuMemAlloc_v3020>, "the check can fail");

#define DRIVER(symbol, name, since, suffix, handler, parameters, arguments) \
  static_assert(matches<int(*) parameters, PFN_##name##_v##since##suffix>, #symbol);
#define RUNTIME(symbol, name, since, suffix, handler, parameters, arguments) \
  static_assert(matches<int(*) parameters, decltype(&name)>, #symbol);
CUDA_DRIVER_HOOKS(DRIVER)
CUDA_DRIVER_QUERIES(DRIVER)
CUDA_RUNTIME_HOOKS(RUNTIME)
CUDA_RUNTIME_RELAYS(RUNTIME)
CUDA_RUNTIME_QUERIES(RUNTIME)
CUDA_CUBLAS_HOOKS(RUNTIME)

#define SAME(ours, theirs) \
  static_assert(static_cast<long>(ours) == static_cast<long>(theirs), #ours)
#define FORMAT(name, value, bits, channels) SAME(value, CU_AD_FORMAT_##name);
ABI_ARRAY_FORMATS(FORMAT)
SAME(ABI_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(ABI_OUT_OF_MEMORY, cudaErrorMemoryAllocation);
SAME(ABI_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME(ABI_NOT_INITIALIZED, cudaErrorInitializationError);
SAME(ABI_LOOKUP_LEGACY, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
SAME(ABI_LOOKUP_PER_THREAD, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
SAME(ABI_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(ABI_LOCATION_DEVICE, CU_MEM_LOCATION_TYPE_DEVICE);
SAME(ABI_MEMORY_HOST, CU_MEMORYTYPE_HOST);
SAME(ABI_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME(ABI_POINTER_IS_MANAGED, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME(ABI_POINTER_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME(ABI_POINTER_RANGE_BYTES, CU_POINTER_ATTRIBUTE_RANGE_SIZE);
SAME(ABI_DEVICE_WARP_THREADS, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
SAME(ABI_DEVICE_THREADS_PER_PROCESSOR, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME(ABI_NODE_ALLOCATION, CU_GRAPH_NODE_TYPE_MEM_ALLOC);
SAME(ABI_ARRAY_LAYERED, CUDA_ARRAY3D_LAYERED);
SAME(ABI_ARRAY_CUBEMAP, CUDA_ARRAY3D_CUBEMAP);
SAME(ABI_ARRAY_SPARSE, CUDA_ARRAY3D_SPARSE);
SAME(ABI_ARRAY_DEFERRED, CUDA_ARRAY3D_DEFERRED_MAPPING);
SAME(ABI_NVTX_CALLBACKS, NVTX_ETID_CALLBACKS);
SAME(ABI_NVTX_CORE, NVTX_CB_MODULE_CORE);
SAME(ABI_NVTX_PUSH_EVENT, NVTX_CBID_CORE_RangePushEx);
SAME(ABI_NVTX_PUSH_TEXT, NVTX_CBID_CORE_RangePushA);
SAME(ABI_NVTX_PUSH_WIDE, NVTX_CBID_CORE_RangePushW);
SAME(ABI_NVTX_POP, NVTX_CBID_CORE_RangePop);
SAME(ABI_NVTX_DOMAINS, NVTX_CB_MODULE_CORE2);
SAME(ABI_NVTX_DOMAIN_PUSH, NVTX_CBID_CORE2_DomainRangePushEx);
SAME(ABI_NVTX_DOMAIN_POP, NVTX_CBID_CORE2_DomainRangePop);
SAME(ABI_NVTX_REGISTER_TEXT, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME(ABI_NVTX_REGISTER_WIDE, NVTX_CBID_CORE2_DomainRegisterStringW);
SAME(ABI_NVTX_CREATE_TEXT, NVTX_CBID_CORE2_DomainCreateA);
SAME(ABI_NVTX_CREATE_WIDE, NVTX_CBID_CORE2_DomainCreateW);
SAME(ABI_NVTX_MESSAGE_TEXT, NVTX_MESSAGE_TYPE_ASCII);
SAME(ABI_NVTX_MESSAGE_WIDE, NVTX_MESSAGE_TYPE_UNICODE);
SAME(ABI_NVTX_MESSAGE_REGISTERED, NVTX_MESSAGE_TYPE_REGISTERED);
SAME(ABI_NVTX_UNTRACKED, NVTX_NO_PUSH_POP_TRACKING);

// These two are casts to a pointer type, which no constant expression may hold.
#define CUstream long
SAME(ABI_STREAM_LEGACY, CU_STREAM_LEGACY);
SAME(ABI_STREAM_PER_THREAD, CU_STREAM_PER_THREAD);
#undef CUstream

#define MEMBER(ours, member, theirs, their_member)              \
  SAME(offsetof(ours, member), offsetof(theirs, their_member)); \
  SAME(sizeof(ours{}.member), sizeof(theirs{}.their_member))
MEMBER(abi_array_2d, width, CUDA_ARRAY_DESCRIPTOR, Width);
MEMBER(abi_array_2d, height, CUDA_ARRAY_DESCRIPTOR, Height);
MEMBER(abi_array_2d, format, CUDA_ARRAY_DESCRIPTOR, Format);
MEMBER(abi_array_2d, channels, CUDA_ARRAY_DESCRIPTOR, NumChannels);
MEMBER(abi_array_3d, width, CUDA_ARRAY3D_DESCRIPTOR, Width);
MEMBER(abi_array_3d, height, CUDA_ARRAY3D_DESCRIPTOR, Height);
MEMBER(abi_array_3d, depth, CUDA_ARRAY3D_DESCRIPTOR, Depth);
MEMBER(abi_array_3d, format, CUDA_ARRAY3D_DESCRIPTOR, Format);
MEMBER(abi_array_3d, channels, CUDA_ARRAY3D_DESCRIPTOR, NumChannels);
MEMBER(abi_array_3d, flags, CUDA_ARRAY3D_DESCRIPTOR, Flags);
MEMBER(abi_vmm_properties, location_type, CUmemAllocationProp, location.type);
MEMBER(abi_vmm_properties, location_id, CUmemAllocationProp, location.id);
MEMBER(abi_external_buffer, bytes, CUDA_EXTERNAL_MEMORY_BUFFER_DESC, size);
MEMBER(abi_allocation_node, bytes, CUDA_MEM_ALLOC_NODE_PARAMS, bytesize);
MEMBER(abi_node, type, CUgraphNodeParams, type);
MEMBER(abi_node, allocation.bytes, CUgraphNodeParams, alloc.bytesize);
MEMBER(abi_launch, grid_x, CUlaunchConfig, gridDimX);
MEMBER(abi_launch, grid_y, CUlaunchConfig, gridDimY);
MEMBER(abi_launch, grid_z, CUlaunchConfig, gridDimZ);
MEMBER(abi_launch, block_x, CUlaunchConfig, blockDimX);
MEMBER(abi_launch, block_y, CUlaunchConfig, blockDimY);
MEMBER(abi_launch, block_z, CUlaunchConfig, blockDimZ);
MEMBER(abi_launch, shared_bytes, CUlaunchConfig, sharedMemBytes);
MEMBER(abi_launch, stream, CUlaunchConfig, hStream);
MEMBER(abi_nvtx_event, bytes, nvtxEventAttributes_t, size);
MEMBER(abi_nvtx_event, message_type, nvtxEventAttributes_t, messageType);
MEMBER(abi_nvtx_event, message, nvtxEventAttributes_t, message);
MEMBER(abi_nvtx_callbacks, get_slots, NvtxExportTableCallbacks, GetModuleFunctionTable);
static_assert(matches<decltype(abi_nvtx_callbacks::get_slots),
                      decltype(NvtxExportTableCallbacks::GetModuleFunctionTable)>);
