/* The capture: every counter of one process image, in memory or in a file.
 *
 * A capture is a header and then a log of records, each a multiple of 64 bytes, so that no two
 * threads share a cache line. Records are only ever appended, and their counters change in place.
 * They hold no pointers: a record names an earlier one by its id, which is its position among the
 * records of its type. A reader skips the types that it does not know, and never waits.
 *
 *   op       a node of the tag tree, or a library that calls untagged
 *   space    a pool of memory, with its shared level and size classes
 *   row      an op in a space, with its shared level
 *   ledger   what one writer did in a space, by size class
 *   cell     what one writer did in a row
 *
 * The heap has one writer per live thread; any other space has one in all. A count is the sum over
 * writers, so it is exact. Only peaks need the shared levels.
 *
 * This layout is released, and released.c holds it in place.
 * docs/internals/capture-format.md says how to add to it. */
#pragma once

#include "base/base.h"
#include "capture/kinds.h"

#define CAPTURE_MAGIC_START "MEMSPY" /* every binary file of a run starts so */
#define CAPTURE_MAGIC "MEMSPY\r\n"
#define CAPTURE_EXTENSION ".memspy"
/* A process that cannot write its capture leaves an empty file, which even a full disk has room
 * for, or else an empty folder. The name holds its run's origin_unix_ns, in hexadecimal, and its
 * pid. */
#define CAPTURE_LOST_NAME ".%" PRIx64 "-%d.lost"
#define CAPTURE_LOST_PATTERN ".*.lost"
/* The last part of a folder that memspy run removes as it ends. Processes that outlive the run must
 * not make it again. */
#define CAPTURE_TEMPORARY_FOLDER "memspy-temporary"

enum {
  CAPTURE_VERSION = 1,
  CAPTURE_ALIGNMENT = 64,
  CAPTURE_MAX_NAME = 255,
  CAPTURE_MAX_DEPTH = 128,
  CAPTURE_MAX_OPS = 100000,
  CAPTURE_MAX_CLASSES = 64,
};

enum capture_state { CAPTURE_RUNNING, CAPTURE_EXITED, CAPTURE_REPLACED };

/* What memspy could not record as it was asked to. */
enum capture_loss {
  LOSS_REENTERED,
  LOSS_NO_MEMORY,
  LOSS_UNKNOWN_FREE,
  LOSS_MISSED_FREE,
  LOSS_NAME_CUT,
  LOSS_NAME_MISSING,
  LOSS_TOO_DEEP,
  LOSS_TOO_MANY_OPS,
  LOSS_EXTRA_POP,
  LOSS_OPEN_TAG,
  LOSS_UNKNOWN_TAG,
  LOSS_UNWATCHED_PROGRAM,
  LOSS_KINDS
};

struct capture_header {
  char magic[8];
  uint32_t version;
  uint32_t state;
  uint64_t used_bytes; /* the header and the complete records */
  uint64_t file_bytes; /* a shorter file was truncated */
  int32_t pid, parent_pid;
  int32_t rank;       /* -1 for none */
  int32_t file_error; /* an errno value: the file could not grow, and lacks later records */
  uint64_t start_ticks, pid_namespace;
  int64_t start_unix_ns, start_clock_ns; /* the second is CLOCK_MONOTONIC */
  int64_t end_clock_ns;                  /* when it exited or was replaced */
  int64_t reset_clock_ns;
  uint64_t resets, steps;
  int64_t origin_unix_ns; /* with origin_pid: the first watched process, which names the run */
  int32_t origin_pid;
  uint32_t forked;
  uint32_t disabled;         /* a bit for each enum feature */
  uint32_t step_source;      /* enum step_source */
  int64_t work_end_clock_ns; /* 0 until the cells have saved before_teardown_bytes */
  uint64_t reserved[5];
  uint64_t keys_are_checked; /* chains of references show only keys that the source has */
  uint64_t losses[24];
  char boot_id[40];
  char host[88];
  char job[128]; /* the launcher's name for the job, which all ranks share; may be empty */
  char command[384];
};

enum capture_type {
  RECORD_PADDING,
  RECORD_NOTE,
  RECORD_OP,
  RECORD_SPACE,
  RECORD_ROW,
  RECORD_LEDGER,
  RECORD_CELL,
  RECORD_TIMING,
  RECORD_NUMBERED_OP = 12,
  RECORD_NUMBERED_ROW,
  RECORD_SITE_SETTINGS = 14, /* capture/site.h */
  RECORD_SITE_CELL,
  RECORD_FIRST_CUDA = 16, /* features/cuda/format.h */
  RECORD_FAILURE = 20,
  RECORD_FIRST_STACKS = 32,   /* features/stacks/format.h */
  RECORD_FIRST_TIME = 64,     /* features/growth/format.h */
  RECORD_FIRST_TENSORS = 80,  /* engines/torch/cache/format.h */
  RECORD_FIRST_RESIDENT = 48, /* features/resident/format.h */
  RECORD_FIRST_LEAKS = 120,   /* features/growth/format.h */
};

