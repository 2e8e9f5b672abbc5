#include "features/cuda/record_devices.h"

#include <stdio.h>

#include "base/sys.h"
#include "capture/writer.h"
#include "record/ledger/notes.h"

enum { PLACES = CUDA_MAX_DEVICES - CUDA_MANAGED };

static struct device *devices[PLACES];

static struct device *add_device(int place) {
  char ordinal[16];
  (void)snprintf(ordinal, sizeof ordinal, "%d", place);
  struct space *space = space_named(place == CUDA_PINNED ? SPACE_HOST : SPACE_DEVICE, "cuda:",
                                    place == CUDA_PINNED    ? "pinned"
                                    : place == CUDA_MANAGED ? "managed"
                                                            : ordinal);
  struct device *device = space ? private_alloc(sizeof *device) : NULL;
  if (!device) return NULL;
  device->space = space;
  STORE(space->is_of_driver, true);
  if (place < 0) return device;
  if (!(device->record = capture_begin(RECORD_DEVICE, sizeof *device->record))) return NULL;
  device->record->space = space->id;
  device->record->ordinal = (uint32_t)place;
  device->record->follows_retries = true;
  capture_commit();
  return device;
}

struct device *devices_at(int place) {
  if (place < CUDA_MANAGED || place >= CUDA_MAX_DEVICES) {
    notes_warn("cuda_device_unknown",
               "Some CUDA memory was not counted: its device is unknown, or beyond the first %d.",
               CUDA_MAX_DEVICES);
    return NULL;
  }
  struct device **device = &devices[place - CUDA_MANAGED];
  if (UNLIKELY(!*device)) {
    registry_lock();
    if (!(*device = add_device(place))) capture_lose(LOSS_NO_MEMORY);
    registry_unlock();
  }
  return *device;
}

static struct device_library *add_library(struct device *device, struct op *op) {
  struct device_library *library = private_alloc(sizeof *library);
  if (!library) return NULL;
  *library = (struct device_library){op, NULL, device->libraries};
  if (!(library->record = capture_begin(RECORD_DEVICE_LIBRARY, sizeof *library->record)))
    return NULL;
  library->record->space = device->space->id;
  library->record->op = op->id;
  capture_commit();
  return device->libraries = library;
}

struct device_library *devices_library(struct device *device, struct op *op) {
  struct device_library *library = device->libraries;
  while (library && library->op != op) library = library->next;
  if (UNLIKELY(!library)) {
    registry_lock();
    if (!(library = add_library(device, op))) capture_lose(LOSS_NO_MEMORY);
    registry_unlock();
  }
  return library;
}

static void mark_peak(struct device *device) {
  device->peak_bytes = device->live_bytes;
  for (struct device_library *library = device->libraries; library; library = library->next)
    STORE(library->record->at_peak_bytes, library->record->live_bytes);
}

void devices_change(struct device *device, struct device_library *library, int64_t bytes) {
  struct capture_device_library *record = library->record;
  BUMP(record->live_bytes, bytes);
  STORE(record->peak_bytes, GREATER(record->peak_bytes, record->live_bytes));
  device->live_bytes += bytes;
  if (device->live_bytes > device->peak_bytes) mark_peak(device);
}

void devices_add_reading(struct device *device, size_t free_bytes, size_t total_bytes,
                         bool at_failure) {
  struct capture_reading *readings = device->record->readings;
  struct capture_reading reading = {sys_clock_ns(CLOCK_MONOTONIC),
                                    (int64_t)(total_bytes - free_bytes), (int64_t)total_bytes,
                                    device->live_bytes};
  readings[READING_LATEST] = reading;
  if (reading.used_bytes >= readings[READING_FULLEST].used_bytes)
    readings[READING_FULLEST] = reading;
  if (at_failure) readings[READING_AT_FAILURE] = reading;
}

void devices_each(void (*visit)(struct device *device)) {
  for (size_t i = 0; i < PLACES; i++)
    if (devices[i]) visit(devices[i]);
}

void devices_restart(void) {
  for (size_t i = 0; i < PLACES; i++)
    if (devices[i]) devices[i] = NULL;
}

void devices_reset(struct device *device) {
  mark_peak(device);
  for (struct device_library *library = device->libraries; library; library = library->next)
    STORE(library->record->peak_bytes, library->record->live_bytes);
  if (!device->record) return;
  STORE(device->record->survived_refusals, 0);
  for (size_t moment = 0; moment < READING_MOMENTS; moment++)
    device->record->readings[moment] = (struct capture_reading){0};
}
