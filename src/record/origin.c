#include "record/origin.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"
#include "record/own.h"

/* Inner launchers come first: torchrun under srun sets RANK and inherits SLURM_PROCID. */
static const char *const rank_variables[] = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                             "PMI_RANK", "SLURM_PROCID"};
static const char *const job_variables[] = {"SLURM_JOB_ID",
                                            "SLURM_STEP_ID",
                                            "PMIX_NAMESPACE",
                                            "PMI_JOBID",
                                            "OMPI_MCA_ess_base_jobid",
                                            "TORCHELASTIC_RUN_ID",
                                            "MASTER_ADDR",
                                            "MASTER_PORT"};

static int32_t find_rank(char *const *environment) {
  for (size_t i = 0; i < COUNT_OF(rank_variables); i++) {
    const char *value = options_find(environment, rank_variables[i]);
    char *end = NULL;
    long rank = value ? strtol(value, &end, 10) : -1;
    if (rank >= 0 && rank <= INT32_MAX && end != value && !end[strspn(end, " \t\r\n")])
      return (int32_t)rank;
  }
  return -1;
}

static uint64_t hash_text(uint64_t hash, const char *text) {
  do hash = (hash ^ (unsigned char)*text) * 0x100000001B3;
  while (*text++);
  return hash;
}

/* A hash, since captures hold nothing of the environment. */
static const char *find_job(char *const *environment) {
  static char job[17];
  uint64_t hash = 0;
  for (size_t i = 0; i < COUNT_OF(job_variables); i++) {
    const char *value = options_find(environment, job_variables[i]);
    if (value) hash = hash_text(hash + i + 1, value);
  }
  if (hash) (void)snprintf(job, sizeof job, "%" PRIx64, hash);
  return job;
}

/* The value is "outputs:first pid:first time:leader pid:rank:folder". A descendant that was given
 * other outputs starts a run of its own. */
static bool read_inherited(struct origin *origin, const char *value, int64_t outputs) {
  int64_t fields[5];
  for (size_t i = 0; value && i < COUNT_OF(fields); i++) {
    char *end;
    fields[i] = strtoll(value, &end, 10);
    value = *end == ':' ? end + 1 : NULL;
  }
  if (!value || fields[0] != outputs) return false;
  *origin = (struct origin){.first_pid = (int32_t)fields[1],
                            .first_unix_ns = fields[2],
                            .leader_pid = (int32_t)fields[3],
                            .rank = (int32_t)fields[4],
                            .folder = value};
  return true;
}

bool origin_find(struct origin *origin, char *const *environment, const struct options *options) {
  static char folder[PATH_MAX];
  int64_t outputs = (int64_t)(hash_text(hash_text(1, options->report), options->capture) >> 32);
  int32_t rank = find_rank(environment);
  bool inherited = read_inherited(origin, options_find(environment, ORIGIN_VARIABLE), outputs);
  if (inherited) {
    (void)snprintf(folder, sizeof folder, "%s", origin->folder); /* it may be overwritten */
  } else {
    if (syscall(SYS_getcwd, folder, sizeof folder) < 0 || *folder != '/') *folder = 0;
    origin->first_pid = getpid();
    origin->first_unix_ns = sys_clock_ns(CLOCK_REALTIME);
  }
  origin->folder = folder;
  origin->job = find_job(environment);
  if (inherited && origin->rank == rank) return true;

  origin->rank = rank;
  origin->leader_pid = getpid();
  size_t bytes = strlen(folder) + 128;
  char *assignment = own_alloc(bytes);
  if (!assignment) return false;
  (void)snprintf(assignment, bytes, ORIGIN_VARIABLE "=%" PRId64 ":%d:%" PRId64 ":%d:%d:%s", outputs,
                 origin->first_pid, origin->first_unix_ns, origin->leader_pid, rank, folder);
  origin->assignment = assignment;
  return true;
}

void origin_resolve(const struct origin *origin, char *path) {
  size_t prefix = strlen(origin->folder) + 1, bytes = strlen(path) + 1;
  if (!*path || *path == '/' || !*origin->folder || prefix + bytes > PATH_MAX) return;
  memmove(path + prefix, path, bytes);
  memcpy(path, origin->folder, prefix - 1);
  path[prefix - 1] = '/';
}
