#include "cli/load.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/sys.h"
#include "cli/cli.h"
#include "report/read.h"

/* A process that left no mark is running only if it can be found. Where we cannot look, it is not
 * called dead. */
static void find_state(struct arena *arena, const struct capture_header *header,
                       struct report_process *process) {
  char host[sizeof header->host] = "", boot_id[SYS_BOOT_ID_BYTES];
  struct stat namespace = {0};
  gethostname(host, sizeof host - 1);
  sys_boot_id(boot_id);
  stat("/proc/self/ns/pid", &namespace);
  bool same_host = strncmp(host, header->host, sizeof host) == 0;
  bool same_boot = strncmp(boot_id, header->boot_id, sizeof boot_id) == 0;
  if (!same_host || !header->start_ticks ||
      (same_boot && namespace.st_ino != header->pid_namespace)) {
    report_warn(arena, process,
                "This process has not marked its end, and ran on another host or in another "
                "container (%s): it may be running or may have died.",
                process->host);
  } else if (same_boot && sys_start_ticks(header->pid) == header->start_ticks) {
    process->duration_ns = sys_clock_ns(CLOCK_MONOTONIC) - header->start_clock_ns;
  } else {
    process->state = STATE_DIED;
  }
}

/* The header comes first, and the size after it, so that a live capture only seems to grow. */
static const char *read_capture(struct arena *arena, int fd, struct report_process *process) {
  struct capture_header header = {0};
  struct stat status;
  if (pread(fd, &header, sizeof header, 0) < 0 || fstat(fd, &status) < 0) return strerror(errno);
  const char *problem = report_check_header(&header, (size_t)status.st_size);
  if (problem) return problem;

  char *capture = malloc(header.used_bytes);
  if (!capture) return strerror(errno);
  problem = "it is truncated";
  if (pread(fd, capture, header.used_bytes, 0) == (ssize_t)header.used_bytes) {
    header.file_bytes = header.used_bytes;
    problem =
        report_read(arena, memcpy(capture, &header, sizeof header), header.used_bytes, process);
  }
  free(capture);
  if (!problem && process->state == STATE_RUNNING) find_state(arena, &header, process);
  return problem;
}

static bool load_file(struct arena *arena, const char *path, struct report *report) {
  struct report_process process;
  int fd = open(path, O_RDONLY | O_NONBLOCK);
  const char *problem = fd < 0 ? strerror(errno) : read_capture(arena, fd, &process);
  if (fd >= 0) close(fd);
  if (problem) {
    cli_say("cannot read %s: %s", path, problem);
  } else {
    *ARENA_APPEND(arena, report->processes, report->process_count) = process;
  }
  return !problem;
}

static int by_start(const void *a, const void *b) {
  const struct report_process *first = a, *second = b;
  return COMPARE(first->start_unix_ns, second->start_unix_ns);
}

size_t load_captures(struct arena *arena, const char *path, struct report *report) {
  DIR *folder = opendir(path);
  if (!folder) return !load_file(arena, path, report);
  size_t failures = 0;
  for (const struct dirent *entry; (entry = readdir(folder));)
    if (fnmatch("*" CAPTURE_EXTENSION, entry->d_name, FNM_PERIOD) == 0)
      failures += !load_file(arena, arena_printf(arena, "%s/%s", path, entry->d_name), report);
  closedir(folder);
  arena_sort(arena, report->processes, report->process_count, sizeof *report->processes, by_start);
  return failures;
}

size_t load_run(struct arena *arena, const char *path, struct report *report) {
  size_t failures = load_captures(arena, path, report);
  if (!report->process_count && !failures) cli_fail("%s holds no captures", path);
  if (!report->process_count) exit(EXIT_TROUBLE);
  return failures;
}
