/* cuDNN's graphs, which serve convolutions and attention, and its batch normalisation.
 *
 * Every graph has one engine, whose workspace is empty. A real one depends on the engine that the
 * heuristics pick. It mostly holds a copy of the graph's tensors, in another layout or precision,
 * and callers fall back on a leaner engine when memory is short. So the allowance goes from nothing
 * to the size of the tensors of the largest graph that has run. */
#include <stdlib.h>
#include <string.h>

#include "device/api.h"
#include "device/books.h"
#include "device/contexts.h"
#include "device/unknown.h"

enum { NOT_INITIALIZED = 1001, NOT_SUPPORTED = 3000, ALLOCATION_FAILED = 4003 };
enum { TYPE_INT64 = 3, TYPE_DESCRIPTOR = 15 };
enum {
  HEURISTIC_RESULTS = 202,
  CONFIG_ENGINE = 300,
  CONFIG_KNOBS = 302,
  CONFIG_WORKSPACE = 303,
  CONFIG_SHARED_MEMORY = 304,
  PLAN_CONFIG = 401,
  PLAN_WORKSPACE = 402,
  GRAPH_ENGINE_COUNT = 802,
  TENSOR_DATA_TYPE = 901,
  TENSOR_DIMENSIONS = 902,
  TENSOR_STRIDES = 903,
  TENSOR_ID = 906,
  TENSOR_IS_VIRTUAL = 907,
  ENGINE_INDEX = 1301,
  ENGINE_KNOBS = 1302,
  ENGINE_NUMERICAL_NOTES = 1303,
  ENGINE_BEHAVIOUR_NOTES = 1305,
};
enum { MAX_DIMENSIONS = 8, MAX_TENSORS = 32 };

struct descriptor {
  /* Of a tensor. */
  int64_t id, dimensions[MAX_DIMENSIONS], strides[MAX_DIMENSIONS];
  int data_type;
  bool is_virtual; /* it is never in memory */
  /* The tensors in memory that it is made of. */
  struct tensor {
    int64_t id, bytes;
  } tensors[MAX_TENSORS];
  size_t tensor_count;
};

static void add_tensor(struct descriptor *to, struct tensor tensor) {
  for (size_t i = 0; i < to->tensor_count; i++)
    if (to->tensors[i].id == tensor.id) return;
  if (to->tensor_count < MAX_TENSORS) {
    to->tensors[to->tensor_count++] = tensor;
  } else {
    to->tensors[MAX_TENSORS - 1].bytes += tensor.bytes;
  }
}

static void add_tensors(struct descriptor *to, const struct descriptor *from) {
  for (size_t i = 0; from && i < from->tensor_count; i++) add_tensor(to, from->tensors[i]);
}

static int64_t element_bytes(int data_type) {
  enum { FLOAT, DOUBLE, HALF, INT32 = 4, BFLOAT16 = 9, INT64 };
  if (data_type == DOUBLE || data_type == INT64) return 8;
  if (data_type == FLOAT || data_type == INT32) return 4;
  return data_type == HALF || data_type == BFLOAT16 ? 2 : 1;
}

API(cudnnBackendCreateDescriptor, (int kind, struct descriptor **out)) {
  return (*out = calloc(1, sizeof **out)) ? CUDA_OK : ALLOCATION_FAILED;
}

API(cudnnBackendDestroyDescriptor, (struct descriptor * descriptor)) {
  free(descriptor);
  return CUDA_OK;
}

API(cudnnBackendSetAttribute,
    (struct descriptor * descriptor, int name, int type, int64_t count, const void *values)) {
  if (type == TYPE_DESCRIPTOR) {
    for (int64_t i = 0; i < count; i++)
      add_tensors(descriptor, ((const struct descriptor *const *)values)[i]);
  } else if (name == TENSOR_DIMENSIONS || name == TENSOR_STRIDES) {
    memcpy(name == TENSOR_STRIDES ? descriptor->strides : descriptor->dimensions, values,
           (size_t)LESSER(count, MAX_DIMENSIONS) * sizeof(int64_t));
  } else if (name == TENSOR_ID) {
    descriptor->id = *(const int64_t *)values;
  } else if (name == TENSOR_DATA_TYPE) {
    descriptor->data_type = *(const int *)values;
  } else if (name == TENSOR_IS_VIRTUAL) {
    descriptor->is_virtual = *(const bool *)values;
  }
  return CUDA_OK;
}

