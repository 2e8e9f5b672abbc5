#include "features/job/text.h"
#include "report/render/tables.h"

static bool has_known_cause(const void *owner) {
  return !((const struct report_ending *)owner)->cause_unknown;
}

static const struct field ending_fields[] = {
    FIELD(report_ending, exit_code, "Its exit status. Null if a signal ended it."),
    FIELD(report_ending, signal, "The number of the signal that ended it."),
    FIELD(report_ending, shut_down,
          "Whether it caught SIGTERM, left its handler, and later raised the signal itself. Its "
          "`state` is then `exited`."),
    FIELD(report_ending, dismissed,
          "Whether it used no GPU, outlived a dry run, and was killed by memspy. Its `state` is "
          "then `exited`."),
    FIELD(report_ending, oom_killed, "Whether the kernel killed it for lack of memory.",
          .is_present = has_known_cause),
    FIELD(report_ending, cause_unknown,
          "Whether it got a SIGKILL, or was cut off with `memspy run`, where no count of the "
          "kernel's kills could be read. "
          "`oom_killed` is then null."),
    FIELD(report_ending, oom_likely,
          "Whether it was cut off with `memspy run` while the cgroup was at its limit."),
};
static const struct field_table ending_table =
    FIELD_TABLE(report_ending, "ending", "How a process ended.", ending_fields);

static const struct field reading_fields[] = {
    FIELD(report_rss_reading, rss_bytes, "The resident set.", .required = true),
    FIELD(report_rss_reading, unix_ns, "When it was read, in Unix time.", .required = true),
};
static const struct field_table reading_table =
    FIELD_TABLE(report_rss_reading, "reading",
                "The latest that is known of a running process. On its own host it is read as the "
                "report is made.",
                reading_fields);

static const struct field ties_fields[] = {
    FIELD(report_ties, inherited_heap_bytes, "The heap that it began with: 0 unless it is a fork.",
          .label = "heap inherited"),
    FIELD_OBJECT("latest", report_ties, latest, reading_table, "Null once it has ended."),
};
static const struct field_table ties_table = FIELD_TABLE(report_ties, NULL, NULL, ties_fields);

static const struct field process_fields[] = {
    FIELD(report_process, main,
          "Whether it did the user's work, and leads the report. Each rank has one."),
    FIELD_OBJECT("ending", report_process, ending, ending_table,
                 "Null if it has not ended, or nobody saw how."),
    FIELD_INLINE_POINTER(report_process, ties, ties_table),
};
const struct field_table job_process_table =
    FIELD_TABLE(report_process, NULL, NULL, process_fields);

static const struct field member_fields[] = {
    FIELD(report_member, pid, "Its process id.", .required = true),
    FIELD(report_member, parent_pid, "Its parent's, when it was first seen."),
    FIELD(report_member, command, "Its last command line, which may be cut.", .required = true),
    FIELD(report_member, forked, "Whether it never called exec."),
    FIELD(report_member, watched,
          "Whether it has a capture. A fork that never allocates has none."),
    FIELD(report_member, first_ns, "When it was first seen."),
    FIELD(report_member, last_ns, "When it was last seen alive."),
    FIELD(report_member, ended_ns, "When it was found to have ended."),
    FIELD_OBJECT("ending", report_member, ending, ending_table, "Null if that is not known."),
    FIELD(report_member, rss_bytes, "Its resident set at `last_ns`."),
    FIELD(report_member, pss_bytes, "Its PSS then."),
    FIELD(report_member, private_bytes, "What it shared with no process then."),
    FIELD(report_member, peak_rss_bytes, "The kernel's high-water mark then."),
    FIELD(report_member, peak_pss_bytes, "Its own highest PSS.", .label = "highest PSS"),
    FIELD(report_member, peak_private_bytes, "The most that it shared with no process.",
          .label = "most private"),
    FIELD(report_member, pss_at_peak_bytes,
          "Its part of the job's peak. Null if it was not there then.", .label = "PSS at peak"),
    FIELD(report_member, pss_at_kill_bytes, "Its PSS at the last reading before the kill."),
    FIELD(report_member, inherited_bytes, "The anonymous memory that it got by fork."),
    FIELD(report_member, copied_bytes, "The part of that which its writes copied.",
          .label = "copied on write"),
};
static const struct field_table member_table =
    FIELD_TABLE(report_member, "member",
                "A process as `memspy run` saw it from outside, watched or not. An exec does not "
                "start another.",
                member_fields);

static int64_t held_bytes(const void *owner, const struct report_process *process) {
  (void)process;
  return report_held_by_cgroup(owner);
}

static const struct field charge_fields[] = {
    FIELD(report_charge, used_bytes, "All of it, with the kernel's own memory."),
    FIELD(report_charge, anonymous_bytes, "Heaps, stacks and written private pages."),
    FIELD(report_charge, shared_memory_bytes,
          "tmpfs, memfd, System V and shared anonymous memory."),
    FIELD(report_charge, page_cache_bytes, "Other files, as far as the kernel can drop them."),
    FIELD(report_charge, reclaimable_slab_bytes,
          "The kernel's caches, as of names and inodes, which it can drop too. Null in version 1."),
    FIELD(report_charge, locked_bytes, "Pages of any kind that are locked, as by `mlock`."),
    FIELD_DERIVED("held_bytes", KIND_COUNT,
                  "`used_bytes` less what the kernel can drop. This counts against the limit.",
                  .count_of = held_bytes),
    FIELD(report_charge, swap_bytes, "What it had in swap, which is no part of `used_bytes`."),
};
static const struct field_table charge_table =
    FIELD_TABLE(report_charge, "charge", "What a cgroup held at one reading.", charge_fields);

