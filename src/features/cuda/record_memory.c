/* Blocks and claims (features/cuda/record.h). One lock guards them all, and is taken before a
 * space's. */
#include "capture/writer.h"
#include "features/cuda/record.h"
#include "features/cuda/record_devices.h"
#include "features/cuda/record_listener.h"
#include "features/cuda/record_refusals.h"
#include "record/blocks/blocks.h"
#include "record/threads/callers.h"

/* Its own address is its key in the space. */
struct block {
  struct device *device;
  struct device_library *library;
  size_t bytes;
  uint64_t claims;
  struct row *tentative_row; /* NULL once it counts */
};

struct claim {
  struct block *block;
  enum cuda_name kind;
  uint64_t name;
  size_t bytes;        /* of its addresses */
  uint64_t serial;     /* orders it against tickets */
  uint64_t references; /* only a VMM handle can have several */
  uintptr_t owner;     /* 0 if it outlives contexts */
  struct claim *next;  /* among those about to end */
};

union spare {
  union spare *next;
  struct block block;
  struct claim claim;
};

static struct lock lock;
static const struct cuda_listener *listener;
static struct state {
  struct table claims[CUDA_NAME_KINDS]; /* owner: the claim */
  struct table contexts;                /* those that are not primary. owner: a serial */
  union spare *spares;
  struct capture_gpu *gpu;
  uint64_t serial, changes;
  int64_t releases_in_flight;
  const struct op *unmapper;  /* during cuda_unmap */
  bool has_foreign_addresses; /* which the program frees like its own */
} state;

static void *take_spare(void) {
  union spare *spare = state.spares;
  if (spare) state.spares = spare->next;
  if (!spare && !(spare = private_alloc(sizeof *spare))) capture_lose(LOSS_NO_MEMORY);
  return spare;
}

static void give_spare(void *item) {
  union spare *spare = item;
  spare->next = state.spares;
  state.spares = spare;
}

static uint64_t next_serial(void) {
  BUMP(state.serial, 1);
  return state.serial;
}

static bool is_device_range(const struct claim *claim) {
  return claim->block->device->record &&
         (claim->kind == CUDA_ADDRESS || claim->kind == CUDA_MAPPING);
}

static void tell_range(const struct claim *claim, bool appears) {
  const struct block *block = claim->block;
  listener->range(&(struct cuda_range){block->device, block->library, claim->name, claim->bytes,
                                       claim->kind == CUDA_MAPPING, state.unmapper},
                  appears);
}

/* Every range of device addresses passes through these two: `claim->bytes` from `claim->name`,
 * asked for by `claim->block->library`. */
static void range_appears(const struct claim *claim) {
  BUMP(claim->block->device->record->mapped_bytes, (int64_t)claim->bytes);
  tell_range(claim, true);
}

static void range_disappears(const struct claim *claim) {
  BUMP(claim->block->device->record->mapped_bytes, -(int64_t)claim->bytes);
  tell_range(claim, false);
}

static void count_block(struct block *block, struct row *row) {
  blocks_add(row, (uintptr_t)block, block->bytes);
  devices_change(block->device, block->library, (int64_t)block->bytes);
  listener->change(block->device, block->library);
}

static void drop_block(struct block *block) {
  if (--block->claims) return;
  if (block->tentative_row) {
    block->device->tentative_bytes -= (int64_t)block->bytes;
  } else {
    blocks_remove(block->device->space, (uintptr_t)block);
    devices_change(block->device, block->library, -(int64_t)block->bytes);
    listener->change(block->device, block->library);
  }
  BUMP(state.changes, 1);
  give_spare(block);
}

static struct claim *find_claim(enum cuda_name kind, uint64_t name) {
  const struct table_entry *entry = table_find(&state.claims[kind], name);
  return entry ? (struct claim *)entry->owner : NULL;
}

static struct claim *next_claim(enum cuda_name kind, size_t *cursor) {
  const struct table_entry *entry = table_next(&state.claims[kind], cursor);
  return entry ? (struct claim *)entry->owner : NULL;
}

static void end_claim(struct claim *claim) {
  struct table *table = &state.claims[claim->kind];
  table_remove(table, table_find(table, claim->name));
  if (is_device_range(claim)) range_disappears(claim);
  drop_block(claim->block);
  give_spare(claim);
}

static void vacate(enum cuda_name kind, uint64_t name) {
  struct claim *old = find_claim(kind, name);
  if (!old) return;
  if (!LOAD(state.releases_in_flight)) capture_lose(LOSS_MISSED_FREE);
  end_claim(old);
}

/* Without memory for its first claim the block ends here. */
static void add_claim(struct claim wanted) {
  wanted.block->claims++;
  wanted.references = 1;
  wanted.serial = next_serial();
  vacate(wanted.kind, wanted.name);
  struct claim *claim = take_spare();
  if (claim && table_add(&state.claims[wanted.kind],
                         (struct table_entry){wanted.name, 0, (uintptr_t)claim})) {
    *claim = wanted;
    if (is_device_range(claim)) range_appears(claim);
    return;
  }
  if (claim) capture_lose(LOSS_NO_MEMORY);
  drop_block(wanted.block);
}

