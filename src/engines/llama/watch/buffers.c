/* Keeps a record for each of ggml's buffers, and gives its block a role. */
#include <string.h>

#include "capture/writer.h"
#include "engines/llama/watch/llama.h"
#include "facts/facts.h"
#include "record/blocks/mappings.h"
#include "record/ledger/notes.h"

enum { MAX_BUFFERS = 256 };

static struct lock lock;
/* A forked child records the buffers that it makes or fills itself. */
static struct {
  uint32_t generation;
  size_t count;
  int64_t live_bytes, most_bytes;
  struct slot {
    const void *handle; /* NULL once it is freed */
    uintptr_t base;
    struct capture_ggml_buffer *record;
  } slots[MAX_BUFFERS];
} known;

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define EACH_SLOT(at) for (struct slot *at = known.slots; at < known.slots + known.count; at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Takes the lock. */
static struct slot *lock_and_find(const void *handle) {
  lock_take(&lock);
  if (known.generation != lock_generation()) {
    known.generation = lock_generation();
    known.count = known.live_bytes = known.most_bytes = 0;
  }
  EACH_SLOT(slot) if (slot->handle == handle) return slot;
  return NULL;
}

static struct slot *vacant_slot(void) {
  EACH_SLOT(slot) if (!slot->handle && !slot->record->is_at_peak) return slot;
  if (known.count == MAX_BUFFERS) return NULL;
  struct slot *slot = &known.slots[known.count];
  registry_lock();
  if ((slot->record = capture_begin(RECORD_GGML_BUFFER, sizeof *slot->record))) capture_commit();
  registry_unlock();
  known.count += slot->record != NULL;
  return slot->record ? slot : NULL;
}

static void retire(struct slot *slot) {
  if (!slot) return;
  known.live_bytes -= slot->record->bytes;
  slot->handle = NULL;
}

static void set_type(struct capture_ggml_buffer *record, const char *type) {
  strncpy(record->type, type, sizeof record->type - 1);
}

static int64_t mapped_weights(void) {
  int64_t bytes = 0;
  EACH_SLOT(slot) {
    if (slot->handle && slot->record->is_mapped && slot->record->purpose == GGML_WEIGHTS)
      bytes += slot->record->bytes;
  }
  return bytes;
}

/* Releases the lock, since roles have their own. */
static void unlock_and_label(const struct slot *slot) {
  uintptr_t base = slot->base;
  enum role role = ggml_purposes[slot->record->purpose].role;
  bool is_mapped = slot->record->is_mapped;
  int64_t mapped_bytes = mapped_weights();
  lock_release(&lock);
  if (is_mapped) facts_mapped(ROLE_WEIGHTS, mapped_bytes);
  if (!is_mapped && role != ROLE_OTHER) facts_block_role(base, role);
}

void ggml_add_buffer(const struct ggml_buffer *buffer) {
  facts_labels_will_come();
  bool is_mapped =
      buffer->is_borrowed && mappings_exist() && mappings_find(buffer->base).kind == MAPPING_FILE;
  retire(lock_and_find(buffer->handle)); /* its free may have been missed */
  struct slot *slot = vacant_slot();
  if (!slot) {
    lock_release(&lock);
    notes_warn("buffers_unnamed", "ggml has over %d buffers. The tensors of some are not named.",
               MAX_BUFFERS);
    if (!is_mapped) facts_block_role(buffer->base, ggml_purposes[buffer->purpose].role);
    return;
  }
  struct capture_ggml_buffer *record = slot->record;
  *slot = (struct slot){buffer->handle, buffer->base, record};
  memset(record->tensors, 0, sizeof record->tensors);
  record->purpose = buffer->purpose;
  record->is_mapped = is_mapped;
  record->bytes = (int64_t)buffer->bytes;
  set_type(record, buffer->type);
  known.live_bytes += record->bytes;
  if (known.live_bytes > known.most_bytes) {
    known.most_bytes = known.live_bytes;
    EACH_SLOT(each) each->record->is_at_peak = each->handle != NULL;
  }
  unlock_and_label(slot);
}

void ggml_remove_buffer(const void *handle) {
  retire(lock_and_find(handle));
  lock_release(&lock);
}

bool ggml_knows_buffer(const void *handle) {
  bool is_known = lock_and_find(handle);
  lock_release(&lock);
  return is_known;
}

void ggml_set_buffer_type(const void *handle, const char *type) {
  const struct slot *slot = lock_and_find(handle);
  if (slot) set_type(slot->record, type);
  lock_release(&lock);
}

void ggml_mark_weights(const void *handle) {
  const struct slot *slot = lock_and_find(handle);
  if (slot && slot->record->purpose == GGML_TENSORS) {
    slot->record->purpose = GGML_WEIGHTS;
    unlock_and_label(slot);
  } else {
    lock_release(&lock);
  }
}

void ggml_place_tensor(const void *handle, struct capture_ggml_tensors *tensor) {
  const struct slot *slot = lock_and_find(handle);
  if (slot) {
    tensor->offset -= slot->base;
    ggml_keep_tensor(slot->record, tensor);
  }
  lock_release(&lock);
}