API(cudnnBackendFinalize, (struct descriptor * descriptor)) {
  if (!*descriptor->dimensions || descriptor->is_virtual) return CUDA_OK;
  int64_t elements = 1; /* an axis without a stride repeats the same ones */
  for (size_t i = 0; i < MAX_DIMENSIONS && descriptor->dimensions[i]; i++)
    if (descriptor->strides[i]) elements *= descriptor->dimensions[i];
  add_tensor(descriptor,
             (struct tensor){descriptor->id, elements * element_bytes(descriptor->data_type)});
  return CUDA_OK;
}

API(cudnnBackendGetAttribute, (const struct descriptor *descriptor, int name, int type,
                               int64_t room, int64_t *count, void *out)) {
  int64_t found = 1;
  if (name == HEURISTIC_RESULTS || name == CONFIG_ENGINE || name == PLAN_CONFIG) {
    if (room && out) add_tensors(*(struct descriptor **)out, descriptor);
  } else if (name == CONFIG_WORKSPACE || name == PLAN_WORKSPACE || name == CONFIG_SHARED_MEMORY ||
             name == ENGINE_INDEX || name == GRAPH_ENGINE_COUNT) {
    if (room && out && type == TYPE_INT64) *(int64_t *)out = name == GRAPH_ENGINE_COUNT;
    if (room && out && type != TYPE_INT64) *(int32_t *)out = name == GRAPH_ENGINE_COUNT;
  } else if (name == CONFIG_KNOBS || name == ENGINE_KNOBS || name == ENGINE_NUMERICAL_NOTES ||
             name == ENGINE_BEHAVIOUR_NOTES) {
    found = 0;
  } else {
    unknown_variant("cudnnBackendGetAttribute", name);
    return NOT_SUPPORTED;
  }
  if (count) *count = found;
  return CUDA_OK;
}

API(cudnnBackendExecute, (void *handle, const struct descriptor *plan)) {
  struct allowance workspace = {0};
  for (size_t i = 0; i < plan->tensor_count; i++) workspace.most_bytes += plan->tensors[i].bytes;
  int ordinal = contexts_enter();
  if (ordinal < 0) return NOT_INITIALIZED;
  books_allow_at_least(ordinal, ALLOWANCE_CUDNN, workspace);
  return CUDA_OK;
}

API(cudnnCreate, (void **out)) {
  *out = api_new_handle();
  return contexts_enter() < 0 ? NOT_INITIALIZED : CUDA_OK;
}
DOES_NOTHING(cudnnDestroy)
DOES_NOTHING(cudnnSetStream)

API(cudnnGetStream, (void *handle, void **out)) {
  *out = NULL;
  return CUDA_OK;
}

API_OF(void, cudnnGetLastErrorString, (char *out, size_t room)) {
  if (room) *out = '\0';
}

GIVES_HANDLE(cudnnCreateTensorDescriptor)
DOES_NOTHING(cudnnSetTensorNdDescriptor)
DOES_NOTHING(cudnnDestroyTensorDescriptor)

DOES_NOTHING(cudnnBatchNormalizationForwardInference)
DOES_NOTHING(cudnnBatchNormalizationForwardTrainingEx)
DOES_NOTHING(cudnnBatchNormalizationBackwardEx)
DOES_NOTHING(cudnnSpatialTfSamplerForward)
DOES_NOTHING(cudnnSpatialTfSamplerBackward)
DOES_NOTHING(cudnnSpatialTfGridGeneratorForward)
DOES_NOTHING(cudnnSpatialTfGridGeneratorBackward)
GIVES_HANDLE(cudnnCreateSpatialTransformerDescriptor)
DOES_NOTHING(cudnnSetSpatialTransformerNdDescriptor)
DOES_NOTHING(cudnnDestroySpatialTransformerDescriptor)

/* Normalisation keeps a few numbers for each channel, which is left out. */
#define NEEDS_NO_SPACE(name, ...)          \
  API(name, (__VA_ARGS__, size_t * out)) { \
    *out = 0;                              \
    return CUDA_OK;                        \
  }
NEEDS_NO_SPACE(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize, void *handle, int mode,
               int operations, void *x, void *z, void *y, void *scale, void *activation)
NEEDS_NO_SPACE(cudnnGetBatchNormalizationBackwardExWorkspaceSize, void *handle, int mode,
               int operations, void *x, void *y, void *dy, void *dz, void *dx, void *scale,
               void *activation)
NEEDS_NO_SPACE(cudnnGetBatchNormalizationTrainingExReserveSpaceSize, void *handle, int mode,
               int operations, void *activation, void *x)
