#include "cli/dry_run/confine/space.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/number.h"
#include "base/sys.h"
#include "cli/dry_run/confine/account.h"

enum { BLOCK_BYTES = 4096 };
/* More than a job writes between two checks. */
#define RESERVE_BYTES GIB

static const char *watched;
static int64_t reserve_bytes;
static char chunk[64 * BLOCK_BYTES];

static int64_t free_bytes(void) {
  struct statvfs status;
  if (statvfs(watched, &status) != 0 || !status.f_blocks) return INT64_MAX;
  return (int64_t)(status.f_bavail * status.f_frsize);
}

void space_watch(const char *folder) {
  watched = folder;
  int64_t half_bytes = free_bytes() / 2;
  reserve_bytes = LESSER(RESERVE_BYTES, half_bytes);
  struct statvfs status;
  if (statvfs(folder, &status) == 0 && status.f_flag & ST_NOEXEC)
    account_note(
        "kernels that the job compiles cannot be loaded from %s, which is mounted noexec. "
        "Set TMPDIR to another folder.",
        folder);
}

void space_check(void) {
  if (free_bytes() < reserve_bytes)
    account_stop(
        "the job was stopped, since the scratch copy of what it writes, %s, left less than %s "
        "free. Set TMPDIR to a folder with more room.",
        watched, number_bytes(reserve_bytes).text);
}

static bool is_zeros(const char *data, size_t bytes) {
  return !*data && memcmp(data, data + 1, bytes - 1) == 0;
}

static int copy_data(const char *path, int from, int to) {
  struct stat status;
  if (fstat(from, &status) != 0 || ftruncate(to, status.st_size) != 0) return errno;
  int64_t needed_bytes = status.st_blocks * S_BLKSIZE;
  if (needed_bytes > free_bytes() - reserve_bytes) {
    account_stop(
        "the job was stopped, since it was about to change %s (%s), and %s has no room "
        "for a copy. Set TMPDIR to a folder with more room.",
        path, number_bytes(needed_bytes).text, watched);
    return ENOSPC;
  }
  for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
    ssize_t bytes = read(from, chunk, sizeof chunk);
    if (bytes <= 0) return bytes ? errno : 0;
    lseek(to, at, SEEK_SET);
    int error = is_zeros(chunk, bytes) ? 0 : sys_write_all(to, chunk, bytes);
    space_check();
    if (error || account_is_stopped()) return error ? error : ENOSPC;
    at += bytes;
  }
  return errno == ENXIO ? 0 : errno;
}

int space_copy(const char *path, int to_fd) {
  int from = open(path, O_RDONLY);
  if (from < 0) return errno;
  int error = ioctl(to_fd, FICLONE, from) == 0 ? 0 : copy_data(path, from, to_fd);
  close(from);
  return error;
}

static void punch(int fd, int64_t start, int64_t end) {
  if (end > start) fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, end - start);
}

void space_free_zeros(const char *path, int64_t start, int64_t end) {
  int fd = open(path, O_RDWR);
  if (fd < 0) return;
  /* Another thread may be writing to the rest of the first and the last block. */
  int64_t at = ROUND_UP(start, BLOCK_BYTES), zeros_from = at;
  for (ssize_t bytes; at < end;) {
    bytes = pread(fd, chunk, LESSER((int64_t)sizeof chunk, end - at), at);
    if (bytes < BLOCK_BYTES) break;
    for (char *block = chunk; block + BLOCK_BYTES <= chunk + bytes; block += BLOCK_BYTES) {
      at += BLOCK_BYTES;
      if (is_zeros(block, BLOCK_BYTES)) continue;
      punch(fd, zeros_from, at - BLOCK_BYTES);
      zeros_from = at;
    }
  }
  punch(fd, zeros_from, at);
  close(fd);
  space_check();
}
