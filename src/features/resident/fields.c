#include "features/resident/model.h"
#include "features/resident/section.h"

static const struct field stranded_fields[] = {
    FIELD_PATH(report_stranded, path),
    FIELD_LIBRARY(report_stranded),
    FIELD(report_stranded, stranded_bytes, "Its share of the stranded bytes.", .label = "stranded",
          .required = true),
};
static const struct field_table stranded_table =
    FIELD_TABLE(report_stranded, "pinning op",
                "An op whose blocks keep free memory from being returned.", stranded_fields);

static const struct field moment_fields[] = {
    FIELD(report_occasion, at_ns, "When it was measured."),
    FIELD(report_occasion, active_ns, "When the process was last seen at work."),
    FIELD(report_occasion, at_exit, "Whether it was measured because the process ended."),
    FIELD(report_occasion, on_request, "Whether it was measured because the program asked."),
};
static const struct field_table moment_table =
    FIELD_TABLE(report_occasion, NULL, NULL, moment_fields);

static const struct field file_fields[] = {
    FIELD_AS("file", report_mapped_file, path, "Its path. A long one keeps its end.",
             .required = true),
    FIELD(report_mapped_file, is_code, "Whether it is the program or a library."),
    FIELD(report_mapped_file, mapped_bytes, "How much of it is mapped.", .required = true),
    FIELD(report_mapped_file, resident_bytes, "How much of that is resident."),
};
static const struct field_table file_table =
    FIELD_TABLE(report_mapped_file, NULL, NULL, file_fields);

static const char *const owned_words[OWNED_KINDS] = {"blocks", "mappings", "shared_memory",
                                                     "written_file", "file"};
static const struct field owner_fields[] = {
    FIELD_WORD(report_owner, kind, owned_words,
               "`blocks` are the heap's, from 256 KiB. `mappings` are anonymous. `file` is a "
               "mapped file's unwritten pages.",
               .label = "kind", .required = true),
    FIELD_PATH(report_owner, path),
    FIELD_LIBRARY(report_owner),
    FIELD_AS("file", report_owner, place.file,
             "The source file of the call that allocated or mapped them."),
    FIELD_AS("line", report_owner, place.line, "Its line."),
    FIELD_AS("function", report_owner, place.function, "Its function."),
    FIELD(report_owner, count, "The number of blocks or mappings.", .label = "count",
          .required = true),
    FIELD(report_owner, size_bytes, "Their size.", .label = "size", .required = true),
    FIELD(report_owner, resident_bytes, "Their resident bytes of this kind.", .label = "resident",
          .required = true),
};
static const struct field_table owner_table = FIELD_TABLE(
    report_owner, "owner",
    "The mappings or large blocks of one kind that one op made from one line.", owner_fields);

static int64_t age_ns(const void *owner, const struct report_process *process) {
  return moment_age_ns(process, ((const struct report_resident *)owner)->moment);
}

static const struct field breakdown_fields[] = {
    FIELD(report_resident, rss_bytes, "The resident set.", .required = true),
    FIELD_AS("live_bytes", report_resident, block_bytes,
             "Resident bytes of heap blocks, as requested.", .label = "live heap blocks"),
    FIELD(report_resident, rounding_bytes, "glibc's header and rounding on each of those blocks.",
          .label = "rounding and headers"),
    FIELD(report_resident, stranded_bytes, "Free space on pages that a live block pins.",
          .label = "stranded: unused on pages that live blocks pin"),
    FIELD(report_resident, retained_bytes, "Heap pages with no live block.",
          .label = "retained: heap pages with no block"),
    FIELD(report_resident, mmap_bytes, "The program's own anonymous mappings.",
          .label = "the program's own mappings"),
    FIELD(report_resident, file_bytes, "Mapped files, code, and named shared memory.",
          .label = "mapped files and code"),
    FIELD(report_resident, static_bytes,
          "Stacks, and the written data of the program and its libraries.",
          .label = "stacks and static data"),
    FIELD(report_resident, memspy_bytes, "memspy's own memory.", .label = "memspy"),
    FIELD(report_resident, unexplained_bytes, "The remainder.", .label = "unexplained"),
    FIELD(report_resident, written_file_bytes,
          "The part of `file_bytes` that was written in a private mapping, which the kernel cannot "
          "drop.",
          .label = "written pages of mapped files"),
    FIELD(report_resident, shared_memory_bytes,
          "The part of `file_bytes` that is in tmpfs, a memfd or System V memory, which it cannot "
          "drop either.",
          .label = "shared memory"),
    FIELD(report_resident, pss_bytes,
          "The resident set, with each page divided among the processes that map it."),
    FIELD(report_resident, private_bytes, "The pages that no other process maps."),
    FIELD(report_resident, heap_live_bytes,
          "The heap's live bytes at that moment, resident or not."),
    FIELD(report_resident, thread_top_bytes,
          "The part of `retained_bytes` above the last block of threads' arenas, which "
          "`malloc_trim` may not reach."),
    FIELD(report_resident, glibc_heap, "Whether the allocator is glibc's."),
    FIELD_INLINE(report_resident, moment, moment_table),
    FIELD_DERIVED("age_ns", KIND_COUNT,
                  "How long before the end, or the reading, it was measured. Null after a kill.",
                  .count_of = age_ns),
    FIELD_LIST("stranded_by", report_resident, stranded_by, stranded_count, stranded_table,
               "Up to 16, largest first."),
    FIELD_LIST("owners", report_resident, owners, owner_count, owner_table,
               "Up to 24, most resident first.", .nullable = true),
    FIELD_LIST("files", report_resident, files, file_count, file_table,
               "Up to 8 of the largest mapped files."),
};
static const struct field_table breakdown_table =
    FIELD_TABLE(report_resident, "breakdown",
                "The resident set at one moment. The parts from `live_bytes` to "
                "`unexplained_bytes` add up to `rss_bytes`.",
                breakdown_fields);

