#include "cli/fit/trial/progress.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/common/proc.h"
#include "features/log/format.h"
#include "features/roles/format.h"

/* A generation is taken to go on while each step adds this much on average. */
enum { MIN_TOKEN_BYTES = 256, MAX_TOKENS = 1 << 15 };
/* malloc's holes come with the first repeats of a step. The RSS has settled once it has risen by
 * less than one part in RSS_RISE_PART for STEADY_STEPS. */
enum { STEADY_STEPS = 3, MAX_EXTRA_STEPS = 9, RSS_RISE_PART = 200 };

struct follower {
  pid_t pid;
  uint64_t untrained_steps;           /* at the last look that found no backward pass */
  uint64_t halfway_steps, risen_step; /* at which the next two were taken */
  int64_t halfway_bytes, rss_bytes;
  bool cache_has_settled;
};

struct glance {
  bool has_trained, has_kv_cache;
  int64_t step_bytes; /* the peaks of all spaces in the last step */
};

#define RECORD_AS(record, number, name)                                 \
  ((record)->type == (number) && (record)->bytes >= sizeof(struct name) \
       ? (const struct name *)(record)                                  \
       : NULL)

/* The capture may still be written. */
static struct glance glance_at(int fd, const struct capture_header *header) {
  struct glance glance = {0};
  struct stat status;
  size_t bytes = fstat(fd, &status) ? 0 : LESSER(header->used_bytes, (uint64_t)status.st_size);
  char *capture = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, 0);
  if (capture == MAP_FAILED) return glance;
  for (size_t at = sizeof *header; at + sizeof(struct capture_record) <= bytes;) {
    const struct capture_record *record = (const void *)(capture + at);
    if (!record->bytes || record->bytes % sizeof *record || (at += record->bytes) > bytes) break;
    const struct capture_phases *phases = RECORD_AS(record, RECORD_PHASES, capture_phases);
    const struct capture_step_peaks *steps =
        RECORD_AS(record, RECORD_STEP_PEAKS, capture_step_peaks);
    glance.has_trained |= phases && phases->backward_passes;
    glance.has_kv_cache |= phases && phases->has_cache;
    if (steps) glance.step_bytes += steps->last_bytes;
  }
  munmap(capture, bytes);
  return glance;
}

static struct follower *follower_of(struct progress *progress, pid_t pid) {
  for (size_t i = 0; i < progress->follower_count; i++)
    if (progress->followers[i].pid == pid) return &progress->followers[i];
  struct follower *follower =
      ARENA_APPEND(progress->arena, progress->followers, progress->follower_count);
  follower->pid = pid;
  return follower;
}

/* Whether a generation has ended or its cache has stopped growing. The level is compared with that
 * of half as many steps before, which evens out the noise. */
static bool cache_has_settled(struct follower *follower, uint64_t steps, int64_t bytes) {
  if (follower->cache_has_settled || steps < 2 * follower->halfway_steps)
    return follower->cache_has_settled;
  int64_t least_rise = (int64_t)(steps - follower->halfway_steps) * MIN_TOKEN_BYTES;
  follower->cache_has_settled = bytes - follower->halfway_bytes < least_rise || steps >= MAX_TOKENS;
  follower->halfway_steps = steps;
  follower->halfway_bytes = bytes;
  return follower->cache_has_settled;
}

/* A loader's worker has steps too, and runs ahead. It is a fork or a child of Python's
 * multiprocessing, as a trainer may be, but it never trains. */
static bool may_be_a_loader(const struct capture_header *header) {
  static const char child[] = "from multiprocessing.";
  return header->forked || memmem(header->command, sizeof header->command, child, strlen(child));
}

static bool has_shown_enough(struct progress *progress, int fd, const struct capture_header *header,
                             int64_t rss_bytes) {
  struct follower *follower = follower_of(progress, header->pid);
  uint64_t steps = header->steps;
  if (rss_bytes > follower->rss_bytes + follower->rss_bytes / RSS_RISE_PART) {
    follower->rss_bytes = rss_bytes;
    follower->risen_step = steps + 1;
  }
  struct glance glance = glance_at(fd, header);
  if (!glance.has_trained) follower->untrained_steps = steps;
  /* A program may run its model a few times before it trains. */
  uint64_t wanted = (uint64_t)progress->steps;
  if (glance.has_trained)
    wanted = GREATER(wanted, follower->untrained_steps + ROUNDS_OF_FIRST_STEPS);
  if (steps < wanted || (!glance.has_trained && may_be_a_loader(header))) return false;
  if (!glance.has_trained && glance.has_kv_cache &&
      !cache_has_settled(follower, steps, glance.step_bytes))
    return false;
  return !progress->waits_for_rss || steps >= wanted + MAX_EXTRA_STEPS ||
         steps >= GREATER(follower->risen_step, ROUNDS_OF_FIRST_STEPS - 1) + STEADY_STEPS;
}

static void look_at(struct progress *progress, int fd) {
  struct capture_header header;
  struct proc_totals totals = {0};
  if (read(fd, &header, sizeof header) != sizeof header ||
      memcmp(header.magic, CAPTURE_MAGIC, sizeof header.magic) != 0 ||
      header.start_unix_ns < progress->start_unix_ns || header.state != CAPTURE_RUNNING)
    return;
  if (proc_read_totals(header.pid, &totals) && totals.peak_rss_bytes > progress->peak_rss_bytes) {
    progress->largest = header.pid;
    progress->peak_rss_bytes = totals.peak_rss_bytes;
  }
  if (header.steps && progress->steps < INT64_MAX && !progress->finisher &&
      has_shown_enough(progress, fd, &header, totals.peak_rss_bytes))
    progress->finisher = header.pid;
}

void progress_look(struct progress *progress) {
  DIR *listing = opendir(progress->folder);
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    int fd = openat(dirfd(listing), entry->d_name, O_RDONLY | O_NONBLOCK);
    if (fd < 0) continue;
    look_at(progress, fd);
    close(fd);
  }
  if (listing) closedir(listing);
}