struct capture_record {
  uint32_t type, bytes;
};

enum capture_note_kind { NOTE_WARNING, NOTE_ATTACHED };

struct capture_note {
  struct capture_record record;
  uint32_t kind;
  char text[]; /* a sentence and its NUL; for a warning, then its id */
};

/* Op 0 is the root. A library's parent is the root. A tag has OP_STATED_TAG plus its enum tag_kind,
 * and its tag_role from bit OP_ROLE_SHIFT. A capture whose root is unstated needs migration. */
enum capture_op_kind {
  OP_UNSTATED_TAG,
  OP_LIBRARY,
  OP_STATED_TAG,
  OP_TAG = OP_STATED_TAG + TAG_USER
};
enum { OP_ROLE_SHIFT = 8 };

struct capture_op {
  struct capture_record record;
  uint32_t parent, kind;
  char name[];
};

/* A quantity that all writers change. `live` lags by what they hold back. */
struct capture_level {
  int64_t live, peak;
};

/* One writer's part of a level. `value` is negative if it frees what others allocated. The
 * writer publishes once `value` is more than the slack away from `published`. */
struct capture_share {
  int64_t value;
  int64_t high; /* the highest value since it published */
  int64_t low;  /* published - slack */
  int64_t published;
};

/* Running totals. A reset saves them as a baseline that readers subtract. */
struct capture_counts {
  uint64_t allocs, frees, total_bytes;
};

struct capture_class {
  int64_t limit_bytes; /* INT64_MAX for the open class */
  int64_t slack_blocks;
  struct capture_level blocks;
  uint64_t baseline_allocs;
};

struct capture_space {
  struct capture_record record;
  uint32_t class_count;
  uint32_t last_failure_row; /* 0 for none */
  uint64_t last_failure_bytes;
  int64_t slack_bytes;
  int64_t peak_bytes; /* every call reads it, so it is kept off the line of live_bytes */
  int64_t peak_clock_ns;
  uint32_t kind;           /* enum space_kind */
  uint32_t inside;         /* 1 + the id of the space that it is carved from; 0 for none */
  int64_t held_back_bytes; /* the most that all writers together could; 0 if slack_bytes is fixed */
  int64_t live_bytes;
  uint32_t source; /* enum space_source */
  uint32_t unused[13];
  char name[CAPTURE_MAX_NAME + 65];
  struct capture_class classes[];
};

enum {
  ROW_STARTUP = 1,
  ROW_AFTER_FIRST_STEP = 2, /* it allocated after a step had ended */
};

/* Row ids start at 1. */
struct capture_row {
  struct capture_record record;
  uint32_t space, op;
  uint64_t flags, failures;
  struct capture_level bytes;
  struct capture_counts baseline;
};

/* A forked child keeps its parent's ids, but writes only the ops and rows that it uses. So its
 * capture has these in place of the two above. An op comes after its parent. */
struct capture_numbered_op {
  struct capture_record record;
  uint32_t id, parent, kind;
  char name[];
};

struct capture_numbered_row {
  struct capture_row row;
  uint64_t unused[6];
  uint64_t id;
};

enum { CAPTURE_MAX_ID = 1 << 18 };

struct capture_tally {
  struct capture_share blocks;
  uint64_t allocs;
  int64_t live_bytes;
  int64_t unused[2];
};

struct capture_ledger {
  struct capture_record record;
  uint32_t space, unused;
  struct capture_share bytes; /* here `high` is the value at which the writer must publish */
  int64_t reserved[2];
  struct capture_tally classes[];
};

/* A space's peak only rises, so it also names the moment at which it was set. A cell that is about
 * to change and has not seen this peak first saves its value as at_peak_bytes. A cell that has
 * not seen it still holds what it held then. */
struct capture_cell {
  struct capture_record record;
  uint32_t row, unused;
  int64_t at_peak_bytes;
  int64_t before_teardown_bytes;
  int64_t reserved[4];
  int64_t seen_peak; /* -1 for none. The fast path touches only the line that starts here. */
  struct capture_counts counts;
  struct capture_share bytes;
};

/* One thread's calls of an op. They are void if `resets` is not the header's. */
struct capture_timing {
  struct capture_record record;
  uint32_t op, unused;
  uint64_t resets, calls, total_ns, min_ns, max_ns;
};

enum { CAPTURE_FAILURE_HOLDERS = 32 };

/* Who held a space when an allocation last failed in it. */
struct capture_failure {
  struct capture_record record;
  uint32_t space, holder_count;
  int64_t clock_ns; /* 0 for none */
  int64_t live_bytes;
  struct capture_holder {
    uint32_t row, unused;
    int64_t bytes;
  } holders[CAPTURE_FAILURE_HOLDERS]; /* the largest, in order */
};
