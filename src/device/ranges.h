/* The addresses that have been handed out. Device memory is host address space, which takes no RAM
 * until something is written to it. */
#pragma once

#include "base/base.h"

enum range_kind { RANGE_DEVICE, RANGE_RESERVED, RANGE_MANAGED, RANGE_PINNED, RANGE_REGISTERED };

struct range {
  uint64_t start;
  size_t bytes;
  enum range_kind kind;
  int ordinal;
};

/* Finds addresses for `range`, and fills in its start. A registered one has them already. Returns
 * false if there are none, or if they overlap another's. */
bool ranges_add(struct range *range);
/* Takes out the range that starts at `start`, if its kind has a bit in `kinds`. */
bool ranges_remove(uint64_t start, unsigned kinds, struct range *removed);
/* The range that holds `address`. */
bool ranges_find(uint64_t address, struct range *found);
/* The start of any range of that device whose kind has a bit in `kinds`, or 0. */
uint64_t ranges_any(int ordinal, unsigned kinds);

/* Gives back the RAM behind a part of a range. */
void ranges_discard(uint64_t start, size_t bytes);
