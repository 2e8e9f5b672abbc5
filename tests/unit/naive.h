/* Drives the recorder with random calls, beside a model that keeps every figure in the plainest
 * way. Addresses are made up, since the recorder never reads a block. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"
#include "record/blocks/heap.h"
#include "record/ledger/invariants.h"
#include "record/ledger/state.h"
#include "record/recorder.h"

/* Op 0 is untagged; 1 to 4 are "0" to "3"; the rest are two of those, nested. */
enum { NAMES = 4, OPS = 1 + NAMES + NAMES * NAMES, SLOTS = 600, CLASSES = 5 };
static const int64_t naive_limits[CLASSES] = {64, 1000, 16384, 100000, INT64_MAX};
#define NAIVE_CLASSES "MEMSPY_SIZE_CLASSES=64,1000,16K,100000"

struct naive_level {
  int64_t live, peak, at_peak, blocks, allocs, frees, total, failures;
};

static struct {
  struct naive_level space, ops[OPS], classes[CLASSES];
  int64_t class_bytes[CLASSES];
  struct {
    int64_t bytes;
    int op;
    bool used;
  } slots[SLOTS];
} naive;

/* Neighbours 8 bytes apart, in regions that collide in the directory. */
static void *naive_address(uint32_t slot) {
  uintptr_t region = (uintptr_t)(slot % 3) << 37;
  return (void *)(0x10000000 + region + (uintptr_t)slot / 3 * 0x40008);
}

static void naive_change(struct naive_level *level, int64_t amount, int blocks) {
  level->live += blocks * amount;
  level->blocks += blocks;
  level->allocs += blocks > 0;
  level->frees += blocks < 0;
  level->total += blocks > 0 ? amount : 0;
  level->peak = GREATER(level->peak, level->live);
}

static void naive_count(int op, int64_t bytes, int blocks) {
  int64_t peak = naive.space.peak;
  size_t index = 0;
  while (bytes > naive_limits[index]) index++;
  naive_change(&naive.space, bytes, blocks);
  naive_change(&naive.ops[op], bytes, blocks);
  naive_change(&naive.classes[index], 1, blocks);
  naive.class_bytes[index] += blocks * bytes;
  for (int i = 0; i < OPS && naive.space.peak > peak; i++) naive.ops[i].at_peak = naive.ops[i].live;
}

static inline void naive_reset_level(struct naive_level *level) {
  *level = (struct naive_level){level->live, level->live, level->live, level->blocks};
}

static inline void naive_reset(void) {
  GUARDED(guard) recorder_reset();
  naive_reset_level(&naive.space);
  for (int i = 0; i < OPS; i++) naive_reset_level(&naive.ops[i]);
  for (int i = 0; i < CLASSES; i++) naive_reset_level(&naive.classes[i]);
}

static void naive_push(uint32_t name) {
  GUARDED(guard) tags_push(guard.thread, OP_TAG, (char[]){(char)('0' + name), 0});
}

/* One call under a random tag. `lean` is the chance in 100 that it tries to allocate. */
static void naive_call(uint64_t *seed, uint32_t lean) {
  uint32_t depth = host_random(seed, 3), slot = host_random(seed, SLOTS);
  uint32_t outer = host_random(seed, NAMES), inner = host_random(seed, NAMES);
  int op = (int)(depth == 0 ? 0 : depth == 1 ? 1 + outer : 1 + NAMES + outer * NAMES + inner);
  if (depth > 0) naive_push(outer);
  if (depth > 1) naive_push(inner);

  static const uint32_t scales[] = {1, 70, 70, 1100, 1100, 1100, 17000, 200000};
  int64_t bytes = host_random(seed, scales[host_random(seed, COUNT_OF(scales))]);
  if (host_random(seed, 50) == 0) bytes = 16381 + host_random(seed, 5); /* the word's limit */
  void *address = naive_address(slot);
  bool allocates = host_random(seed, 100) < lean, used = naive.slots[slot].used;
  local.last_block = NULL;
  if (host_random(seed, 200) == 0) {
    heap_add(NULL, (size_t)bytes, naive_call);
    naive.space.failures++;
    naive.ops[op].failures++;
  } else if (allocates != used || (used && host_random(seed, 10) == 0)) {
    if (used) naive_count(naive.slots[slot].op, naive.slots[slot].bytes, -1);
    if (used && allocates) heap_settle(address, heap_detach(address), true);
    if (used && !allocates) heap_remove(address);
    if (allocates) {
      heap_add(address, (size_t)bytes, naive_call);
      naive_count(naive.slots[slot].op = op, naive.slots[slot].bytes = bytes, 1);
    }
    naive.slots[slot].used = allocates;
  }
  while (depth--) GUARDED(guard) tags_pop(guard.thread);
}

static int naive_op_of(struct report_path path) {
  if (path.depth == 0) return 0;
  int outer = *path.names[0] - '0';
  return path.depth == 1 ? 1 + outer : 1 + NAMES + outer * NAMES + *path.names[1] - '0';
}

#define assert_within(value, expected, error) assert_in_range(llabs((value) - (expected)), 0, error)

static void naive_check_invariants(void) {
  const char *fault = invariants_find_level_fault(recorder.heap);
  for (const struct ledger *at = recorder.heap->ledgers; at && !fault; at = at->next)
    fault = invariants_find_fault(at);
  if (fault) fail_msg("This no longer holds: %s", fault);
}

/* Returns peak_error_bytes. */
static int64_t naive_compare(void) {
  naive_check_invariants();
  struct arena arena = host_arena();
  const struct report_space *heap = report_find_space(host_read(&arena), "heap");
  int64_t error = heap->peak_error_bytes;
  assert_int_equal(heap->live_bytes, naive.space.live);
  assert_int_equal(heap->live_blocks, naive.space.blocks);
  assert_int_equal(heap->allocs, naive.space.allocs);
  assert_int_equal(heap->frees, naive.space.frees);
  assert_int_equal(heap->total_bytes, naive.space.total);
  assert_int_equal(heap->failures, naive.space.failures);
  assert_within(heap->peak_bytes, naive.space.peak, error);
  assert_within(heap->at_peak_bytes, naive.space.peak, error);
  for (const struct report_op *op = heap->ops; op < heap->ops + heap->op_count; op++) {
    const struct naive_level *expected = &naive.ops[naive_op_of(op->path)];
    assert_int_equal(op->live_bytes, expected->live);
    assert_int_equal(op->live_blocks, expected->blocks);
    assert_int_equal(op->allocs, expected->allocs);
    assert_int_equal(op->frees, expected->frees);
    assert_int_equal(op->total_bytes, expected->total);
    assert_int_equal(op->failures, expected->failures);
    assert_within(op->peak_bytes, expected->peak, error);
    if (!error) assert_int_equal(op->at_peak_bytes, expected->at_peak);
  }
  assert_int_equal(heap->class_count, CLASSES);
  for (int i = 0; i < CLASSES; i++) {
    const struct report_class *found = &heap->classes[i];
    assert_int_equal(found->allocs, naive.classes[i].allocs);
    assert_int_equal(found->used_blocks, naive.classes[i].live);
    assert_int_equal(found->requested_bytes, naive.class_bytes[i]);
    assert_within(found->total_blocks, naive.classes[i].peak, found->total_blocks_error);
  }
  arena_free(&arena);
  return error;
}
