#include "features/resident/record_lists.h"

#include <string.h>

#include "capture/writer.h"
#include "record/blocks/mappings.h"
#include "record/ledger/state.h"
#include "record/sites/sites.h"

/* Two for each list, so that a kill while one is written leaves the other. */
static struct slot {
  struct capture_owner_list *record;
  size_t capacity;
} slots[LIST_KINDS][2];

/* NULL without memory. */
static struct capture_owner_list *open_slot(enum capture_list list, uint64_t serial, size_t count) {
  struct slot *slot = &slots[list][serial % 2];
  if (slot->record) STORE(slot->record->serial, 0);
  if (slot->record && count <= slot->capacity) return slot->record;
  size_t capacity = LESSER(2 * count, OWNERS_SLOTS);
  registry_lock();
  struct capture_owner_list *made =
      capture_begin(RECORD_OWNER_LIST, sizeof *made + capacity * sizeof *made->owners);
  if (made) {
    made->list = list;
    capture_commit();
    *slot = (struct slot){made, capacity};
  }
  registry_unlock();
  return made;
}

static void keep(enum capture_list list, uint64_t serial, const struct owners *owners,
                 bool (*belongs)(const struct capture_owner *)) {
  const struct capture_owner *end = owners->items + owners->count;
  size_t count = 0;
  for (const struct capture_owner *at = owners->items; at < end; at++) count += belongs(at);
  struct capture_owner_list *record = open_slot(list, serial, count);
  if (!record) return;
  record->count = 0;
  for (const struct capture_owner *at = owners->items; at < end; at++)
    if (belongs(at)) record->owners[record->count++] = *at;
  record->unlisted_bytes = owners->unlisted_bytes;
  memcpy(record->file_sites, owners->file_sites, sizeof record->file_sites);
  PUBLISH(record->serial, serial);
}

/* A thread that frees what another has allocated has a cell below zero. */
static void add_live(uint64_t site, int64_t live_bytes, void *owners) {
  if (!live_bytes) return;
  const struct space *space = space_row_by_id(site_row(site))->space;
  const struct space *outer = space->inside ? space->inside : space;
  if (outer != recorder.heap && (outer == space || outer != mappings_space())) return;
  /* Imports have thousands of stacks, and are shown as one. */
  if (site & SITE_IMPORT) site = site_without_stacks(site) | SITE_IMPORT;
  owners_add(owners, (struct capture_owner){site, OWNED_LIVE, .size_bytes = live_bytes});
}

static bool holds_something(const struct capture_owner *owner) { return owner->size_bytes > 0; }

void lists_keep_near_peak(struct owners *owners, uint64_t serial) {
  sites_each(add_live, owners);
  keep(LIST_NEAR_PEAK, serial, owners, holds_something);
}

static bool is_partly_absent(const struct capture_owner *owner) {
  return owners_absent_bytes(owner) > 0;
}

void lists_keep_absent(const struct owners *owners, uint64_t serial) {
  keep(LIST_ABSENT, serial, owners, is_partly_absent);
}

void lists_withdraw(void) {
  for (size_t list = 0; list < LIST_KINDS; list++)
    for (struct slot *slot = slots[list]; slot < slots[list] + 2; slot++)
      if (slot->record) STORE(slot->record->serial, 0);
}

void lists_restart(void) { memset(slots, 0, sizeof slots); }