static const struct field cgroup_fields[] = {
    FIELD(report_cgroup, version, "1 or 2."),
    FIELD(report_cgroup, shared, "Whether its figures include other work."),
    FIELD(report_cgroup, other_processes,
          "The most that were in it besides the job, `memspy run` and its ancestors."),
    FIELD_PART("at_start", report_cgroup, at_start, charge_table, "Before the job began."),
    FIELD_PART("last", report_cgroup, last, charge_table, "At the last reading."),
    FIELD_PART("fullest", report_cgroup, fullest, charge_table, "When `held_bytes` was highest."),
    FIELD_OBJECT("at_kill", report_cgroup, at_kill, charge_table,
                 "At the last reading before the first kill, certain or likely. Null without one."),
    FIELD(report_cgroup, kill_ns, "When that reading was taken."),
    FIELD(report_cgroup, high_bytes,
          "The lowest `memory.high` at or above it, where the kernel throttles. Null for none."),
    FIELD(report_cgroup, throttles, "How often that was passed while the job ran."),
    FIELD(report_cgroup, peak_swap_bytes, "The most that it had in swap."),
    FIELD(report_cgroup, swap_limit_bytes, "The most that it may have there. Null for no limit."),
    FIELD(report_cgroup, kills_whole_group, "Whether `memory.oom.group` is set at or above it."),
};
static const struct field_table cgroup_table = FIELD_TABLE(
    report_cgroup, "cgroup",
    "The job's memory cgroup, or the one above it that has the lowest limit.", cgroup_fields);

static const struct field shared_file_fields[] = {
    FIELD(report_shared_file, path, "Its name, which may be cut.", .required = true),
    FIELD(report_shared_file, bytes, "The memory that it takes.", .required = true),
    FIELD(report_shared_file, pid,
          "A member that had it open. Null if it only changed while the job ran."),
};
static const struct field_table shared_file_table = FIELD_TABLE(
    report_shared_file, "shared file", "A file in `/dev/shm`, or a memfd.", shared_file_fields);

static const struct field job_fields[] = {
    FIELD(report_job, peak_pss_bytes, "The highest sum of its processes' PSS."),
    FIELD(report_job, limit_bytes, "The cgroup's limit. Null if it has none."),
    FIELD(report_job, oom_kills,
          "The cgroup's out-of-memory kills while the job ran. Null if none was seen, but the "
          "count could not be read to the end."),
    FIELD(report_job, peak_ns, "When the PSS peaked."),
    FIELD(report_job, peak_estimated,
          "Whether the peak is more than 2% from the last exact reading before it."),
    FIELD(report_job, pss_bytes, "The PSS at the last reading. Null once no process is left."),
    FIELD(report_job, read_ns, "When the last reading was taken.", .zero_if_missing = true),
    FIELD(report_job, finished, "Whether `memspy run` saw the first process end."),
    FIELD(report_job, cut_off, "Whether `memspy run` was killed before that."),
    FIELD(report_job, host, "The name of its machine."),
    FIELD(report_job, first_pid, "The process that `memspy run` started."),
    FIELD(report_job, start_unix_ns,
          "When it started, in Unix time. Its other times count from there."),
    FIELD(report_job, monitor_cpu_ns, "The processor time that the readings took."),
    FIELD_OBJECT("cgroup", report_job, cgroup, cgroup_table, "Null if none could be read."),
    FIELD_LIST("members", report_job, members, member_count, member_table,
               "Every process that a reading saw."),
    FIELD(report_job, forgotten_members,
          "Small members that were dropped, to keep that list at 1,024.", .zero_if_missing = true),
    FIELD_LIST("shared_files", report_job, shared_files, shared_file_count, shared_file_table,
               "The largest four, at the kill or when the job had the most."),
    FIELD(report_job, open_shared_bytes, "All such files that members had open then.",
          .zero_if_missing = true),
    FIELD(report_job, interval_ns, "Point `i` of the next two covers `i` to `i + 1` intervals."),
    FIELD_COUNTS("pss_points", report_job, pss_points, point_count,
                 "The highest PSS in each interval."),
    FIELD_COUNTS("held_points", report_job, held_points, point_count,
                 "The cgroup's highest `held_bytes` in each.", .is_parallel = true),
    FIELD_LIST("advice", report_job, advice, advice_count, report_sentence_table,
               "What to do. The main process's `advice` has it too."),
};

static const char *finish_job(struct arena *arena, void *owner) {
  (void)arena;
  struct report_job *job = owner;
  if (!job->host) job->host = "";
  return job->point_count && (!job->held_points || job->interval_ns <= 0)
             ? "given an interval_ns above 0, and as many held_points as pss_points"
             : NULL;
}

static const struct field_table job_table = FIELD_TABLE(
    report_job, "job", "All the processes of the run together.", job_fields, .finish = finish_job);

static const struct field report_fields[] = {
    FIELD_OBJECT("job", report, job, job_table,
                 "Null unless one `memspy run` started all the processes."),
};
const struct field_table job_report_table = FIELD_TABLE(report, NULL, NULL, report_fields);
