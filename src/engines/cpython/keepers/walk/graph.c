#include "engines/cpython/keepers/walk/graph.h"

#include <string.h>

#include "base/sys.h"
#include "guest/private_memory.h"

enum {
  FIRST_SLOT_BITS = 12,
  TAG_SHIFT = 10,
  NODES_BYTES = GRAPH_MAX_NODES * sizeof(struct node),
  SLOTS_BYTES = 2 * GRAPH_MAX_NODES * sizeof(uint32_t),
  WORK_BETWEEN_CLOCKS = 1 << 14,
};

static const uint32_t ID_MASK = GRAPH_MAX_NODES - 1;

struct graph graph;

/* Only the slots in use are touched, so a small look takes little memory. */
static uint32_t *slots;
static unsigned slot_bits, work_done;
static int64_t began_ns, limit_ns;
static clockid_t clock_id;

bool graph_open(int64_t time_limit_ns) {
  if (!(graph.nodes = private_map(NODES_BYTES + SLOTS_BYTES))) return false;
  slots = (uint32_t *)(graph.nodes + GRAPH_MAX_NODES);
  /* By CPU time, a busy machine gives the same answer. That clock takes a system call. */
  clock_id = sys_is_restricted() ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
  began_ns = sys_clock_ns(clock_id);
  limit_ns = time_limit_ns;
  graph_clear(GRAPH_MAX_NODES);
  return true;
}

void graph_shorten(int64_t time_limit_ns) { limit_ns = LESSER(limit_ns, time_limit_ns); }

void graph_clear(uint32_t node_limit) {
  slot_bits = FIRST_SLOT_BITS;
  memset(slots, 0, sizeof *slots << slot_bits);
  graph.count = 1;
  graph.limit = LESSER(node_limit, GRAPH_MAX_NODES);
  graph.is_cut_short = sys_clock_ns(clock_id) - began_ns > limit_ns;
}

int64_t graph_close(void) {
  private_unmap(graph.nodes, NODES_BYTES + SLOTS_BYTES);
  return sys_clock_ns(clock_id) - began_ns;
}

/* A slot holds a node's id, and above it bits of its hash. Those spare most looks at other nodes.
 */
ALWAYS_INLINE uint32_t *slot_of(uintptr_t address, uint32_t *tag) {
  uint64_t hash = address * 0x9E3779B97F4A7C15;
  size_t at = hash >> (64 - slot_bits);
  *tag = (uint32_t)(hash >> TAG_SHIFT) & ~ID_MASK;
  while (slots[at] &&
         ((slots[at] & ~ID_MASK) != *tag || graph.nodes[slots[at] & ID_MASK].address != address))
    at = (at + 1) & (((size_t)1 << slot_bits) - 1);
  return &slots[at];
}

uint32_t graph_find(uintptr_t address) {
  uint32_t tag;
  return *slot_of(address, &tag) & ID_MASK;
}

struct node *graph_add(uintptr_t address) {
  uint32_t tag, *slot = slot_of(address, &tag);
  if (*slot) return NULL;
  if (graph.count == graph.limit) {
    graph.is_cut_short = true;
    return NULL;
  }
  *slot = tag | graph.count;
  struct node *node = &graph.nodes[graph.count++];
  *node = (struct node){address};
  if (2 * graph.count > 1U << slot_bits) {
    slot_bits = LESSER(slot_bits + 2, (unsigned)__builtin_ctz(2 * GRAPH_MAX_NODES));
    memset(slots, 0, sizeof *slots << slot_bits);
    for (uint32_t id = 1; id < graph.count; id++) {
      slot = slot_of(graph.nodes[id].address, &tag);
      *slot = tag | id;
    }
  }
  return node;
}

bool graph_spend(unsigned work) {
  if (UNLIKELY((work_done += work) >= WORK_BETWEEN_CLOCKS)) {
    work_done = 0;
    graph.is_cut_short |= sys_clock_ns(clock_id) - began_ns > limit_ns;
  }
  return !graph.is_cut_short;
}

int64_t graph_run_apart(void (*job)(void), int64_t time_limit_ns) {
  int64_t start_ns = sys_clock_ns(clock_id), look_limit_ns = limit_ns;
  bool was_cut_short = graph.is_cut_short;
  limit_ns = start_ns - began_ns + time_limit_ns;
  graph.is_cut_short = false;
  job();
  int64_t taken_ns = sys_clock_ns(clock_id) - start_ns;
  limit_ns = look_limit_ns + taken_ns;
  graph.is_cut_short = was_cut_short;
  return taken_ns;
}
