/* Streams, events and graphs. All work is done as soon as it is asked for, so only a capture has
 * any state: allocators ask which capture a stream is part of, to choose the pool of its memory. */
#include <stdlib.h>

#include "device/api.h"
#include "device/books.h"
#include "device/contexts.h"

enum { STREAM_PER_THREAD = 2, MAX_CAPTURES = 64 };

/* A stream or an event. It is part of the capture with this id for as long as that goes on. */
struct mark {
  uint64_t capture;
  int ordinal, priority;
};

static uint64_t captures[MAX_CAPTURES]; /* the ids of those that go on, at id % MAX_CAPTURES */

/* The legacy stream, which cannot be captured, gives NULL. */
static struct mark *mark_of(struct mark *stream) {
  static __thread struct mark per_thread;
  return (uintptr_t)stream > STREAM_PER_THREAD    ? stream
         : (uintptr_t)stream == STREAM_PER_THREAD ? &per_thread
                                                  : NULL;
}

static uint64_t capture_of(struct mark *stream) {
  struct mark *mark = mark_of(stream);
  uint64_t id = mark ? LOAD(mark->capture) : 0;
  return LOAD(captures[id % MAX_CAPTURES]) == id ? id : 0;
}

static int create(struct mark **out, int priority) {
  int ordinal = contexts_enter();
  if (ordinal < 0) return api_runtime_result(CUDA_NO_DEVICE);
  if (!(*out = malloc(sizeof **out))) return api_runtime_result(CUDA_OUT_OF_MEMORY);
  **out = (struct mark){0, ordinal, priority};
  return CUDA_OK;
}

API(cudaStreamCreate, (struct mark * *out)) { return create(out, 0); }
SAME_AS(cudaStreamCreate, cudaStreamCreateWithFlags)
SAME_AS(cudaStreamCreate, cudaEventCreate)
SAME_AS(cudaStreamCreate, cudaEventCreateWithFlags)
SAME_AS(cudaStreamCreate, cuStreamCreate)
SAME_AS(cudaStreamCreate, cuEventCreate)

API(cudaStreamCreateWithPriority, (struct mark * *out, unsigned flags, int priority)) {
  return create(out, priority);
}
SAME_AS(cudaStreamCreateWithPriority, cuStreamCreateWithPriority)

API(cudaStreamDestroy, (struct mark * mark)) {
  if ((uintptr_t)mark > STREAM_PER_THREAD) free(mark);
  return CUDA_OK;
}
SAME_AS(cudaStreamDestroy, cudaEventDestroy)
SAME_AS(cudaStreamDestroy, cuStreamDestroy_v2)
SAME_AS(cudaStreamDestroy, cuEventDestroy_v2)

API(cudaDeviceGetStreamPriorityRange, (int *least, int *greatest)) {
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return CUDA_OK;
}

API(cudaStreamGetPriority, (struct mark * stream, int *out)) {
  *out = mark_of(stream) ? mark_of(stream)->priority : 0;
  return CUDA_OK;
}

API(cuStreamGetDevice, (struct mark * stream, int *out)) {
  *out = (uintptr_t)stream > STREAM_PER_THREAD ? stream->ordinal : GREATER(contexts_current(), 0);
  return CUDA_OK;
}
SAME_AS(cuStreamGetDevice, cudaStreamGetDevice)

API(cudaEventRecord, (struct mark * event, struct mark *stream)) {
  STORE(event->capture, capture_of(stream));
  return CUDA_OK;
}
SAME_AS(cudaEventRecord, cudaEventRecordWithFlags)
SAME_AS(cudaEventRecord, cuEventRecord)

/* A stream joins a capture by waiting for one of its events. */
API(cudaStreamWaitEvent, (struct mark * stream, struct mark *event)) {
  uint64_t id = capture_of(event);
  if (id && mark_of(stream)) STORE(mark_of(stream)->capture, id);
  return CUDA_OK;
}
SAME_AS(cudaStreamWaitEvent, cuStreamWaitEvent)

