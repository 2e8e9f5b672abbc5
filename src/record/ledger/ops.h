/* The op table: a tree of tags, with the libraries that call untagged beside its top level.
 * Ops are never removed, and keep their ids in a forked child. */
#pragma once

#include <string.h>

#include "capture/format.h"

struct op {
  uint32_t id, depth;
  uint32_t generation; /* of the capture that has its record */
  struct op *parent;
  struct row *rows; /* a list that only grows */
  uint32_t hash;    /* of the key */
  uint16_t name_length;
  uint8_t kind; /* an enum capture_op_kind. The first use of a path decides it, and the role. */
  tag_role role;
  struct {
    uint32_t parent, is_library;
  } key; /* the name follows it directly, and is part of it */
  char name[];
};

/* Begins a new capture's ops, and makes the fixed ones at first. */
bool ops_restart(void);

/* A forked child writes an op into its capture when it first uses it. The functions here that give
 * an op see to that. Call this for one that was kept from before. Returns false without memory. */
bool ops_write(struct op *op);

/* Where everything goes that would need an op or a row beyond the limits. */
struct op *ops_overflow(void);

/* NULL for an unknown id. Id 0 is the root. */
struct op *ops_by_id(uint32_t id);

/* Finds or adds a child of `parent`, which is NULL for the root. Never fails: beyond a limit it
 * gives ops_overflow(). `length` is at most CAPTURE_MAX_NAME. */
struct op *ops_intern(struct op *parent, enum capture_op_kind kind, const char *name,
                      size_t length);

/* Replaces a NULL or empty name, and gives the length to which a long one is cut. */
const char *ops_clean_name(const char *name, size_t *length);

ALWAYS_INLINE uint32_t ops_hash(uint32_t parent, const char *name, size_t length) {
  const uint64_t odd = 0x9E3779B97F4A7C15;
  uint64_t hash = (parent + length * odd) * odd, word = 0;
  if (length < sizeof word) {
    for (size_t i = 0; i < length; i++) word = word << 8 | (unsigned char)name[i];
  } else {
    for (size_t i = 0; i + sizeof word < length; i += sizeof word) {
      memcpy(&word, name + i, sizeof word);
      hash = (hash ^ word) * odd;
      hash ^= hash >> 32;
    }
    memcpy(&word, name + length - sizeof word, sizeof word);
  }
  hash = (hash ^ word) * odd;
  return (uint32_t)(((hash ^ hash >> 32) * odd) >> 32);
}

static inline enum capture_op_kind ops_stated(enum tag_kind kind) {
  return (enum capture_op_kind)(OP_STATED_TAG + kind);
}

/* `op` may be NULL or a library. */
static inline enum tag_kind ops_kind(const struct op *op) {
  return op && op->kind >= OP_STATED_TAG ? (enum tag_kind)(op->kind - OP_STATED_TAG) : TAG_USER;
}

/* Its kind and its role together, as ops_intern takes them and its record has them. */
static inline enum capture_op_kind ops_whole_kind(const struct op *op) {
  return (enum capture_op_kind)(op->kind | op->role << OP_ROLE_SHIFT);
}
