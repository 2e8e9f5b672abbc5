/* Which process did the user's work. Size alone misleads: a compiler that a framework starts is
 * larger than the script, and a fork counts all of its parent.
 *
 * Processes are ranked by what they show of work (enum standing), and then by their peak. The
 * winner gives way to a process above it that stands as high and is no mere launcher by its size.
 */
#include <fnmatch.h>
#include <string.h>

#include "features/job/analyse.h"
#include "report/model/engine.h"

enum standing { REPLACED, FORK, TOOL, LAUNCHER, PLAIN, STEPPING_FORK, TAGGED, STEPPING };
enum { MAX_GENERATIONS = 64, MANY_CHORES = 4 };
/* An interpreter that only starts others stays below this. */
static const int64_t worker_bytes = 16 * MIB;

/* Each is a list of patterns for a program's name, without its folder. */
static const char *const tools[] = {
    "cc1",       "cc1plus",   "lto1",       "lto-wrapper", "collect2",  "cc",
    "c++",       "gcc",       "g++",        "gcc-*",       "g++-*",     "*-gcc",
    "*-g++",     "*-gcc-*",   "*-g++-*",    "clang",       "clang++",   "clang-*",
    "clang++-*", "as",        "*-as",       "ld",          "ld.bfd",    "ld.gold",
    "ld.lld",    "*-ld",      "mold",       "nvcc",        "cicc",      "ptxas",
    "cudafe++",  "fatbinary", "nvlink",     "hipcc",       "rustc",     "ccache",
    "gdb",       "lldb",      "lldb-*",     "py-spy",      "addr2line", "llvm-symbolizer*",
    "ldconfig*", "git",       "nvidia-smi", NULL};
static const char *const launchers[] = {"sh",   "bash",   "dash",     "zsh",    "ksh",    "fish",
                                        "env",  "time",   "timeout",  "xargs",  "make",   "ninja",
                                        "uv",   "mpirun", "mpiexec*", "orted",  "prted",  "prterun",
                                        "srun", "sudo",   "tee",      "strace", "setsid", NULL};

static bool runs_one_of(const char *const *patterns, const char *command) {
  size_t length = strcspn(command, " ");
  const char *slash = memrchr(command, '/', length), *start = slash ? slash + 1 : command;
  char name[64] = "";
  memcpy(name, start, LESSER(length - (size_t)(start - command), sizeof name - 1));
  for (; *patterns; patterns++)
    if (fnmatch(*patterns, name, 0) == 0) return true;
  return false;
}

static bool has_tags(const struct report_process *process) {
  for (size_t i = 0; i < process->space_count; i++)
    for (size_t j = 0; j < process->spaces[i].op_count; j++)
      if (process->spaces[i].ops[j].path.depth && process->spaces[i].ops[j].allocs) return true;
  return false;
}

bool job_is_tool(const char *command) {
  ENGINES_EACH(engine) {
    for (const char *const *part = engine->helper_commands; part && *part; part++)
      if (strstr(command, *part)) return true;
  }
  return runs_one_of(tools, command);
}

void job_complete_ties(struct arena *arena, struct report_process *process) {
  if (!process->ties) {
    process->ties = ARENA_NEW(arena, struct report_ties, 1);
    process->ties->inherited_heap_bytes = REPORT_UNMEASURED;
  }
  process->ties->has_tags = has_tags(process);
}

void job_analyse_process(const struct analysis *analysis) {
  struct report_process *process = analysis->process;
  job_complete_ties(analysis->arena, process);
  process->main = !process->forked && !job_is_tool(process->command); /* as far as it can tell */
}

bool job_is_wrapper(const struct report_process *process) {
  return process->state == STATE_REPLACED && !process->main && !process->ties->has_tags &&
         report_peak_bytes(process) < worker_bytes / 2;
}

static enum standing standing_of(const struct report_process *process) {
  if (process->state == STATE_REPLACED && !process->steps) return REPLACED;
  if (process->forked) return process->steps ? STEPPING_FORK : FORK;
  if (process->steps) return STEPPING;
  if (job_is_tool(process->command)) return TOOL;
  if (process->ties->has_tags) return TAGGED;
  return runs_one_of(launchers, process->command) ? LAUNCHER : PLAIN;
}