/* Ends the claims older than `ticket` that start in a range of names and, unless `owner` is 0,
 * belong to it. */
static void sweep(uint64_t ticket, enum cuda_name kind, uint64_t first, uint64_t count,
                  uintptr_t owner) {
  struct claim *ending = NULL, *claim;
  for (size_t cursor = 0; (claim = next_claim(kind, &cursor));) {
    if (claim->serial > ticket || claim->name - first >= count || (owner && claim->owner != owner))
      continue;
    claim->next = ending;
    ending = claim;
  }
  while ((claim = ending)) {
    ending = claim->next;
    end_claim(claim);
  }
}

/* No context lies at so low an address. */
static uintptr_t primary_owner(int device) { return (uintptr_t)device + 1; }

static uintptr_t owner_of(struct cuda_context context) {
  if (context.device < 0) return 0;
  return table_find(&state.contexts, (uintptr_t)context.handle) ? (uintptr_t)context.handle
                                                                : primary_owner(context.device);
}

static struct attempt attempt_of(const struct thread *thread, const struct device *device,
                                 const struct cuda_request *request) {
  return (struct attempt){thread, callers_row(device->space, thread, request->caller),
                          callers_library(request->caller), request->bytes};
}

uint64_t cuda_key_at(uint64_t address) {
  lock_take(&lock);
  const struct claim *claim = find_claim(CUDA_ADDRESS, address);
  uint64_t key = claim ? (uintptr_t)claim->block : 0;
  lock_release(&lock);
  return key;
}

bool cuda_allocate(struct thread *thread, const struct cuda_request *request, enum cuda_name kind,
                   uint64_t name) {
  lock_take(&lock);
  vacate(kind, name); /* before counting, or the old and the new block make a false peak */
  struct device *device = devices_at(request->place);
  struct device_library *library =
      device ? devices_library(device, callers_library(request->caller)) : NULL;
  struct block *block = library ? take_spare() : NULL;
  bool is_tentative = block && kind == CUDA_HANDLE && listener->is_tentative(library->op);
  if (block) {
    struct attempt attempt = attempt_of(thread, device, request);
    *block = (struct block){device, library, request->bytes, 0, is_tentative ? attempt.row : NULL};
    if (is_tentative) {
      device->tentative_bytes += (int64_t)block->bytes;
    } else {
      refusals_settle(device, &attempt);
      count_block(block, attempt.row);
    }
    BUMP(state.changes, 1);
    add_claim((struct claim){block, kind, name, block->bytes, .owner = owner_of(request->owner)});
  }
  lock_release(&lock);
  return !is_tentative;
}

void cuda_fail(struct thread *thread, const struct cuda_request *request) {
  lock_take(&lock);
  struct device *device = devices_at(request->place);
  if (device) {
    struct attempt attempt = attempt_of(thread, device, request);
    if (listener->refusal(thread, device, attempt.library)) {
      SHARED_ADD(attempt.row->record->failures, 1); /* counted, but never the last failure */
    } else {
      refusals_add(device, &attempt);
    }
  }
  lock_release(&lock);
}

bool cuda_would_retry(int ordinal, const void *caller) {
  lock_take(&lock);
  struct device *device = devices_at(ordinal);
  bool would = device && listener->would_retry(device, callers_library(caller));
  lock_release(&lock);
  return would;
}

int cuda_map(uint64_t address, size_t bytes, uint64_t handle) {
  int place = CUDA_NOWHERE;
  lock_take(&lock);
  const struct claim *held = find_claim(CUDA_HANDLE, handle);
  struct block *block = held ? held->block : NULL;
  if (block && block->tentative_row) {
    block->device->tentative_bytes -= (int64_t)block->bytes;
    count_block(block, block->tentative_row);
    block->tentative_row = NULL;
    if (block->device->record) place = (int)block->device->record->ordinal;
  }
  if (block) add_claim((struct claim){block, CUDA_MAPPING, address, bytes});
  lock_release(&lock);
  return place;
}

static const struct claim *mapping_around(uint64_t address) {
  const struct claim *mapping = find_claim(CUDA_MAPPING, address);
  if (mapping) return mapping;
  for (size_t cursor = 0; (mapping = next_claim(CUDA_MAPPING, &cursor));)
    if (address - mapping->name < mapping->bytes) break;
  return mapping;
}

void cuda_retain(uint64_t handle, uint64_t mapped_address) {
  lock_take(&lock);
  const struct claim *mapping = mapping_around(mapped_address);
  struct claim *held = find_claim(CUDA_HANDLE, handle);
  if (mapping && held && held->block == mapping->block) {
    held->references++;
  } else if (mapping) {
    add_claim((struct claim){mapping->block, CUDA_HANDLE, handle});
  }
  lock_release(&lock);
}

uint64_t cuda_begin_release(void) {
  SHARED_ADD(state.releases_in_flight, 1);
  return LOAD(state.serial);
}

void cuda_end_release(void) { SHARED_ADD(state.releases_in_flight, -1); }

