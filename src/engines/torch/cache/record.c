/* A cache is dormant until PyTorch reports a tensor or a failure on its device. Its other backends
 * report nothing, and their memory must not pass for an idle cache.
 *
 * The CUDA lock guards a cache. A tensor takes it only to start the cache, to end a refusal or to
 * raise the tensors at the device's peak. */
#include "engines/torch/cache/record.h"

#include <stdio.h>
#include <string.h>

#include "capture/writer.h"
#include "engines/torch/cache/format.h"
#include "engines/torch/cache/record_unmapped.h"
#include "features/cuda/record_listener.h"
#include "features/resident/record_holes.h"
#include "features/roles/record.h"
#include "record/blocks/blocks.h"
#include "record/blocks/failures.h"
#include "record/ledger/notes.h"
#include "record/ledger/observer.h"
#include "record/threads/callers.h"

struct cache {
  struct space *space;                  /* NULL while it is dormant */
  const struct device *device;          /* NULL until the driver is seen there */
  const struct device_library *library; /* that obtains the segments */
  struct capture_tensors *record;       /* once it has both a space and a device */
  int64_t peak_bytes;                   /* the device's, as last seen */
  bool at_peak;                         /* the device has not changed since it set that peak */
  bool refused_last;                    /* the device's latest refusal was the cache's */
  bool disagrees;
  struct unmapped unmapped;
  struct capture_unmapped *unmapped_record; /* there whenever `record` is */
  const struct thread *refused; /* refused by the driver, and has not yet reported the outcome */
  const struct thread *other_refused; /* the same, where another library asked the driver */
  int64_t driver_free_bytes, unattributed_bytes; /* at that refusal */
};

static struct cache caches[CUDA_MAX_DEVICES];
static bool caches_are_used; /* spares most forked children the writes */

/* The cache lets go of its lock while it asks again, so several threads may be doing that. */
static THREAD_LOCAL bool is_retrying;

static bool is_cache_library(const struct op *op) {
  return strcmp(op->name, CAPTURE_CACHE_LIBRARY) == 0;
}

static void open_record(struct cache *cache) {
  if (cache->record || !cache->space || !cache->device) return;
  space_set_inside(cache->space, cache->device->space);
  registry_lock();
  if (!cache->unmapped_record &&
      (cache->unmapped_record = capture_begin(RECORD_UNMAPPED, sizeof *cache->unmapped_record))) {
    cache->unmapped_record->space = cache->space->id;
    capture_commit();
  }
  struct capture_tensors *record =
      cache->unmapped_record ? capture_begin(RECORD_TENSORS, sizeof *record) : NULL;
  if (record) {
    record->space = cache->space->id;
    record->device_space = cache->device->space->id;
    capture_commit();
    PUBLISH(cache->record, record);
  }
  registry_unlock();
  if (!record) capture_lose(LOSS_NO_MEMORY);
}

/* NULL for pinned and managed memory. */
static struct cache *cache_of(const struct device *device) {
  if (!device->record) return NULL;
  struct cache *cache = &caches[device->record->ordinal];
  caches_are_used = true;
  cache->device = device;
  open_record(cache);
  return cache;
}

static int64_t segment_bytes(const struct cache *cache) {
  const struct device_library *library = ACQUIRE(cache->library);
  return library ? LOAD(library->record->live_bytes) : 0;
}

static int64_t mapped_tensor_bytes(const struct cache *cache) {
  return ledger_space_live(cache->space) - LOAD(cache->unmapped.bytes);
}

static void mark_peak(struct cache *cache) {
  if (!cache->record) return;
  STORE(cache->record->at_peak.tensor_bytes, mapped_tensor_bytes(cache));
  STORE(cache->unmapped_record->at_peak_bytes, cache->unmapped.bytes);
  STORE(cache->record->at_peak.foreign_bytes, LOAD(cache->record->foreign_bytes));
}

static void see_change(const struct device *device, const struct device_library *library) {
  struct cache *cache = cache_of(device);
  if (!cache) return;
  if (!cache->library && is_cache_library(library->op)) PUBLISH(cache->library, library);
  STORE(cache->at_peak, device->peak_bytes > cache->peak_bytes);
  cache->peak_bytes = device->peak_bytes;
  if (cache->at_peak) mark_peak(cache);
}

