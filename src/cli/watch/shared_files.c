#include "cli/watch/shared_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SHM "/dev/shm"
enum { MAX_FILES = 4096, BLOCK_BYTES = 512 };

struct findings {
  struct job_shared_file largest[JOB_SHARED_FILES];
  int64_t open_bytes;
  struct {
    dev_t device;
    ino_t inode;
  } seen[MAX_FILES];
  size_t count;
};

int64_t shared_files_level(void) {
  struct statvfs shm;
  return statvfs(SHM, &shm) == 0 ? (int64_t)((shm.f_blocks - shm.f_bfree) * shm.f_frsize) : 0;
}

static void take(struct findings *found, struct job_shared_file file, const struct stat *status) {
  if (!S_ISREG(status->st_mode) || found->count == MAX_FILES) return;
  for (size_t i = 0; i < found->count; i++)
    if (found->seen[i].device == status->st_dev && found->seen[i].inode == status->st_ino) return;
  found->seen[found->count].device = status->st_dev;
  found->seen[found->count++].inode = status->st_ino;
  file.bytes = status->st_blocks * BLOCK_BYTES;
  if (file.pid) found->open_bytes += file.bytes;
  for (size_t i = 0; i < JOB_SHARED_FILES; i++) {
    if (file.bytes <= found->largest[i].bytes) continue;
    struct job_shared_file smaller = found->largest[i];
    found->largest[i] = file;
    file = smaller;
  }
}

/* The name is looked at first, since asking after a file on a dead server would block. */
static void find_open(struct findings *found, pid_t pid) {
  char name[64];
  (void)snprintf(name, sizeof name, "/proc/%d/fd", pid);
  DIR *folder = opendir(name);
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    struct job_shared_file file = {.pid = pid};
    struct stat status;
    if (readlinkat(dirfd(folder), entry->d_name, file.path, sizeof file.path - 1) > 0 &&
        fnmatch("@(" SHM "/|/memfd:)*", file.path, FNM_EXTMATCH) == 0 &&
        fstatat(dirfd(folder), entry->d_name, &status, 0) == 0)
      take(found, file, &status);
  }
  closedir(folder);
}

/* A file keeps the pid of the member that was seen writing it. */
static void find_closed(struct findings *found, const struct job_header *job) {
  DIR *folder = opendir(SHM);
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    struct job_shared_file file = {0};
    struct stat status;
    if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        status.st_uid != geteuid() || status.st_mtime < job->start_unix_ns / 1000000000)
      continue;
    (void)snprintf(file.path, sizeof file.path, SHM "/%.100s", entry->d_name);
    for (size_t i = 0; i < JOB_SHARED_FILES; i++)
      if (strcmp(job->shared_files[i].path, file.path) == 0) file.pid = job->shared_files[i].pid;
    take(found, file, &status);
  }
  closedir(folder);
}

void shared_files_find(struct tree *tree, bool at_kill) {
  static struct findings found;
  memset(found.largest, 0, sizeof found.largest);
  found.open_bytes = 0;
  found.count = 0;
  TREE_EACH(tree, member) {
    if (!member->is_gone) find_open(&found, member->record->pid);
  }
  struct job_header *job = tree->job;
  find_closed(&found, job);
  if (!at_kill && found.open_bytes < job->shared_files_bytes) return;
  job->shared_files_bytes = found.open_bytes;
  memcpy(job->shared_files, found.largest, sizeof found.largest);
}
