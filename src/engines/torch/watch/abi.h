/* The part of PyTorch's private C++ ABI that memspy relies on. tests/frameworks compiles this file
 * against the headers of the oldest and the newest version below. */
#pragma once

#include <stdbool.h>

enum { TORCH_MAJOR = 2, TORCH_OLDEST_MINOR = 3, TORCH_NEWEST_MINOR = 16 };

/* Of at::RecordScope. */
enum { TORCH_USER_SCOPE = 7, TORCH_SCOPE_COUNT = 10 };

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
