#include "cli/watch/monitor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/sys.h"
#include "cli/watch/cgroup.h"
#include "cli/watch/pss.h"
#include "cli/watch/shared_files.h"
#include "features/job/read.h"

#define MS ((int64_t)1000000)
#define SECOND (1000 * MS)

/* The monitor earns processor time at this share of the time that passes, and can save some up.
 * Readings of the running totals are spaced to take the smaller share; the rest is for walks. */
static const double cpu_share = 0.008, totals_share = 0.003;
static const int64_t first_credit_ns = 10 * MS, max_credit_ns = 500 * MS;
static const int64_t min_interval_ns = 20 * MS, urgent_interval_ns = 10 * MS;
/* A large process takes this long to end once it is killed. */
static const int64_t kill_window_ns = 10 * SECOND;
static const int64_t shared_step_bytes = 16 * MIB;
static const int64_t save_interval_ns = 250 * MS, flush_interval_ns = 2 * SECOND;
static const struct report_charge unknown_charge = {-1, -1, -1, -1, -1, -1, -1};

static struct {
  struct job_header job;
  struct job_member members[JOB_MAX_MEMBERS];
} file;

static struct {
  struct tree tree;
  struct pss pss;
  struct cgroup cgroup;
  struct report_charge at_start, now, at_kill, fullest;
  char path[PATH_MAX];
  pthread_t thread;
  bool has_thread;
  int fd, stop_fd;
  int64_t start_clock_ns, credit_ns, paid_ns;
  int64_t reading_cost_ns; /* a running mean */
  double walk_ns_per_byte;
  int64_t walk_cost_ns; /* expected, of the whole job */
  int64_t walked_ns, searched_ns, saved_ns, flushed_ns, next_follow_ns, next_count_ns;
  int64_t kills_before, unclaimed_kills, last_kill_ns;
  int64_t shared_level_bytes; /* at the last search for shared files */
  bool is_urgent;             /* at its present rate the cgroup will soon be full */
} monitor;

static int64_t job_clock_ns(void) { return sys_clock_ns(CLOCK_MONOTONIC) - monitor.start_clock_ns; }

static void take_limits(void) {
  struct job_header *job = &file.job;
  job->limit_bytes = monitor.cgroup.limit_bytes;
  job->high_bytes = monitor.cgroup.high_bytes;
  job->swap_limit_bytes = monitor.cgroup.swap_limit_bytes;
  job->kills_whole_group = monitor.cgroup.kills_whole_group;
}

static void enter_cgroup(void) {
  struct job_header *job = &file.job;
  job->cgroup_version = monitor.cgroup.version;
  take_limits();
  job->other_processes = job->throttles = -1;
  monitor.at_start = unknown_charge;
  cgroup_read_charge(&monitor.cgroup, &monitor.at_start);
  monitor.now = monitor.fullest = monitor.at_start;
  job->peak_swap_bytes = monitor.now.swap_bytes;
  monitor.kills_before = cgroup_read_kills(&monitor.cgroup);
  job->oom_kills = monitor.kills_before < 0 ? -1 : 0;
  monitor.next_count_ns = 0;
  memset(job->held_points, -1, sizeof job->held_points);
}

/* The time between readings, unless the cgroup is about to fill. */
static int64_t usual_wait_ns(void) {
  int64_t wait_ns = (int64_t)((double)monitor.reading_cost_ns / totals_share);
  return GREATER(LESSER(wait_ns, job_clock_ns()), min_interval_ns);
}

static void put_charge(const struct report_charge *from, struct job_charge *to,
                       struct job_charge_rest *rest) {
  *to = (struct job_charge){from->used_bytes, from->anonymous_bytes, from->shared_memory_bytes,
                            from->page_cache_bytes};
  *rest =
      (struct job_charge_rest){from->reclaimable_slab_bytes, from->locked_bytes, from->swap_bytes};
}

