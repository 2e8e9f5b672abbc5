/* Spaces, their rows and their ledgers, which point at each other. */
#pragma once

#include "capture/format.h"
#include "guest/lock.h"
#include "guest/private_memory.h"
#include "guest/table.h"
#include "record/ledger/cells.h"

/* The row and the size class whose frees a writer may leave unpublished (levels.h). */
struct deferral {
  bool active; /* it is on its space's list. Other threads clear it, under the registry lock. */
  struct row *row;
  struct capture_cell *cell;
  size_t bytes, class_index;
  struct ledger *next;
};

struct ledger {
  struct capture_ledger *record; /* NULL until its first block */
  const int64_t *space_peak;
  struct cells cells;
  struct space *space;
  int64_t bytes_at_tick;
  struct table sites; /* owner: the struct capture_site_cell */
  struct capture_site_cell *last_site;
  /* How often in a row its last large block has been allocated and freed in turn. */
  struct {
    const struct capture_cell *cell;
    int64_t bytes; /* negative for a free */
    uint64_t count;
  } repeat;
  struct deferral deferral;
  size_t unchecked_calls;
  struct ledger *next; /* in its space */
};

enum { SPACE_ROW_BITS = 18, SPACE_MAX_SPACES = 256 };

struct space {
  uint32_t id;
  enum space_kind kind;
  enum space_source source;
  const struct space *inside; /* the space that it is carved from, or NULL */
  struct capture_space *record;
  struct ledger *ledgers; /* lists that only grow */
  struct row *rows;
  struct row *overflow_row;
  int64_t writer_count;
  int64_t witness_count; /* writers, and others who set triggers. Under the registry lock. */
  bool holds_samples;    /* a sampled space is carved from it */
  bool is_of_driver;     /* a driver owns its blocks, and they are not listed by address */
  bool tells_frees;      /* an observer follows some of its blocks */
  struct ledger *deferring;

  /* The one writer of a space other than the heap. */
  struct lock lock;
  struct ledger ledger;
  struct table blocks;    /* owner: the block's site */
  int64_t quiet_until_ns; /* of a sampled space: see blocks.c */

  char name[CAPTURE_MAX_NAME + 1];
};

struct row_cell {
  struct capture_cell *record;
  struct row_cell *next;
};

struct row {
  uint32_t id;
  uint32_t generation; /* of the capture that has its record. All below `op` holds for that only. */
  bool startup;
  struct space *space;
  struct row *next_in_op;
  struct op *op;
  struct capture_row *record;
  struct row_cell *cells; /* one for each writer that has used it; a list that only grows */
  struct row *next_in_space;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its first argument */
#define ROW_EACH_CELL(at, row) \
  for (const struct row_cell *at = ACQUIRE((row)->cells); (at); (at) = (at)->next)
/* NOLINTEND(bugprone-macro-parentheses) */
