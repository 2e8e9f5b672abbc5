/* The report model's measured fragmentation. A negative figure was not measured. */
#pragma once

#include "features/resident/format.h"
#include "report/model/model.h"
#include "report/model/place.h"

struct report_stranded {
  struct report_path path;
  const char *library;
  int64_t stranded_bytes;
};

/* When a measurement was taken. Times count from the start of the process. */
struct report_occasion {
  int64_t at_ns;
  int64_t active_ns; /* the process was still at work then */
  bool at_exit, on_request;
};

struct report_mapped_file {
  const char *path;
  int64_t mapped_bytes, resident_bytes, written_bytes;
  bool is_code;  /* the program or a library */
  uint64_t site; /* that mapped it, if read from a capture that says; or 0 */
};

/* The mappings or large blocks of one kind that one op made from one line. */
struct report_owner {
  uint32_t kind; /* an enum capture_owned */
  struct report_path path;
  const char *library;
  uint64_t site;             /* if read from a capture */
  struct report_place place; /* its file, line and function, where they are known */
  int64_t count, size_bytes, resident_bytes;
};

/* The owners with bytes that were not resident, when the most was allocated. */
struct report_absent {
  int64_t level_bytes; /* of the heap and the program's mappings together */
  struct report_owner *owners;
  size_t owner_count;
};

/* The parts are resident bytes, and add up to rss_bytes. */
struct report_resident {
  int64_t rss_bytes, block_bytes, rounding_bytes, stranded_bytes, retained_bytes, mmap_bytes;
  int64_t file_bytes, static_bytes, memspy_bytes, unexplained_bytes;
  int64_t written_file_bytes, shared_memory_bytes; /* both are within file_bytes */
  int64_t pss_bytes, private_bytes;
  struct report_owner *owners; /* most resident first; NULL if not measured */
  size_t owner_count;
  /* Only from a capture: every owner that was kept, one for each site and kind, in no order. */
  struct report_owner *sites;
  size_t site_count;
  int64_t unlisted_bytes;              /* as in capture_owner_list */
  int64_t stack_bytes;                 /* within static_bytes; 0 if it is not known */
  struct report_stranded *stranded_by; /* largest first */
  size_t stranded_count;
  struct report_mapped_file *files; /* most resident first */
  size_t file_count;
  struct report_occasion moment;
  int64_t heap_live_bytes, mmap_live_bytes; /* resident or not */
  int64_t thread_top_bytes;   /* the part of retained_bytes that malloc_trim may not reach */
  int64_t thread_arena_bytes; /* the part in threads' arenas; 0 if it is not known */
  bool glibc_heap;
  int64_t measurements, total_pause_ns, longest_pause_ns; /* of the whole run */
};

struct report_holes {
  int64_t reserved_bytes, free_bytes, largest_free_bytes, count;
  int64_t ranges;
  int64_t stranded_bytes;              /* free, in ranges that hold a block */
  int64_t outside_bytes;               /* of blocks, in no range */
  struct report_stranded *stranded_by; /* largest first */
  size_t stranded_count;
  struct report_occasion moment;
  struct report_holes *at_failure; /* NULL for none */
  int64_t request_bytes;           /* that failed, in at_failure */
};

static inline double report_fragmentation(const struct report_holes *holes) {
  return report_ratio(holes->free_bytes - holes->largest_free_bytes, holes->free_bytes);
}

/* "12.0 MiB free of 64.0 MiB reserved, in one hole" */
const char *holes_describe(struct arena *arena, const struct report_holes *holes);

const char *stranded_label(struct arena *arena, const struct report_stranded *stranded);

const char *owner_op_label(struct arena *arena, const struct report_owner *owner);
/* "train.py:31", or the op where no line is known. */
const char *owner_label(struct arena *arena, const struct report_owner *owner);

/* A file's own name or, for a blob of the Hugging Face cache, its model's. */
const char *owners_file_label(struct arena *arena, const char *path);

/* `kept` is from a breakdown, which keeps only the end of a long path, after three dots. */
bool owners_is_same_file(const char *path, const char *kept);

/* The time from the measurement to the end, or to now; unmeasured if the end was not seen. */
int64_t moment_age_ns(const struct report_process *process, struct report_occasion moment);
/* "at the end", "now" or "at 1.2 s (3.0 s ago)". */
const char *moment_text(struct arena *arena, const struct report_process *process,
                        struct report_occasion moment);
