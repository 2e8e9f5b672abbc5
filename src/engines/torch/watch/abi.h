/* The part of PyTorch's private C++ ABI that memspy relies on. tests/frameworks compiles this file
 * against the headers of the oldest and the newest version below. */
#pragma once

#include <stdbool.h>

enum { TORCH_MAJOR = 2, TORCH_OLDEST_MINOR = 3, TORCH_NEWEST_MINOR = 16 };

/* Of at::RecordScope. */
enum { TORCH_FUNCTION_SCOPE = 0, TORCH_USER_SCOPE = 7, TORCH_SCOPE_COUNT = 10 };

/* A GraphTask is at least this large, and TORCH_CURRENT_TASK_PART points within this much of it. */
enum { TORCH_TASK_HEAD_BYTES = 512 };

/* Where an at::RecordFunction keeps its int64_t sequence number, in each of the two string ABIs. */
enum { TORCH_SEQUENCE_OFFSET = 200, TORCH_SEQUENCE_OFFSET_OLD_ABI = 176 };

/* at::RecordFunctionCallback. `start` returns a std::unique_ptr, which C cannot declare. */
struct torch_callback {
  void (*start)(void);
  void (*end)(const void *function, void *context);
  double sampling_probability;
  bool scopes[TORCH_SCOPE_COUNT];
  bool needs_inputs, needs_outputs, needs_ids;
};

/* uint64_t at::addGlobalCallback(at::RecordFunctionCallback) */
#define TORCH_ADD_CALLBACK "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE"
/* void at::disableCallback(uint64_t), and void at::reenableCallback(uint64_t) */
#define TORCH_DISABLE_CALLBACK "_ZN2at15disableCallbackEm"
#define TORCH_ENABLE_CALLBACK "_ZN2at16reenableCallbackEm"
/* at::StepCallbacks at::getStepCallbacks(at::RecordScope), and room for what it returns. */
#define TORCH_STEP_CALLBACKS "_ZN2at16getStepCallbacksENS_11RecordScopeE"
struct torch_step_callbacks {
  void *words[32];
};
/* const char *at::RecordFunction::name() const */
#define TORCH_FUNCTION_NAME "_ZNK2at14RecordFunction4nameEv"
/* bool at::RecordFunction::isAsync() const */
#define TORCH_FUNCTION_IS_ASYNC "_ZNK2at14RecordFunction7isAsyncEv"
/* void torch::autograd::Engine::compute_dependencies(Node *, GraphTask &, uint64_t) */
#define TORCH_PREPARE_PASS \
  "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm"
/* torch::autograd::get_current_graph_task_exec_info(): the address of a member of the GraphTask
 * that this thread is running, or NULL. */
#define TORCH_CURRENT_TASK_PART "_ZN5torch8autograd32get_current_graph_task_exec_infoEv"
/* void c10d::Reducer::initialize_buckets(std::vector<std::vector<size_t>>) */
#define TORCH_MAKE_BUCKETS "_ZN4c10d7Reducer18initialize_bucketsESt6vectorIS1_ImSaImEESaIS3_EE"
/* void c10::SetAllocator(c10::DeviceType, c10::Allocator *, uint8_t) */
#define TORCH_SET_ALLOCATOR "_ZN3c1012SetAllocatorENS_10DeviceTypeEPNS_9AllocatorEh"
/* const std::map<std::string, std::string> &caffe2::GetBuildOptions(), in both string ABIs */
#define TORCH_BUILD_OPTIONS "_ZN6caffe215GetBuildOptionsB5cxx11Ev"
#define TORCH_BUILD_OPTIONS_OLD_ABI "_ZN6caffe215GetBuildOptionsEv"

/* An event's inputs are a c10::ArrayRef<const IValue>, this many bytes after the event's sequence
 * number. */
enum { TORCH_INPUTS_AFTER_SEQUENCE = 8 };

/* c10::IValue. A list has one of two tags, by version, and the other is a counted object too. */
struct torch_value {
  const void *payload;
  unsigned tag;
};
enum { TORCH_TAG_TENSOR = 1, TORCH_TAG_INT = 5, TORCH_TAG_LIST_OLD = 13, TORCH_TAG_LIST = 14 };
#define TORCH_LIST_CLASS "N3c106detail8ListImplE"
enum { TORCH_LIST_ITEMS = 16 }; /* a std::vector */

/* In a TensorImpl, and in a StorageImpl. */
enum { TORCH_TENSOR_STORAGE = 16, TORCH_STORAGE_DATA = 16 };

/* The members of a TensorImpl from its sizes on. They lie at one of two offsets, by version. */
struct torch_extent {
  unsigned long rank;
  long sizes[5], strides[5]; /* unless there are more */
  long offset, element_count;
  unsigned short type;
};
enum { TORCH_EXTENT = 56, TORCH_EXTENT_OLD = 64 };

/* Each c10::ScalarType that has kept its number: the number, its name there, in Python, and its
 * size. */
#define TORCH_EACH_TYPE(X)               \
  X(0, Byte, "uint8", 1)                 \
  X(1, Char, "int8", 1)                  \
  X(2, Short, "int16", 2)                \
  X(3, Int, "int32", 4)                  \
  X(4, Long, "int64", 8)                 \
  X(5, Half, "float16", 2)               \
  X(6, Float, "float32", 4)              \
  X(7, Double, "float64", 8)             \
  X(8, ComplexHalf, "complex32", 4)      \
  X(9, ComplexFloat, "complex64", 8)     \
  X(10, ComplexDouble, "complex128", 16) \
  X(11, Bool, "bool", 1)                 \
  X(12, QInt8, "qint8", 1)               \
  X(13, QUInt8, "quint8", 1)             \
  X(14, QInt32, "qint32", 4)             \
  X(15, BFloat16, "bfloat16", 2)         \
  X(23, Float8_e5m2, "float8_e5m2", 1)   \
  X(24, Float8_e4m3fn, "float8_e4m3fn", 1)
