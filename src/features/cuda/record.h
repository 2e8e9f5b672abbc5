/* The memory that the CUDA driver has handed out. Call these inside a guard.
 *
 * A block is memory, charged to a row and to the library that asked. A claim is a name that the
 * program has for a block: an address, an array, a VMM handle or a VMM mapping. A block lives until
 * its last claim is gone.
 *
 * A release may fail, and once it has succeeded another thread may get the same name before we
 * hear of it. So releases are counted afterwards, and touch only claims that are older than the
 * ticket taken beforehand; a new claim that finds its name taken ends the old one. */
#pragma once

#include "features/cuda/format.h"
#include "record/threads/thread.h"

/* A place is a device's ordinal, or one of these. */
enum { CUDA_PINNED = -1, CUDA_MANAGED = -2, CUDA_NOWHERE = -3, CUDA_MAX_DEVICES = 128 };

enum cuda_name { CUDA_ADDRESS, CUDA_ARRAY, CUDA_HANDLE, CUDA_MAPPING, CUDA_NAME_KINDS };

struct cuda_context {
  const void *handle; /* one that cuda_add_context has not heard of is the device's primary */
  int device;         /* CUDA_NOWHERE if there is no context */
};

struct cuda_request {
  int place;
  size_t bytes;
  const void *caller;
  struct cuda_context owner; /* whose end frees the block */
};

/* Returns false for a handle that will count only once it is mapped. */
bool cuda_allocate(struct thread *thread, const struct cuda_request *request, enum cuda_name kind,
                   uint64_t name);
void cuda_fail(struct thread *thread, const struct cuda_request *request);
/* Whether the code at `caller` would answer a refusal by freeing its idle memory and asking again.
 */
bool cuda_would_retry(int ordinal, const void *caller);

/* Each ignores memory that is not this process's own. cuda_map returns the place of a block that
 * has just begun to count, or CUDA_NOWHERE. */
int cuda_map(uint64_t address, size_t bytes, uint64_t handle);
void cuda_retain(uint64_t handle, uint64_t mapped_address);

/* Put around a call that may release something. These two need no guard. */
uint64_t cuda_begin_release(void);
void cuda_end_release(void);

void cuda_release(uint64_t ticket, enum cuda_name kind, uint64_t name);
void cuda_unmap(uint64_t ticket, uint64_t address, size_t bytes, const void *caller);

void cuda_add_context(const void *handle);
void cuda_end_context(uint64_t ticket, const void *handle);
void cuda_end_primary_context(uint64_t ticket, int device);

/* `bytes` is 0 if unknown. */
void cuda_see_apart(enum capture_apart kind, size_t bytes);
void cuda_see_graph_launch(void);

/* A number that changes with every change to a block. It needs no guard. */
uint64_t cuda_changes(void);

/* Keeps what the driver said of a device. A routine reading is dropped if `changes`, taken before
 * the driver was asked, is out of date. */
void cuda_add_reading(int device, size_t free_bytes, size_t total_bytes, uint64_t changes,
                      bool at_failure);

void cuda_memory_restart(void);
void cuda_memory_reset(void);

/* The key, in its space, of the block that starts at `address`; or 0. */
uint64_t cuda_key_at(uint64_t address);
