/* The capture's records of resident memory and of holes.
 *
 * A measurement is written into the slot that is not current, and then `count` rises. So a kill in
 * the middle of one leaves the one before. A figure of -1 was not measured. */
#pragma once

#include "capture/format.h"

enum {
  RECORD_RESIDENT = RECORD_FIRST_RESIDENT,
  RECORD_HOLES,
  RECORD_RESIDENT_DETAIL,
  RECORD_OWNER_LIST,
};

enum { CAPTURE_PINNERS = 16, CAPTURE_FILES = 8, CAPTURE_FILE_PATH_BYTES = 232 };
enum { CAPTURE_OWNERS = 24 };

/* Free bytes that a row's blocks keep from being returned. Lists end at a row of 0. */
struct capture_pinner {
  uint32_t row, unused;
  int64_t bytes;
};

enum capture_occasion { OCCASION_RUNNING, OCCASION_REQUEST, OCCASION_EXIT };

enum capture_part {
  PART_LIVE,
  PART_ROUNDING,
  PART_STRANDED,
  PART_RETAINED,
  PART_MMAP,
  PART_FILE,
  PART_STATIC,
  PART_MEMSPY,
  PART_COUNT
};

struct capture_file {
  int64_t mapped_bytes; /* 0 ends the list */
  int64_t resident_bytes;
  uint32_t is_code, unused;
  char path[CAPTURE_FILE_PATH_BYTES]; /* a longer one keeps its end */
};

struct capture_breakdown {
  int64_t clock_ns, pause_ns;
  uint32_t occasion, glibc_heap;
  int64_t heap_level_bytes, mmap_level_bytes; /* live in each space, resident or not */
  int64_t rss_bytes, parts[PART_COUNT];
  int64_t thread_top_bytes; /* what is retained above the last block of threads' arenas */
  struct capture_pinner pinners[CAPTURE_PINNERS];
  struct capture_file files[CAPTURE_FILES];
};

struct capture_breakdowns {
  uint64_t count; /* 0 for none; the current slot is count % 2 */
  struct capture_breakdown slots[2];
};

struct capture_resident {
  struct capture_record record;
  int64_t active_clock_ns; /* the last time that the process was seen at work */
  int64_t measurements, total_pause_ns, longest_pause_ns;
  struct capture_breakdowns now, near_peak;
};

enum capture_owned {
  OWNED_BLOCKS,   /* large blocks of the heap */
  OWNED_MAPPINGS, /* the mmap space */
  OWNED_SHARED,
  OWNED_WRITTEN, /* private copies of a file's pages */
  OWNED_FILE,    /* a file's own pages */
  OWNED_KINDS,
  /* Only in a capture_owner_list: all that a site has live, in the heap or in a pool inside the
   * mmap space. It has a size alone, which includes the site's OWNED_BLOCKS. */
  OWNED_LIVE = 16,
};

/* What one site holds of one kind. Lists end at a size of 0. */
struct capture_owner {
  uint64_t site; /* 0 if the mapping was not seen being made */
  uint32_t kind, count;
  int64_t size_bytes, resident_bytes;
};

/* What a breakdown has gained since its layout was released. */
struct capture_detail {
  int64_t written_file_bytes, shared_memory_bytes; /* both are within PART_FILE */
  int64_t pss_bytes, private_bytes;
  int64_t written_bytes[CAPTURE_FILES]; /* of each of the breakdown's files */
  int64_t stack_bytes;                  /* within PART_STATIC; 0 in an older capture */
  int64_t thread_arena_bytes;           /* within PART_RETAINED; 0 in an older capture */
  int64_t reserved[2];
  struct capture_owner owners[CAPTURE_OWNERS];
};

/* The owners with the most bytes that were not resident, when the most was allocated. */
struct capture_absent {
  int64_t level_bytes; /* of the heap and the mmap space together */
  struct capture_owner owners[CAPTURE_OWNERS];
};

/* The slots of `now` and `near_peak` go with those of capture_resident. */
struct capture_resident_detail {
  struct capture_record record;
  struct capture_detail now[2], near_peak[2];
  uint64_t absent_count; /* as in capture_breakdowns */
  struct capture_absent absent[2];
};

enum capture_list { LIST_NEAR_PEAK, LIST_ABSENT, LIST_KINDS };

/* All owners of a measurement, of which the records above have room for the largest. A list that
 * has outgrown its record moves to a new one. */
struct capture_owner_list {
  struct capture_record record;
  uint32_t list, count;
  uint64_t serial;        /* the list's near_peak.count or absent_count; 0 while it is written */
  int64_t unlisted_bytes; /* of OWNED_LIVE, for which there was no room */
  uint64_t file_sites[CAPTURE_FILES]; /* that mapped each of the breakdown's files */
  struct capture_owner owners[];
};

struct capture_hole_scan {
  int64_t clock_ns;
  uint32_t occasion, unused;
  int64_t reserved_bytes, ranges;
  int64_t free_bytes, largest_free_bytes, holes;
  int64_t pinned_free_bytes; /* in ranges that hold a block */
  int64_t outside_bytes;     /* of blocks, in no range */
  int64_t request_bytes;     /* that failed */
  struct capture_pinner pinners[CAPTURE_PINNERS];
};

struct capture_hole_scans {
  uint64_t count; /* as in capture_breakdowns */
  struct capture_hole_scan slots[2];
};

struct capture_holes {
  struct capture_record record;
  uint32_t space, unused;
  struct capture_hole_scans now, at_failure;
};