static void save(int64_t now_ns) {
  struct job_header *job = &file.job;
  put_charge(&monitor.at_start, &job->at_start, &job->rest_at_start);
  put_charge(&monitor.now, &job->now, &job->rest_now);
  put_charge(&monitor.at_kill, &job->at_kill, &job->rest_at_kill);
  put_charge(&monitor.fullest, &job->fullest, &job->rest_fullest);
  job->due_unix_ns = sys_clock_ns(CLOCK_REALTIME) + usual_wait_ns() + flush_interval_ns;
  monitor.saved_ns = now_ns;
  if (lseek(monitor.fd, 0, SEEK_SET) == 0)
    sys_write_all(monitor.fd, &file, sizeof *job + job->member_count * sizeof *file.members);
  if (now_ns - monitor.flushed_ns < flush_interval_ns) return;
  /* A network file system shows other hosts what was written once a descriptor is closed. */
  close(fcntl(monitor.fd, F_DUPFD_CLOEXEC, 0));
  monitor.flushed_ns = now_ns;
}

/* The descriptor would not survive the start of the job, so monitor_start opens the file again. */
static void create_file(const char *folder) {
  struct job_header *job = &file.job;
  char host[sizeof job->host];
  memcpy(host, job->host, sizeof host);
  for (char *slash; (slash = strchr(host, '/'));) *slash = '_';
  (void)snprintf(monitor.path, sizeof monitor.path, "%s/.%s-%d-%" PRIx64 JOB_EXTENSION, folder,
                 host, getpid(), job->start_unix_ns);
  monitor.fd = open(monitor.path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (monitor.fd < 0) {
    *monitor.path = 0;
    return;
  }
  struct stat status;
  job->inode = fstat(monitor.fd, &status) == 0 ? (int64_t)(status.st_ino & INT64_MAX) : -1;
  save(0);
  close(monitor.fd);
}

void monitor_prepare(const char *folder, int64_t start_unix_ns) {
  struct job_header *job = &file.job;
  monitor.at_start = monitor.now = monitor.at_kill = monitor.fullest = unknown_charge;
  *job = (struct job_header){.header_bytes = sizeof *job,
                             .member_bytes = sizeof *file.members,
                             .start_unix_ns = start_unix_ns,
                             .pss_bytes = -1,
                             .peak_pss_bytes = -1,
                             .peak_ns = -1,
                             .limit_bytes = -1,
                             .other_processes = -1,
                             .oom_kills = -1,
                             .kill_ns = -1,

                             .interval_ns = min_interval_ns};
  memcpy(job->magic, JOB_MAGIC, sizeof job->magic);
  memset(job->pss_points, -1, sizeof job->pss_points);
  memset(job->held_points, -1, sizeof job->held_points);
  gethostname(job->host, sizeof job->host - 1);
  monitor.start_clock_ns = sys_clock_ns(CLOCK_MONOTONIC);
  monitor.credit_ns = first_credit_ns;
  monitor.walk_ns_per_byte = 0.02;
  monitor.pss.checked_peak_ns = -1;
  monitor.tree.job = job;
  monitor.tree.records = file.members;
  monitor.tree.folder = folder;
  tree_prepare(&monitor.tree);
  if (monitor.tree.has_proc && cgroup_follow(&monitor.cgroup, getpid())) enter_cgroup();
  monitor.shared_level_bytes = shared_files_level() + GREATER(monitor.now.shared_memory_bytes, 0);
  create_file(folder);
}

static bool is_stranger(pid_t pid, const void *context) {
  (void)context;
  return tree_is_stranger(&monitor.tree, pid);
}

/* A launcher may move the job to a cgroup of its own, most likely at once. */
static void follow_cgroup(int64_t now_ns) {
  struct job_header *job = &file.job;
  if (!monitor.tree.has_proc) return;
  if (now_ns >= monitor.next_follow_ns && !monitor.tree.members->is_gone) {
    monitor.next_follow_ns = now_ns + LESSER(now_ns, 2 * SECOND);
    if (cgroup_follow(&monitor.cgroup, job->first_pid)) enter_cgroup();
    if (job->cgroup_version) take_limits();
  }
  if (now_ns >= monitor.next_count_ns && job->cgroup_version) {
    monitor.next_count_ns = now_ns + 5 * SECOND;
    int64_t others = cgroup_count(&monitor.cgroup, is_stranger, NULL);
    job->other_processes = GREATER(job->other_processes, others);
  }
}

/* The victim's memory is gone by now, so the figures are those of the reading before. Only shared
 * memory outlives it, and is read now. */
static void note_first_kill(const struct report_charge *after) {
  struct job_header *job = &file.job;
  job->kill_ns = job->read_ns;
  monitor.at_kill = monitor.now;
  int64_t held = report_held_by_cgroup(&monitor.now);
  int64_t rise = after->shared_memory_bytes - monitor.now.shared_memory_bytes;
  int64_t cache = GREATER(LESSER(monitor.now.page_cache_bytes, after->page_cache_bytes), 0);
  /* The others went on writing into the room that the kill made. */
  if (job->limit_bytes > 0) rise = LESSER(rise, job->limit_bytes - held - cache);
  if (rise > 0) {
    monitor.at_kill.shared_memory_bytes += rise;
    monitor.at_kill.page_cache_bytes = cache;
    monitor.at_kill.used_bytes =
        held + rise + cache + not_below_zero(monitor.now.reclaimable_slab_bytes);
  }
  TREE_EACH(&monitor.tree, member) {
    if (member->record->ended_ns < 0) member->record->pss_at_kill_bytes = member->record->pss_bytes;
  }
  shared_files_find(&monitor.tree, true);
}

static void read_cgroup(int64_t now_ns) {
  struct job_header *job = &file.job;
  struct report_charge charge = monitor.now;
  cgroup_read_charge(&monitor.cgroup, &charge);
  int64_t count = cgroup_read_kills(&monitor.cgroup), kills = count - monitor.kills_before;
  job->lost_kill_count = count < 0;
  if (job->oom_kills >= 0 && kills > job->oom_kills) {
    /* In a shared cgroup, an earlier kill may have struck other work. */
    bool struck_job = monitor.unclaimed_kills > 0;
    TREE_EACH(&monitor.tree, member) struck_job |= member->record->flags & MEMBER_NEAR_KILL;
    if (!struck_job) note_first_kill(&charge);
    monitor.unclaimed_kills += kills - job->oom_kills;
    monitor.last_kill_ns = now_ns;
    job->oom_kills = kills;
  }
  if (now_ns - monitor.last_kill_ns > kill_window_ns) monitor.unclaimed_kills = 0;
  int64_t held = report_held_by_cgroup(&charge);
  job->rise_bytes = held - report_held_by_cgroup(&monitor.now);
  monitor.is_urgent =
      job->limit_bytes > 0 && held + JOB_READINGS_AHEAD * job->rise_bytes > job->limit_bytes;
  monitor.now = charge;
  if (held > report_held_by_cgroup(&monitor.fullest)) monitor.fullest = charge;
  job->peak_swap_bytes = GREATER(job->peak_swap_bytes, charge.swap_bytes);
  int64_t throttles = cgroup_read_throttles(&monitor.cgroup);
  job->throttles = GREATER(job->throttles, throttles);
}

/* The kernel counts a kill before it sends the signal, so the count was read in time. */
static void note_endings(int64_t now_ns) {
  TREE_EACH(&monitor.tree, member) {
    struct job_member *record = member->record;
    if (!member->is_gone || record->ended_ns >= 0) continue;
    record->ended_ns = now_ns;
    bool by_sigkill = WIFSIGNALED(record->wait_status) && WTERMSIG(record->wait_status) == SIGKILL;
    if (!monitor.unclaimed_kills || (record->wait_status >= 0 && !by_sigkill)) continue;
    record->flags |= MEMBER_NEAR_KILL;
    monitor.unclaimed_kills -= by_sigkill;
  }
}

static void add_point(int64_t now_ns) {
  struct job_header *job = &file.job;
  int64_t *series[] = {job->pss_points, job->held_points};
  for (; now_ns / job->interval_ns >= JOB_POINTS; job->interval_ns *= 2)
    for (size_t s = 0; s < COUNT_OF(series); s++)
      for (size_t i = 0; i < JOB_POINTS; i++)
        series[s][i] = i < JOB_POINTS / 2 ? GREATER(series[s][2 * i], series[s][2 * i + 1]) : -1;
  int64_t at = now_ns / job->interval_ns;
  job->point_count = at + 1;
  job->pss_points[at] = GREATER(job->pss_points[at], monitor.pss.highest_bytes);
  job->held_points[at] = GREATER(job->held_points[at], report_held_by_cgroup(&monitor.now));
}

/* Returns whether a member came or went. */
static bool read_totals(int64_t now_ns) {
  bool changed = tree_read(&monitor.tree, now_ns);
  read_cgroup(now_ns);
  pss_carry_forward(&monitor.pss, &monitor.tree, now_ns);
  note_endings(now_ns);
  file.job.read_ns = now_ns;
  file.job.readings++;
  return changed;
}

/* The level is the machine's, where another program's fall can hide the job's rise. So a search
 * also comes now and then without one. */
static void look_for_shared_files(int64_t now_ns, bool is_last) {
  int64_t level = shared_files_level() + GREATER(monitor.now.shared_memory_bytes, 0);
  int64_t rise = level - monitor.shared_level_bytes;
  monitor.shared_level_bytes = LESSER(monitor.shared_level_bytes, level);
  bool is_due = is_last || (now_ns - monitor.searched_ns > 2 * SECOND && monitor.credit_ns > 0);
  if (file.job.kill_ns >= 0 || level < shared_step_bytes ||
      (!is_due && rise < GREATER(shared_step_bytes, file.job.shared_files_bytes / 4)))
    return;
  monitor.shared_level_bytes = level;
  monitor.searched_ns = now_ns;
  shared_files_find(&monitor.tree, false);
}

/* Returns the processor time that was used since the last call. */
static int64_t pay(void) {
  int64_t used_ns = sys_clock_ns(CLOCK_THREAD_CPUTIME_ID) - file.job.cpu_ns;
  int64_t now_ns = job_clock_ns();
  monitor.credit_ns += (int64_t)((double)(now_ns - monitor.paid_ns) * cpu_share) - used_ns;
  monitor.credit_ns = LESSER(monitor.credit_ns, max_credit_ns + 4 * monitor.walk_cost_ns);
  monitor.paid_ns = now_ns;
  file.job.cpu_ns += used_ns;
  return used_ns;
}

/* A walk leaves some credit, for the samples and in case it costs more than expected. */
static void walk_if_worthwhile(int64_t now_ns) {
  int64_t rss_bytes = 0, count = 0;
  TREE_EACH(&monitor.tree, member) {
    if (member->is_counted) rss_bytes += member->record->rss_bytes, count++;
  }
  monitor.walk_cost_ns = (int64_t)((double)rss_bytes * monitor.walk_ns_per_byte);
  int64_t doubtful = monitor.pss.doubtful_bytes, total = file.job.pss_bytes;
  bool is_needed = doubtful > total / (count > 1 ? 33 : 20);
  bool has_changed = doubtful + monitor.pss.moved_bytes > total / 100;
  bool is_due = now_ns - monitor.walked_ns > (has_changed ? 1 : 10) * SECOND;
  if (count && (is_needed || is_due) && monitor.credit_ns >= monitor.walk_cost_ns * 3 / 2) {
    pss_read_exactly(&monitor.pss, &monitor.tree, now_ns);
    double ns_per_byte = (double)pay() / (double)GREATER(rss_bytes, 1);
    /* A small walk's time is mostly that of opening files. */
    if (rss_bytes >= 256 * MIB) monitor.walk_ns_per_byte = ns_per_byte;
    monitor.walked_ns = now_ns;
  } else if (monitor.credit_ns > 0) {
    pss_sample_copies(&monitor.pss, &monitor.tree);
    pay();
  }
}

/* A member's end cuts the wait short, to catch its status before its parent collects it. Returns
 * false when it is time to stop. */
static bool wait_for_next_reading(void) {
  int64_t wait_ns =
      monitor.is_urgent && monitor.credit_ns > 0 ? urgent_interval_ns : usual_wait_ns();
  static struct pollfd events[JOB_MAX_MEMBERS + 1];
  nfds_t count = 0;
  events[count++] = (struct pollfd){.fd = monitor.stop_fd, .events = POLLIN};
  TREE_EACH(&monitor.tree, member) {
    if (!member->is_gone && member->pidfd >= 0 && monitor.credit_ns > 0)
      events[count++] = (struct pollfd){.fd = member->pidfd, .events = POLLIN};
  }
  return poll(events, count, (int)(wait_ns / MS)) <= 0 || !events->revents;
}

static void *follow(void *unused) {
  while (wait_for_next_reading()) {
    int64_t now_ns = job_clock_ns();
    bool changed = read_totals(now_ns);
    int64_t cost_ns = pay();
    monitor.reading_cost_ns += (cost_ns - monitor.reading_cost_ns) / 4;
    follow_cgroup(now_ns);
    look_for_shared_files(now_ns, false);
    add_point(now_ns);
    /* Under memory.oom.group the kill takes this process too, and may come during a walk. */
    if (monitor.is_urgent) save(now_ns);
    pay();
    walk_if_worthwhile(now_ns);
    if (changed || now_ns - monitor.saved_ns > save_interval_ns) save(now_ns);
  }
  return unused;
}

/* The C library calls madvise for a stack or a heap that it made for a thread. A seccomp filter
 * for a program without threads may kill for that, so this one gets neither. */
static bool start_thread(void) {
  static _Alignas(64) char stack[2 * MIB];
  mallopt(M_ARENA_MAX, 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, sizeof stack);
  bool has_started = pthread_create(&monitor.thread, &attributes, follow, NULL) == 0;
  pthread_attr_destroy(&attributes);
  return has_started;
}

void monitor_start(pid_t first_pid) {
  struct job_header *job = &file.job;
  monitor.fd = open(monitor.path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
  fcntl(monitor.fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK});
  monitor.stop_fd = eventfd(0, EFD_CLOEXEC);
  struct rlimit descriptors; /* each member takes one; the program has its own limit by now */
  getrlimit(RLIMIT_NOFILE, &descriptors);
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors.rlim_max, descriptors.rlim_max});
  job->first_pid = first_pid;
  tree_add(&monitor.tree, first_pid, 0);
  save(0);
  monitor.has_thread = monitor.stop_fd >= 0 && start_thread();
}

struct report_job *monitor_finish(struct arena *arena, const struct child *ended) {
  if (monitor.has_thread) {
    eventfd_write(monitor.stop_fd, 1);
    pthread_join(monitor.thread, NULL);
  }
  int64_t now_ns = job_clock_ns();
  struct followed *first = monitor.tree.members;
  first->record->wait_status = ended->wait_status;
  first->is_gone = true;
  first->has_memory = false;
  pss_take_last_peak(&monitor.pss, &monitor.tree, ended->peak_rss_bytes, now_ns);
  add_point(now_ns);
  read_totals(now_ns);
  follow_cgroup(now_ns);
  look_for_shared_files(now_ns, true);
  file.job.finished = true;
  save(now_ns);
  struct report_job *job = NULL;
  job_read(arena, &file, sizeof file, &job);
  return job;
}
