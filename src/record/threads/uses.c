#include "record/threads/uses.h"

#include "capture/writer.h"
#include "guest/private_memory.h"

enum { MIN_SLOTS = 32, MAX_USES_AT_ONCE = 64 };

static struct op_use **slot_at(const struct op_uses *uses, uint32_t hash) {
  return &uses->slots[hash & (uses->capacity - 1)];
}

static void put(struct op_uses *uses, struct op_use *use) {
  uint32_t at = use->op->hash;
  while (*slot_at(uses, at)) at++;
  *slot_at(uses, at) = use;
}

static bool make_room(struct op_uses *uses) {
  if (uses->room == uses->room_end) {
    size_t count = LESSER(uses->count + 4, MAX_USES_AT_ONCE);
    struct op_use *room = private_alloc(count * sizeof *room);
    if (!room) return false;
    uses->room = room;
    uses->room_end = room + count;
  }
  if (2 * uses->count < uses->capacity) return true;
  struct op_uses larger = {.capacity = GREATER(2 * uses->capacity, MIN_SLOTS)};
  if (!(larger.slots = private_alloc(larger.capacity * sizeof(struct op_use *)))) return false;
  for (uint32_t i = 0; i < uses->capacity; i++)
    if (uses->slots[i]) put(&larger, uses->slots[i]);
  uses->slots = larger.slots;
  uses->capacity = larger.capacity;
  return true;
}

struct op_use *uses_of(struct op_uses *uses, struct op *op) {
  struct op_use *use;
  for (uint32_t at = op->hash; uses->count && (use = *slot_at(uses, at)); at++)
    if (use->op == op) return use;
  if (op != ops_overflow()) {
    if (make_room(uses)) {
      use = uses->room++;
      use->op = op;
      put(uses, use);
      uses->count++;
      return use;
    }
    capture_lose(LOSS_NO_MEMORY);
  }
  uses->overflow.op = ops_overflow();
  return &uses->overflow;
}

ALWAYS_INLINE struct op_use *search(const struct op_uses *uses, const struct op *parent,
                                    const char *name, size_t length) {
  uint32_t parent_id = parent ? parent->id : 0, hash = ops_hash(parent_id, name, length);
  struct op_use *use;
  for (uint32_t at = hash; uses->count && (use = *slot_at(uses, at)); at++) {
    const struct op *op = use->op;
    if (op->hash == hash && op->key.parent == parent_id && op->name_length == length &&
        memcmp(op->name, name, length) == 0)
      return use;
  }
  return NULL;
}

struct op_use *uses_search(const struct op_uses *uses, const struct op *parent, const char *name) {
  return search(uses, parent, name, strlen(name));
}

HOT struct op_use *uses_find(struct op_uses *uses, struct op *parent, enum capture_op_kind kind,
                             const char *name) {
  size_t length;
  name = ops_clean_name(name, &length);
  return search(uses, parent, name, length)
             ?: uses_of(uses, ops_intern(parent, kind, name, length));
}