static int by_family(const struct report_process *a, const struct report_process *b) {
  int order = COMPARE(a->origin_unix_ns, b->origin_unix_ns);
  return order || a->origin_unix_ns < 0 ? order : COMPARE(a->origin_pid, b->origin_pid);
}

static int by_family_and_rank(const void *a, const void *b) {
  const struct report_process *first = *(struct report_process *const *)a,
                              *second = *(struct report_process *const *)b;
  int order = by_family(first, second);
  if (!order) order = strcmp(first->job, second->job);
  return order ? order : COMPARE(first->rank, second->rank);
}

struct group {
  struct report_process **first, **end;
};

/* The image that its parent had when it started. */
static struct report_process *parent_in(struct group group, const struct report_process *child) {
  struct report_process *parent = NULL;
  for (struct report_process **at = group.first; at < group.end; at++)
    if (*at != child && (*at)->pid == child->parent_pid &&
        (*at)->start_unix_ns <= child->start_unix_ns)
      parent = *at;
  return parent;
}

static size_t count_standing(struct group group, enum standing standing) {
  size_t count = 0;
  for (struct report_process **at = group.first; at < group.end; at++)
    count += standing_of(*at) == standing;
  return count;
}

static struct report_process *choose(struct group group) {
  struct report_process *best = *group.first;
  enum standing highest = standing_of(best);
  for (struct report_process **at = group.first + 1; at < group.end; at++) {
    enum standing standing = standing_of(*at);
    if (standing > highest ||
        (standing == highest && report_peak_bytes(*at) > report_peak_bytes(best)))
      best = *at, highest = standing;
  }
  /* A script that runs many small commands is itself the program. */
  bool is_chore = highest == PLAIN && report_peak_bytes(best) < MIB &&
                  count_standing(group, PLAIN) >= MANY_CHORES;
  int64_t enough = LESSER(report_peak_bytes(best) / 4, worker_bytes);
  struct report_process *above = best;
  for (int i = 0; i < MAX_GENERATIONS && (above = parent_in(group, above)); i++) {
    /* A data loader's worker can take steps too, in a transform that is a module. */
    bool outweighs =
        standing_of(above) == TAGGED && report_peak_bytes(above) >= report_peak_bytes(best);
    if (outweighs || (is_chore && standing_of(above) == LAUNCHER) ||
        (standing_of(above) == highest && report_peak_bytes(above) >= enough))
      best = above;
  }
  return best;
}

/* Launchers nest: a scheduler gives one a rank, and that gives ranks to the processes that work. */
static void mark_family(struct group family) {
  bool has_ranks = false;
  for (struct report_process **at = family.first; at < family.end; at++) {
    (*at)->main = false;
    has_ranks |= (*at)->rank >= 0;
  }
  for (struct group rank = {family.first, family.first}; rank.first < family.end;
       rank.first = rank.end) {
    while (rank.end < family.end && by_family_and_rank(rank.first, rank.end) == 0) rank.end++;
    if (!has_ranks || (*rank.first)->rank >= 0) choose(rank)->main = true;
  }
  for (struct report_process **at = family.first; at < family.end && has_ranks; at++) {
    struct report_process *above = (*at)->main ? *at : NULL;
    for (int i = 0; above && i < MAX_GENERATIONS && (above = parent_in(family, above)); i++) {
      if (above->rank < 0 || strcmp(above->job, (*at)->job) == 0) continue;
      for (struct report_process **peer = family.first; peer < family.end; peer++)
        if (by_family_and_rank(peer, &above) == 0) (*peer)->main = false;
    }
  }
}

void job_mark_mains(struct arena *arena, struct report *report) {
  size_t count = report->process_count;
  struct report_process **all = ARENA_NEW(arena, struct report_process *, count);
  for (size_t i = 0; i < count; i++) all[i] = &report->processes[i];
  arena_sort(arena, all, count, sizeof(struct report_process *), by_family_and_rank);
  for (struct group family = {all, all}; count && family.first < all + count;
       family.first = family.end) {
    while (family.end < all + count && by_family(*family.first, *family.end) == 0) family.end++;
    mark_family(family);
  }
}