/* Tuners divide by a time, and repeat a kernel until some milliseconds have passed. */
API(cudaEventElapsedTime, (float *milliseconds)) {
  *milliseconds = 100;
  return CUDA_OK;
}
SAME_AS(cudaEventElapsedTime, cudaEventElapsedTime_v2)
SAME_AS(cudaEventElapsedTime, cuEventElapsedTime)

DOES_NOTHING(cudaStreamQuery)
DOES_NOTHING(cudaStreamSynchronize)
DOES_NOTHING(cudaEventQuery)
DOES_NOTHING(cudaEventSynchronize)
DOES_NOTHING(cuStreamQuery)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuEventQuery)
DOES_NOTHING(cuEventSynchronize)

API(cudaLaunchHostFunc, (struct mark * stream, void (*function)(void *), void *argument)) {
  if (!capture_of(stream)) function(argument);
  return CUDA_OK;
}

API(cudaStreamAddCallback, (void *stream, void (*function)(void *, int, void *), void *argument)) {
  function(stream, CUDA_OK, argument);
  return CUDA_OK;
}

API(cudaStreamBeginCapture, (struct mark * stream)) {
  if (!mark_of(stream) || capture_of(stream)) return api_runtime_result(CUDA_ILLEGAL_STATE);
  TELL(gap, GAP_GRAPHS);
  for (int tries = 0; tries < MAX_CAPTURES; tries++) {
    uint64_t id = (uintptr_t)api_new_handle() / 16, none = 0;
    if (!__atomic_compare_exchange_n(&captures[id % MAX_CAPTURES], &none, id, false,
                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED))
      continue;
    STORE(mark_of(stream)->capture, id);
    books_count_captures(1);
    return CUDA_OK;
  }
  return api_runtime_result(CUDA_OUT_OF_MEMORY);
}

/* A graph's handle is the id of its capture. */
API(cudaStreamEndCapture, (struct mark * stream, uint64_t *graph)) {
  if (!(*graph = capture_of(stream))) return api_runtime_result(CUDA_ILLEGAL_STATE);
  STORE(captures[*graph % MAX_CAPTURES], 0);
  books_count_captures(-1);
  return CUDA_OK;
}

API(cudaStreamIsCapturing, (struct mark * stream, int *status)) {
  *status = capture_of(stream) != 0;
  return CUDA_OK;
}
SAME_AS(cudaStreamIsCapturing, cuStreamIsCapturing)

API(cudaStreamGetCaptureInfo, (struct mark * stream, int *status, uint64_t *id, uint64_t *graph,
                               void **nodes, void **edges, size_t *node_count)) {
  uint64_t capture = capture_of(stream);
  *status = capture != 0;
  if (id) *id = capture;
  if (graph) *graph = capture;
  if (nodes) *nodes = NULL;
  if (edges) *edges = NULL;
  if (node_count) *node_count = 0;
  return CUDA_OK;
}
SAME_AS(cudaStreamGetCaptureInfo, cudaStreamGetCaptureInfo_v3)

API(cudaStreamGetCaptureInfo_v2, (struct mark * stream, int *status, uint64_t *id, uint64_t *graph,
                                  void **nodes, size_t *node_count)) {
  return cudaStreamGetCaptureInfo(stream, status, id, graph, nodes, NULL, node_count);
}

API(cudaThreadExchangeStreamCaptureMode, (int *mode)) {
  static __thread int current;
  int earlier = current;
  current = *mode;
  *mode = earlier;
  return CUDA_OK;
}
SAME_AS(cudaThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode)

/* Callers warn of a graph that is empty, so each has one node. */
API(cudaGraphGetNodes, (void *graph, void **nodes, size_t *count)) {
  if (nodes && *count) *nodes = graph;
  *count = 1;
  return CUDA_OK;
}

GIVES_HANDLE(cudaGraphInstantiate)
GIVES_HANDLE(cudaGraphInstantiateWithFlags)
GIVES_HANDLE(cudaUserObjectCreate)
DOES_NOTHING(cudaUserObjectRelease)
DOES_NOTHING(cudaGraphRetainUserObject)
DOES_NOTHING(cudaGraphUpload)
DOES_NOTHING(cudaGraphDestroy)
DOES_NOTHING(cudaGraphExecDestroy)
