/* NCCL. Nothing is sent: a collective gives what it would if every rank held this one's data.
 * ncclCommSplit is left unknown, since only the other ranks could tell the size of its result. */
#include <stdlib.h>

#include "device/books.h"
#include "device/contexts.h"
#include "device/memory.h"

/* A communicator took 544 to 688 MB on A100s (NVIDIA/nccl, issue 964), and one of 4 ranks held
 * 0.94 GiB more than a lone process. */
static const struct allowance for_collectives = {256 * MIB, 1280 * MIB};
/* Buffers for each pair of ranks come with their first use: 3.3 GB for an all-to-all among 8 H100s
 * (NVIDIA/nccl, issue 1685). Ranks on other hosts share a few channels, so 8 peers is the most. */
static const struct allowance for_a_peer = {0, 448 * MIB};
enum { MAX_PEERS = 8 };

enum { NCCL_CUDA_ERROR = 1, NCCL_SYSTEM_ERROR = 2, NCCL_INVALID_ARGUMENT = 4 };
enum { INT8, UINT8, INT32, UINT32, INT64, UINT64, FLOAT16, FLOAT32, FLOAT64, BFLOAT16 };
enum { SUM = 0 };

struct communicator {
  int count, rank, ordinal;
  int peers[MAX_PEERS], peer_count;
};

struct unique_id {
  char bytes[128];
};

static int create(struct communicator **out, int count, int rank) {
  if (rank < 0 || rank >= count) return NCCL_INVALID_ARGUMENT;
  int ordinal = contexts_enter();
  if (ordinal < 0) return NCCL_CUDA_ERROR;
  if (!(*out = malloc(sizeof **out))) return NCCL_SYSTEM_ERROR;
  **out = (struct communicator){count, rank, ordinal};
  TELL(communicator, count);
  if (count > 1) books_allow(ordinal, ALLOWANCE_NCCL, for_collectives, 1);
  return CUDA_OK;
}

API(ncclGetUniqueId, (struct unique_id * out)) {
  *out = (struct unique_id){"memspy"};
  return CUDA_OK;
}

API(ncclCommInitRank, (struct communicator * *out, int count, struct unique_id id, int rank)) {
  return create(out, count, rank);
}
SAME_AS(ncclCommInitRank, ncclCommInitRankConfig)

API(ncclCommInitRankScalable, (struct communicator * *out, int count, int rank)) {
  return create(out, count, rank);
}

API(ncclCommDestroy, (struct communicator * self)) {
  if (!self) return CUDA_OK;
  if (self->count > 1) books_allow(self->ordinal, ALLOWANCE_NCCL, for_collectives, -1);
  books_allow(self->ordinal, ALLOWANCE_NCCL, for_a_peer, -self->peer_count);
  free(self);
  return CUDA_OK;
}
SAME_AS(ncclCommDestroy, ncclCommAbort)

API(ncclCommCount, (const struct communicator *self, int *out)) {
  *out = self->count;
  return CUDA_OK;
}

API(ncclCommUserRank, (const struct communicator *self, int *out)) {
  *out = self->rank;
  return CUDA_OK;
}

API(ncclCommGetAsyncError, (const struct communicator *self, int *out)) {
  *out = CUDA_OK;
  return CUDA_OK;
}

API_OF(const char *, ncclGetLastError, (void)) { return ""; }

DOES_NOTHING(ncclCommFinalize)
DOES_NOTHING(ncclGroupStart)
DOES_NOTHING(ncclGroupEnd)
DOES_NOTHING(ncclCommDeregister)
DOES_NOTHING(ncclRedOpDestroy)
GIVES_NUMBER(ncclRedOpCreatePreMulSum, 5) /* the first number after the built-in operations */

API(ncclCommRegister, (void *self, void *buffer, size_t bytes, void **out)) {
  *out = api_new_handle();
  return CUDA_OK;
}

static size_t bytes_of(size_t count, int type) {
  static const uint8_t bytes[] = {[INT32] = 4,   [UINT32] = 4,  [INT64] = 8,   [UINT64] = 8,
                                  [FLOAT16] = 2, [FLOAT32] = 4, [FLOAT64] = 8, [BFLOAT16] = 2};
  return count * (type >= INT32 && type <= BFLOAT16 ? bytes[type] : 1);
}

