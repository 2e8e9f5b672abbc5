/* A site says where in the program a block was made: its row, with a Python stack, a native stack,
 * both or neither. It is a 64-bit value that holds all of that, so sites need no table and no lock.
 * The stacks' own records belong to the features that take them.
 *
 * A large block of the heap, and every block of another space, is counted in its site exactly. The
 * heap's small blocks are sampled, and a sample counts with the bytes that it stands for. */
#pragma once

#include "capture/format.h"

enum {
  SITE_ROW_BITS = 18,
  SITE_PYTHON_BITS = 24,
  SITE_NATIVE_BITS = 16,
  CAPTURE_MAX_SITE_CELLS = 1 << 17,
};

/* SITE_SAMPLED is the highest bit of any site, so a row's exact sites sort before its samples. */
#define SITE_SAMPLED ((uint64_t)1 << 62)
#define SITE_INFERRED ((uint64_t)1 << 61) /* the Python stack is that of a thread that waited */
#define SITE_IMPORT ((uint64_t)1 << 60)   /* the Python stack ends in an import */
#define SITE_FOR_POOL ((uint64_t)1 << 59) /* a region whose blocks another space counts */

/* The marks of an inferred stack and of an import, as they come with the id of a Python stack. */
#define SITE_PYTHON_INFERRED ((uint32_t)1 << 31)
#define SITE_PYTHON_IMPORT ((uint32_t)1 << 30)

/* A stack's id is 0 for none. No site is 0, since row ids start at 1. */
static inline uint32_t site_row(uint64_t site) { return site % (1 << SITE_ROW_BITS); }

static inline uint32_t site_python(uint64_t site) {
  return (site >> SITE_ROW_BITS) % (1 << SITE_PYTHON_BITS);
}

static inline uint32_t site_native(uint64_t site) {
  return (site >> (SITE_ROW_BITS + SITE_PYTHON_BITS)) % (1 << SITE_NATIVE_BITS);
}

static inline bool site_is_sampled(uint64_t site) { return site & SITE_SAMPLED; }

static inline uint64_t site_with_python(uint64_t site, uint32_t marked_id) {
  return site | (uint64_t)(marked_id % (1 << SITE_PYTHON_BITS)) << SITE_ROW_BITS |
         (marked_id & SITE_PYTHON_INFERRED ? SITE_INFERRED : 0) |
         (marked_id & SITE_PYTHON_IMPORT ? SITE_IMPORT : 0);
}

static inline uint64_t site_with_native(uint64_t site, uint32_t id) {
  return site | (uint64_t)id << (SITE_ROW_BITS + SITE_PYTHON_BITS);
}

static inline uint64_t site_without_stacks(uint64_t site) {
  return site_row(site) | (site & (SITE_SAMPLED | SITE_FOR_POOL));
}

/* Present if sites are counted. */
struct capture_site_settings {
  struct capture_record record;
  int64_t min_exact_bytes;  /* smaller blocks of the heap are sampled */
  int64_t max_window_bytes; /* the most that one sample has stood for */
  uint64_t beyond_limit;    /* blocks that were counted without their stacks, for lack of room */
};

/* What one writer did at a site. seen_peak and at_peak_bytes work as in capture_cell. */
struct capture_site_cell {
  struct capture_record record;
  uint64_t site;
  int64_t seen_peak, at_peak_bytes, live_bytes;
  struct capture_counts counts;
  struct capture_counts baseline;
  int64_t before_teardown_bytes;
  uint64_t sample_bytes; /* the sizes of the heap's samples themselves, added up */
};

_Static_assert(offsetof(struct capture_site_cell, before_teardown_bytes) == 88,
               "the capture's layout is released");
