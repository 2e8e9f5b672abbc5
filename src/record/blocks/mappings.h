/* The mappings that the program makes itself, in whole pages. Anonymous ones are counted in the
 * space "mmap". Those that allow no access are kept as reservations, which count for nothing until
 * mprotect opens them. Shared memory is counted in the space "shared". Any other file's mapping is
 * only kept, so that its pages can be traced to whoever mapped it.
 *
 * Each change is recorded after the real call has succeeded. By then another thread may have mapped
 * the addresses that it gave up, so a call that unmaps takes a stamp beforehand and spares whatever
 * is newer. Call these inside a guard, but for mappings_exist. */
#pragma once

#include "record/ledger/space.h"
#include "record/threads/thread.h"

/* Whom a new block is charged to. */
struct mappings_caller {
  const struct thread *thread;
  const void *address;
};

enum mapping_kind {
  MAPPING_UNKNOWN,
  MAPPING_RESERVED,
  MAPPING_MEMORY,
  MAPPING_SHARED, /* of a file in tmpfs, a memfd or a System V segment */
  MAPPING_FILE,
};

/* Neighbouring mappings of one kind and site. */
struct mapping_span {
  uintptr_t start, end;
  uint64_t site; /* 0 for none */
  enum mapping_kind kind;
  uint32_t count;
  uint64_t stamp; /* from mappings_find: it differs for each mapping that was made */
};

/* False until the first mapping; until then there is nothing to change. */
bool mappings_exist(void);

/* A new mapping, in place of what it overlaps. */
void mappings_map(struct mappings_caller caller, uintptr_t start, size_t bytes,
                  enum mapping_kind kind);
void mappings_protect(struct mappings_caller caller, uintptr_t start, size_t bytes,
                      enum mapping_kind kind);
void mappings_fail(struct mappings_caller caller, size_t bytes);

struct mappings_before {
  uint64_t stamp;
  enum mapping_kind kind; /* at `start` */
  bool moves;             /* the caller sets it if the pages are about to be mapped elsewhere */
};
struct mappings_before mappings_before_unmap(uintptr_t start, size_t bytes);
void mappings_unmap(struct mappings_before before, uintptr_t start, size_t bytes);

/* The one mapping that holds `address`; zeroed if there is none. */
struct mapping_span mappings_find(uintptr_t address);

/* The mmap space. NULL until the first anonymous mapping. */
struct space *mappings_space(void);

/* Copies at most `capacity` spans by address, reservations too. Returns a capacity that is enough
 * for all of them. */
size_t mappings_copy_spans(struct mapping_span *out, size_t capacity, size_t *count);

/* Visits each mapping of one kind, under the lock. */
void mappings_each(enum mapping_kind kind,
                   void (*visit)(uint64_t site, size_t bytes, void *context), void *context);

/* Counts what a forked child inherits, if `inherited` is one of the two spaces. */
void mappings_inherit(struct space *inherited);