void cuda_release(uint64_t ticket, enum cuda_name kind, uint64_t name) {
  lock_take(&lock);
  struct claim *claim = find_claim(kind, name);
  if (claim && claim->serial <= ticket && --claim->references == 0) end_claim(claim);
  /* A free counts as unknown only if nothing was allocated during the call. Otherwise a new block
   * may have taken this address, and removed the old one's claim. */
  if (!claim && kind == CUDA_ADDRESS && ticket == state.serial && !state.has_foreign_addresses)
    capture_lose(LOSS_UNKNOWN_FREE);
  lock_release(&lock);
}

void cuda_unmap(uint64_t ticket, uint64_t address, size_t bytes, const void *caller) {
  lock_take(&lock);
  state.unmapper = callers_library(caller);
  struct claim *mapping;
  while (bytes && (mapping = find_claim(CUDA_MAPPING, address)) && mapping->serial <= ticket) {
    address += mapping->bytes;
    bytes -= LESSER(bytes, mapping->bytes);
    end_claim(mapping);
  }
  if (bytes) sweep(ticket, CUDA_MAPPING, address, bytes, 0);
  state.unmapper = NULL;
  lock_release(&lock);
}

void cuda_add_context(const void *handle) {
  lock_take(&lock);
  struct table_entry *old = table_find(&state.contexts, (uintptr_t)handle);
  if (old) table_remove(&state.contexts, old);
  if (!table_add(&state.contexts, (struct table_entry){(uintptr_t)handle, 0, next_serial()}))
    capture_lose(LOSS_NO_MEMORY);
  lock_release(&lock);
}

static void end_owner(uint64_t ticket, uintptr_t owner) {
  lock_take(&lock);
  sweep(ticket, CUDA_ADDRESS, 0, UINT64_MAX, owner);
  sweep(ticket, CUDA_ARRAY, 0, UINT64_MAX, owner);
  struct table_entry *context = table_find(&state.contexts, owner);
  if (context && context->owner <= ticket) table_remove(&state.contexts, context);
  lock_release(&lock);
}

void cuda_end_context(uint64_t ticket, const void *handle) {
  if (handle) end_owner(ticket, (uintptr_t)handle);
}

void cuda_end_primary_context(uint64_t ticket, int device) {
  if (device >= 0) end_owner(ticket, primary_owner(device));
}

static struct capture_gpu *gpu_record(void) {
  if (LIKELY(state.gpu)) return state.gpu;
  registry_lock();
  if ((state.gpu = capture_begin(RECORD_GPU, sizeof *state.gpu))) capture_commit();
  registry_unlock();
  if (!state.gpu) capture_lose(LOSS_NO_MEMORY);
  return state.gpu;
}

void cuda_see_apart(enum capture_apart kind, size_t bytes) {
  lock_take(&lock);
  state.has_foreign_addresses |= kind != APART_REGISTERED;
  struct capture_gpu *gpu = gpu_record();
  if (gpu) {
    BUMP(gpu->apart[kind].blocks, 1);
    BUMP(gpu->apart[kind].unsized_blocks, bytes == 0);
    BUMP(gpu->apart[kind].bytes, (int64_t)bytes);
  }
  lock_release(&lock);
}

void cuda_see_graph_launch(void) {
  lock_take(&lock);
  struct capture_gpu *gpu = gpu_record();
  if (gpu) BUMP(gpu->graph_launches, 1);
  lock_release(&lock);
}

uint64_t cuda_changes(void) { return LOAD(state.changes); }

void cuda_add_reading(int place, size_t free_bytes, size_t total_bytes, uint64_t changes,
                      bool at_failure) {
  lock_take(&lock);
  struct device *device = devices_at(place);
  if (device && device->record && (at_failure || changes == state.changes)) {
    /* Tentative handles are about to be released or counted; until then they are free memory. */
    free_bytes = LESSER(free_bytes + (size_t)device->tentative_bytes, total_bytes);
    devices_add_reading(device, free_bytes, total_bytes,
                        at_failure && !listener->reading(device, free_bytes, total_bytes));
  }
  lock_release(&lock);
}

void cuda_listen(const struct cuda_listener *new_listener) { listener = new_listener; }

void cuda_lock(void) { lock_take(&lock); }

void cuda_unlock(void) { lock_release(&lock); }

void cuda_retell_ranges(int place) {
  for (enum cuda_name kind = 0; kind < CUDA_NAME_KINDS; kind++) {
    const struct claim *claim;
    for (size_t cursor = 0; (claim = next_claim(kind, &cursor));)
      if (is_device_range(claim) && (int)claim->block->device->record->ordinal == place)
        tell_range(claim, true);
  }
}

/* A device's memory stays with the parent of a fork. */
void cuda_memory_restart(void) {
  state = (struct state){0};
  devices_restart();
}

void cuda_memory_reset(void) {
  lock_take(&lock);
  devices_each(devices_reset);
  devices_each(refusals_reset);
  if (state.gpu) *state.gpu = (struct capture_gpu){.record = state.gpu->record};
  lock_release(&lock);
}