/* The cache itself unmaps only what is free, and does so too often for a search each time. */
static void follow_unmapped(struct cache *cache, const struct cuda_range *range, bool appears) {
  if (appears) {
    int64_t before = cache->unmapped.bytes;
    unmapped_remove(&cache->unmapped, cache->space, range->address, range->bytes);
    if (cache->at_peak && cache->unmapped.bytes < before) mark_peak(cache);
  } else if (range->unmapped_by && !is_cache_library(range->unmapped_by)) {
    unmapped_add(&cache->unmapped, cache->space, range->address, range->bytes);
  }
  STORE(cache->unmapped_record->now_bytes, cache->unmapped.bytes);
}

/* Expandable segments are mapped piece by piece, and a tensor may span the pieces. */
static void see_range(const struct cuda_range *range, bool appears) {
  struct cache *cache = cache_of(range->device);
  if (!cache || !cache->record) return;
  follow_unmapped(cache, range, appears);
  if (range->library != cache->library) return;
  if (range->is_mapping) STORE(cache->record->expandable, true);
  (!appears            ? holes_shrink
   : range->is_mapping ? holes_grow
                       : holes_reserve)(cache->space, range->address, range->bytes);
}

static bool see_refusal(const struct thread *thread, const struct device *device,
                        const struct op *library) {
  struct cache *cache = cache_of(device);
  if (!cache) return false;
  if (!(cache->refused_last = is_cache_library(library))) {
    STORE(cache->other_refused, thread);
    return false;
  }
  STORE(cache->refused, thread);
  is_retrying = true;
  cache->driver_free_bytes = cache->unattributed_bytes = -1;
  return cache->record;
}

/* A retry ends with a tensor or a failure, which only a cache that has started is sure to report.
 */
static bool would_retry(const struct device *device, const struct op *library) {
  const struct cache *cache = cache_of(device);
  return cache && cache->record && is_cache_library(library) && !is_retrying;
}

static bool see_reading(const struct device *device, size_t free_bytes, size_t total_bytes) {
  struct cache *cache = cache_of(device);
  if (!cache || !cache->refused_last) return false;
  cache->driver_free_bytes = (int64_t)free_bytes;
  cache->unattributed_bytes = (int64_t)(total_bytes - free_bytes) - device->live_bytes;
  return cache->record;
}

static void start_cache(struct cache *cache, int ordinal) {
  char name[16];
  (void)snprintf(name, sizeof name, "%d", ordinal);
  struct space *space = space_named(SPACE_DEVICE_POOL, "torch:cuda:", name);
  cuda_lock();
  if (space && !cache->space) {
    caches_are_used = true;
    PUBLISH(cache->space, space);
    open_record(cache);
    cuda_retell_ranges(ordinal);
  }
  cuda_unlock();
}

/* The event's cache, started if need be and updated with PyTorch's totals. NULL if there is no room
 * for its space. */
static struct cache *update_cache(const struct tensors_event *event) {
  struct cache *cache = &caches[event->ordinal];
  if (UNLIKELY(!ACQUIRE(cache->space))) start_cache(cache, event->ordinal);
  struct capture_tensors *record = ACQUIRE(cache->record);
  if (record) {
    int64_t foreign_bytes = (int64_t)event->reserved_bytes - segment_bytes(cache);
    STORE(record->foreign_bytes, GREATER(foreign_bytes, 0));
  }
  return ACQUIRE(cache->space) ? cache : NULL;
}

/* PyTorch reports under its device's lock, so the two totals are of the same moment. */
static void compare_totals(struct cache *cache, const struct tensors_event *event, int64_t live) {
  if (LIKELY(live == (int64_t)event->allocated_bytes) ||
      __atomic_exchange_n(&cache->disagrees, true, __ATOMIC_RELAXED))
    return;
  notes_warn("tensor_count_differs",
             "%s may be wrong: at one moment it held %lld bytes, and PyTorch's own count was %zu.",
             cache->space->name, (long long)live, event->allocated_bytes);
}

/* A device peaks when it hands out a segment, before the tensor that needs the segment exists. So
 * while the device stays at its peak, the figures at the peak follow the highest total of
 * tensors. */
static bool raises_peak(const struct cache *cache, int64_t live) {
  return LOAD(cache->at_peak) &&
         live - LOAD(cache->unmapped.bytes) > LOAD(cache->record->at_peak.tensor_bytes);
}

