#include "cli/dry_run/progress.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/number.h"
#include "base/sys.h"
#include "cli/common/cli.h"
#include "features/dry_run/format.h"

#define SECOND_NS ((int64_t)1000000000)
#define LOOK_NS (SECOND_NS / 2)
/* A line for each of the first steps, and otherwise one now and then. */
#define QUIET_NS (10 * SECOND_NS)
enum { STEPS_TOLD = 12 };
#define STRAGGLER_NS (60 * SECOND_NS)

struct progress {
  int64_t steps, used_bytes; /* the most of any process that uses a device */
  bool is_running;           /* one of those has not ended */
};

/* The most that the process has had on its first device. Records are read one at a time, since
 * those of the devices come early. */
static int64_t used_bytes(int fd, const struct capture_header *header) {
  struct capture_emulated_device record;
  for (uint64_t at = sizeof *header; at < header->used_bytes; at += record.record.bytes) {
    if (pread(fd, &record, sizeof record, (off_t)at) != sizeof record || !record.record.bytes)
      break;
    if (record.record.type == RECORD_EMULATED_DEVICE && record.used_bytes) return record.used_bytes;
  }
  return 0;
}

static struct progress look(const struct watch *watch) {
  struct progress progress = {0};
  DIR *listing = opendir(watch->folder);
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    int fd = openat(dirfd(listing), entry->d_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) continue;
    struct capture_header header;
    int64_t bytes = 0;
    if (read(fd, &header, sizeof header) == sizeof header &&
        memcmp(header.magic, CAPTURE_MAGIC, sizeof header.magic) == 0 &&
        header.origin_unix_ns >= watch->start_unix_ns && header.origin_pid == watch->child.pid &&
        (bytes = used_bytes(fd, &header))) {
      progress.steps = GREATER(progress.steps, (int64_t)header.steps);
      progress.used_bytes = GREATER(progress.used_bytes, bytes);
      progress.is_running |= header.state == CAPTURE_RUNNING && kill(header.pid, 0) == 0;
    }
    close(fd);
  }
  if (listing) closedir(listing);
  return progress;
}

static void tell(struct progress progress, int64_t elapsed_ns) {
  if (!progress.used_bytes) {
    cli_say("after %s, nothing is on the GPU yet", number_time(elapsed_ns).text);
  } else {
    cli_say("after %s and %s step%s, up to %s on the GPU", number_time(elapsed_ns).text,
            number_count(progress.steps).text, progress.steps == 1 ? "" : "s",
            number_bytes(progress.used_bytes).text);
  }
}

static pthread_t thread;
static sem_t stop;
static bool has_thread;

static void *follow(void *watch) {
  int64_t start_ns = sys_clock_ns(CLOCK_MONOTONIC), told_ns = start_ns, told_steps = 0;
  for (;;) {
    int64_t due_ns = sys_clock_ns(CLOCK_MONOTONIC) + LOOK_NS;
    struct timespec due = {due_ns / SECOND_NS, due_ns % SECOND_NS};
    if (sem_clockwait(&stop, CLOCK_MONOTONIC, &due) == 0) return NULL;
    bool is_due = due_ns - told_ns >= QUIET_NS;
    if (!is_due && told_steps >= STEPS_TOLD) continue;
    struct progress progress = look(watch);
    if (!is_due && progress.steps <= told_steps) continue;
    tell(progress, due_ns - start_ns);
    told_ns = due_ns;
    told_steps = progress.steps;
  }
}

void progress_start(const struct watch *watch) {
  sem_init(&stop, 0, 0);
  has_thread = pthread_create(&thread, NULL, follow, (void *)watch) == 0;
}

void progress_finish(const struct watch *watch) {
  for (int64_t waited_ns = 0;
       !watch->child.wait_status && waited_ns < STRAGGLER_NS && look(watch).is_running;
       waited_ns += LOOK_NS)
    nanosleep(&(struct timespec){.tv_nsec = LOOK_NS}, NULL);
  if (!has_thread) return;
  sem_post(&stop);
  pthread_join(thread, NULL);
}
