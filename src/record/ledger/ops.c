#include "record/ledger/ops.h"

#include <string.h>

#include "base/secrets.h"
#include "base/utf8.h"
#include "capture/writer.h"
#include "guest/lock.h"
#include "guest/private_memory.h"

#define HASH_NONFATAL_OOM 1
#define uthash_malloc(bytes) private_alloc(bytes)
#define uthash_free(start, bytes) ((void)0)
#include <uthash.h>

/* Libraries and the fixed ops have room of their own, so that tags cannot crowd them out. */
enum { SPARE_OPS = 4096 };

struct entry {
  UT_hash_handle hh;
  struct op *op;
};

static struct entry *table;
static bool table_is_changing;
static struct private_array by_id;
static uint32_t op_count, tag_count;
static struct op *root, *overflow;

static bool index_op(struct op *op) {
  struct entry *entry = private_alloc(sizeof *entry);
  if (!entry) return false;
  entry->op = op;
  /* The fences keep these stores in order, for a child that another thread forks meanwhile. */
  table_is_changing = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  HASH_ADD_KEYPTR_BYHASHVALUE(hh, table, &op->key, sizeof op->key + op->name_length, op->hash,
                              entry);
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  table_is_changing = false;
  return entry->hh.tbl;
}

/* Under the registry lock, once its parent is written. */
static bool write_one(struct op *op) {
  /* Off the stack, which may be small. The registry lock guards them. */
  static char given[CAPTURE_MAX_NAME + 1], name[CAPTURE_MAX_NAME + sizeof "..."];
  *(char *)mempcpy(given, op->name, op->name_length) = 0;
  secrets_mask_name(name, sizeof name, given);
  size_t name_bytes = strlen(name) + 1;
  if (capture_header->forked) {
    struct capture_numbered_op *record =
        capture_begin(RECORD_NUMBERED_OP, sizeof *record + name_bytes);
    if (!record) return false;
    record->id = op->id;
    record->parent = op->key.parent;
    record->kind = ops_whole_kind(op);
    memcpy(record->name, name, name_bytes);
  } else {
    struct capture_op *record = capture_begin(RECORD_OP, sizeof *record + name_bytes);
    if (!record) return false;
    record->parent = op->key.parent;
    record->kind = ops_whole_kind(op);
    memcpy(record->name, name, name_bytes);
  }
  capture_commit();
  PUBLISH(op->generation, lock_generation());
  return true;
}

static bool is_written(const struct op *op) { return ACQUIRE(op->generation) == lock_generation(); }

bool ops_write(struct op *op) {
  if (LIKELY(is_written(op))) return true;
  registry_lock();
  for (bool fits = true; fits && !is_written(op);) {
    struct op *outermost = op;
    while (outermost->parent && !is_written(outermost->parent)) outermost = outermost->parent;
    fits = write_one(outermost);
  }
  registry_unlock();
  return is_written(op);
}

static struct op *add(const struct op *draft) {
  size_t bytes = sizeof *draft + draft->name_length;
  struct op *op = private_alloc(bytes + 1);
  if (!op || !private_array_reserve(&by_id, op_count)) return NULL;
  memcpy(op, draft, bytes);
  op->id = op_count;
  if (!ops_write(op)) return NULL;
  private_array_set(&by_id, op->id, op);
  PUBLISH(op_count, op_count + 1);
  return index_op(op) ? op : NULL;
}

struct op *ops_intern(struct op *parent, enum capture_op_kind kind, const char *name,
                      size_t length) {
  static union {
    struct op op;
    char room[sizeof(struct op) + CAPTURE_MAX_NAME];
  } draft;
  if (!parent) parent = root;
  if (parent && parent == overflow) return overflow;
  uint32_t parent_id = parent ? parent->id : 0;

  registry_lock();
  draft.op = (struct op){.depth = parent ? parent->depth + 1 : 0,
                         .parent = parent,
                         .hash = ops_hash(parent_id, name, length),
                         .name_length = (uint16_t)length,
                         .kind = (uint8_t)kind,
                         .role = (tag_role)(kind >> OP_ROLE_SHIFT),
                         .key = {parent_id, kind == OP_LIBRARY}};
  memcpy(draft.room + offsetof(struct op, name), name, length);
  struct entry *entry;
  HASH_FIND_BYHASHVALUE(hh, table, &draft.op.key, sizeof draft.op.key + length, draft.op.hash,
                        entry);
  struct op *op = entry ? entry->op : NULL;
  if (op) ops_write(op);
  bool counted = kind != OP_LIBRARY && overflow;
  if (!op && (counted ? tag_count < CAPTURE_MAX_OPS : op_count - tag_count < SPARE_OPS)) {
    op = add(&draft.op);
    tag_count += op && counted;
  }
  registry_unlock();
  if (!op) capture_lose(LOSS_TOO_MANY_OPS);
  return op ? op : overflow;
}

bool ops_restart(void) {
  static const char overflow_name[] = "(ops beyond the limit)";
  if (table_is_changing) {
    table = NULL;
    for (uint32_t id = 0; id < op_count; id++)
      if (!index_op(private_array_get(&by_id, id))) return false;
  }
  if (!root) root = ops_intern(NULL, OP_TAG, "", 0);
  if (root && !overflow) overflow = ops_intern(root, OP_TAG, overflow_name, strlen(overflow_name));
  return overflow && ops_write(overflow);
}

struct op *ops_overflow(void) {
  return overflow;
}

struct op *ops_by_id(uint32_t id) {
  struct op *op = private_array_get(&by_id, id);
  if (op) ops_write(op);
  return op;
}

HOT const char *ops_clean_name(const char *name, size_t *length) {
  if (UNLIKELY(!name || !*name)) {
    capture_lose(LOSS_NAME_MISSING);
    name = name ? "(empty)" : "(null)";
  }
  *length = strnlen(name, CAPTURE_MAX_NAME + 1);
  if (UNLIKELY(*length > CAPTURE_MAX_NAME)) {
    capture_lose(LOSS_NAME_CUT);
    *length = utf8_cut(name, CAPTURE_MAX_NAME);
  }
  return name;
}