static void see_tensor(struct cache *cache, const struct tensors_event *event) {
  if (LIKELY(!unmapped_is_any(&cache->unmapped))) return;
  cuda_lock();
  unmapped_see_tensor(&cache->unmapped, cache->space, event->address, event->bytes);
  STORE(cache->unmapped_record->now_bytes, cache->unmapped.bytes);
  cuda_unlock();
}

void tensors_allocate(const struct thread *thread, const struct tensors_event *event) {
  is_retrying = false;
  struct cache *cache = update_cache(event);
  if (!cache) return;
  struct row *row = callers_row(cache->space, thread, event->caller);
  int64_t peak_before = LOAD(cache->space->record->peak_bytes);
  blocks_add(row, event->address, event->bytes);
  roles_add_tensor(row, event->address, event->bytes, peak_before);
  int64_t live = ledger_space_live(cache->space);
  compare_totals(cache, event, live);
  see_tensor(cache, event);
  if (UNLIKELY(LOAD(cache->other_refused) == thread)) STORE(cache->other_refused, NULL);
  if (!ACQUIRE(cache->record) || (!raises_peak(cache, live) && LOAD(cache->refused) != thread))
    return;
  cuda_lock();
  if (raises_peak(cache, live)) mark_peak(cache);
  if (cache->refused == thread) {
    STORE(cache->refused, NULL);
    BUMP(cache->record->recoveries, 1);
  }
  cuda_unlock();
}

/* A forked child may drop tensors that are its parent's. */
void tensors_free(const struct tensors_event *event) {
  struct cache *cache = ACQUIRE(caches[event->ordinal].space) ? update_cache(event) : NULL;
  if (!cache) return;
  if (!blocks_remove(cache->space, event->address)) capture_lose(LOSS_UNKNOWN_FREE);
  see_tensor(cache, event);
}

static void describe_failure(const struct cache *cache, bool refused, bool by_other) {
  struct capture_cache_failure *failure = &cache->record->failure;
  STORE(failure->complete, false);
  *failure = (struct capture_cache_failure){
      .refused = refused || by_other,
      .driver_free_bytes = refused ? cache->driver_free_bytes : -1,
      .unattributed_bytes = refused ? cache->unattributed_bytes : -1,
      .device_bytes = cache->device->live_bytes,
      .cache_bytes = segment_bytes(cache),
      .level = {mapped_tensor_bytes(cache), LOAD(cache->record->foreign_bytes)}};
  STORE(cache->unmapped_record->at_failure_bytes, cache->unmapped.bytes);
  size_t count = 0;
  for (const struct device_library *at = cache->device->libraries;
       at && count < COUNT_OF(failure->outsiders); at = at->next)
    if (at != cache->library && at->record->live_bytes)
      failure->outsiders[count++] =
          (struct capture_outsider){.op = at->op->id, .bytes = at->record->live_bytes};
  PUBLISH(failure->complete, true);
}

void tensors_fail(const struct thread *thread, const struct tensors_event *event) {
  is_retrying = false;
  struct cache *cache = update_cache(event);
  if (!cache) return;
  cuda_lock();
  bool refused = cache->refused == thread;
  if (refused) STORE(cache->refused, NULL);
  if (cache->record) describe_failure(cache, refused, LOAD(cache->other_refused) == thread);
  STORE(cache->other_refused, NULL);
  cuda_unlock();
  failures_add(callers_row(cache->space, thread, event->caller), event->bytes);
}

static void restart(void) {
  static const struct cuda_listener listener = {is_cache_library, see_change,  see_range,
                                                see_refusal,      see_reading, would_retry};
  cuda_listen(&listener);
  if (caches_are_used) memset(caches, 0, sizeof caches);
  caches_are_used = false;
}

static void reset(void) {
  cuda_lock();
  for (struct cache *cache = caches; cache < caches + COUNT_OF(caches); cache++) {
    if (!cache->device) continue;
    cache->peak_bytes = cache->device->peak_bytes;
    STORE(cache->at_peak, true);
    mark_peak(cache);
    if (!cache->record) continue;
    STORE(cache->record->recoveries, 0);
    STORE(cache->record->failure.complete, false);
  }
  cuda_unlock();
}

const struct observer tensors_observer = {.restart = restart, .reset = reset};