static const struct field cost_fields[] = {
    FIELD(report_resident, measurements, "How often it was measured."),
    FIELD(report_resident, total_pause_ns, "How long the measurements took in all."),
    FIELD(report_resident, longest_pause_ns, "The longest of them."),
};
static const struct report_resident never_measured = {.total_pause_ns = REPORT_UNMEASURED,
                                                      .longest_pause_ns = REPORT_UNMEASURED};
static const struct field_table cost_table =
    FIELD_TABLE(report_resident, NULL, NULL, cost_fields, .stand_in = &never_measured);

static const struct field resident_fields[] = {
    FIELD_OBJECT("now", report_process, resident_now, breakdown_table, "The latest measurement."),
    FIELD_OBJECT("near_peak", report_process, resident_near_peak, breakdown_table,
                 "The one nearest the peak."),
    FIELD_INLINE_POINTER(report_process, resident_now, cost_table),
};
static const struct field_table resident_table = FIELD_TABLE(
    report_process, "resident", "What the pages of the process hold, and what measuring that cost.",
    resident_fields);

static const struct field process_fields[] = {
    FIELD_GROUP("resident", resident_table, "Its resident memory."),
};
const struct field_table resident_process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields);

static const struct field untouched_op_fields[] = {
    FIELD(report_op, untouched_bytes,
          "The part of `at_peak_bytes`, in mappings and large blocks, that was not resident when "
          "last measured near that level.",
          .label = "untouched"),
};
const struct field_table untouched_op_table =
    FIELD_TABLE(report_op, NULL, NULL, untouched_op_fields);

static const struct field untouched_space_fields[] = {
    FIELD(report_space, untouched_bytes,
          "The sum of its ops' `untouched_bytes`. Only `heap` and `mmap` have it."),
};
const struct field_table untouched_space_table =
    FIELD_TABLE(report_space, NULL, NULL, untouched_space_fields);

static double fragmentation(const void *owner) { return report_fragmentation(owner); }

static const struct field scan_fields[] = {
    FIELD(report_holes, reserved_bytes, "The size of the pool's ranges.", .required = true),
    FIELD(report_holes, free_bytes, "The size of the holes in them.", .required = true),
    FIELD(report_holes, largest_free_bytes, "The largest hole.", .required = true),
    FIELD(report_holes, count, "The number of holes. A hole never spans two ranges.",
          .required = true),
    FIELD_DERIVED("fragmentation", KIND_REAL, "1 - `largest_free_bytes` / `free_bytes`.",
                  .real_of = fragmentation, .required = true),
    FIELD(report_holes, ranges, "The number of ranges."),
    FIELD(report_holes, stranded_bytes, "Free bytes in ranges that hold a block."),
    FIELD(report_holes, outside_bytes, "Bytes of blocks that start in no range."),
    FIELD_INLINE(report_holes, moment, moment_table),
    FIELD_LIST("stranded_by", report_holes, stranded_by, stranded_count, stranded_table,
               "Up to 16, largest first."),
};
static const struct field_table scan_table = FIELD_TABLE(report_holes, NULL, NULL, scan_fields);

static const struct field failed_holes_fields[] = {
    FIELD(report_holes, request_bytes, "The request that failed.", .zero_if_missing = true),
    FIELD_INLINE_GROUP(scan_table),
};
static const struct field_table failed_holes_table = FIELD_TABLE(
    report_holes, "holes at a failure", "The holes when a request failed.", failed_holes_fields);

static const struct field holes_fields[] = {
    FIELD_INLINE_GROUP(scan_table),
    FIELD_OBJECT("at_failure", report_holes, at_failure, failed_holes_table,
                 "At the last failure that was measured."),
};
static const struct field_table holes_table =
    FIELD_TABLE(report_holes, "holes", "The free space in a pool, as last measured.", holes_fields);

static const struct field space_fields[] = {
    FIELD_OBJECT("holes", report_space, holes, holes_table,
                 "Null unless the space's ranges are known."),
};
const struct field_table holes_space_table = FIELD_TABLE(report_space, NULL, NULL, space_fields);