/* The least, the greatest and the mean of equal values are that value. Sums matter in counts. */
static int reduce(const void *from, void *to, size_t count, int type, int operation, int ranks) {
  memory_copy(to, from, bytes_of(count, type));
  if (operation != SUM || bytes_of(count, type) > MEMORY_MAX_COPIED_BYTES) return CUDA_OK;
  for (size_t i = 0; i < count; i++) {
    if (type == INT32 || type == UINT32) ((uint32_t *)to)[i] *= (uint32_t)ranks;
    if (type == INT64 || type == UINT64) ((uint64_t *)to)[i] *= (uint64_t)ranks;
    if (type == FLOAT32) ((float *)to)[i] *= (float)ranks;
    if (type == FLOAT64) ((double *)to)[i] *= ranks;
  }
  return CUDA_OK;
}

API(ncclAllReduce, (const void *from, void *to, size_t count, int type, int operation,
                    const struct communicator *self)) {
  return reduce(from, to, count, type, operation, self->count);
}

API(ncclReduce, (const void *from, void *to, size_t count, int type, int operation, int root,
                 const struct communicator *self)) {
  return root == self->rank ? reduce(from, to, count, type, operation, self->count) : CUDA_OK;
}

API(ncclReduceScatter, (const char *from, void *to, size_t count, int type, int operation,
                        const struct communicator *self)) {
  return reduce(from + (size_t)self->rank * bytes_of(count, type), to, count, type, operation,
                self->count);
}

static void repeat(char *to, const void *from, size_t bytes, int ranks) {
  if (bytes * (size_t)ranks > MEMORY_MAX_COPIED_BYTES) return;
  for (int rank = 0; rank < ranks; rank++) memory_copy(to + (size_t)rank * bytes, from, bytes);
}

API(ncclAllGather,
    (const void *from, void *to, size_t count, int type, const struct communicator *self)) {
  repeat(to, from, bytes_of(count, type), self->count);
  return CUDA_OK;
}

/* Only the root's `from` need be valid, so the other ranks keep what they have. */
API(ncclBroadcast, (const void *from, void *to, size_t count, int type, int root,
                    const struct communicator *self)) {
  if (root == self->rank) memory_copy(to, from, bytes_of(count, type));
  return CUDA_OK;
}
DOES_NOTHING(ncclBcast)

static int connect_to(struct communicator *self, int peer) {
  books_lock();
  bool is_new = peer != self->rank && self->peer_count < MAX_PEERS;
  for (int i = 0; i < self->peer_count; i++) is_new &= self->peers[i] != peer;
  if (is_new) self->peers[self->peer_count++] = peer;
  books_unlock();
  if (is_new) books_allow(self->ordinal, ALLOWANCE_NCCL, for_a_peer, 1);
  return CUDA_OK;
}

API(ncclSend, (void *buffer, size_t count, int type, int peer, struct communicator *self)) {
  return connect_to(self, peer);
}
SAME_AS(ncclSend, ncclRecv)

static int connect_to_all(struct communicator *self) {
  for (int peer = 0; peer < LESSER(self->count, MAX_PEERS + 1); peer++) connect_to(self, peer);
  return CUDA_OK;
}

API(ncclAlltoAll, (const char *from, void *to, size_t count, int type, struct communicator *self)) {
  size_t bytes = bytes_of(count, type);
  repeat(to, from + (size_t)self->rank * bytes, bytes, self->count);
  return connect_to_all(self);
}

API(ncclGather,
    (const void *from, void *to, size_t count, int type, int root, struct communicator *self)) {
  if (root != self->rank) return connect_to(self, root);
  repeat(to, from, bytes_of(count, type), self->count);
  return connect_to_all(self);
}

/* These add a last parameter, which tunes the collective. */
SAME_AS(ncclAllReduce, ncclAllReduceConfig)
SAME_AS(ncclReduce, ncclReduceConfig)
SAME_AS(ncclReduceScatter, ncclReduceScatterConfig)
SAME_AS(ncclAllGather, ncclAllGatherConfig)
SAME_AS(ncclBroadcast, ncclBroadcastConfig)
SAME_AS(ncclAlltoAll, ncclAlltoAllConfig)
SAME_AS(ncclGather, ncclGatherConfig)
