/* With one thread and its signals blocked, nothing changes the capture meanwhile. On any failure
 * the process simply keeps its own file. */
#include "capture/packing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"
#include "capture/pack.h"
#include "capture/writer.h"

enum {
  CROWD_OF_CAPTURES = 16, /* fewer take about a MiB, and are easier to handle than a pack */
  CROWD_OF_FILES = 1024,  /* of any kind; it bounds the time that counting takes */
};

struct scratch {
  char path[PATH_MAX];
  char listing[2048];
  uint64_t capture[]; /* and then its entry */
};

static bool is_crowded(struct scratch *scratch) {
  int fd = sys_open(scratch->path, O_RDONLY | O_DIRECTORY, 0), captures = 0, files = 0;
  if (fd < 0) return false;
  const char *listing = scratch->listing;
  ssize_t bytes = 1;
  while (bytes > 0 && captures < CROWD_OF_CAPTURES && files < CROWD_OF_FILES) {
    bytes = syscall(SYS_getdents64, fd, listing, sizeof scratch->listing);
    for (ssize_t at = 0; at < bytes; files++) {
      const struct dirent64 *entry = (const void *)(listing + at);
      captures += strstr(entry->d_name, CAPTURE_EXTENSION) != NULL;
      at += entry->d_reclen;
    }
  }
  sys_close(fd);
  return bytes > 0;
}

/* Others may be able to write in the folder, so only a plain file of this user's will do. */
static bool append(const char *path, uid_t user, const void *entry, size_t bytes) {
  int fd = sys_open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0600);
  if (fd < 0) return false;
  struct stat pack;
  bool is_written = fstat(fd, &pack) == 0 && S_ISREG(pack.st_mode) && pack.st_nlink == 1 &&
                    pack.st_uid == user && sys_write_all(fd, entry, bytes) == 0;
  /* NFS reports a failed write only now. */
  return syscall(SYS_close, fd) == 0 && is_written;
}

static void put_away(struct scratch *scratch, const struct capture_home *file) {
  const char *name = basename(file->path);
  char *end = mempcpy(scratch->path, file->path, (size_t)(name - file->path));
  if (!is_crowded(scratch) || sys_status_number("\nThreads:") != 1) return;
  size_t room = sizeof scratch->path - (size_t)(end - scratch->path);
  if ((size_t)snprintf(end, room, PACK_NAME, file->host, capture_header->origin_unix_ns) >= room)
    return;
  size_t bytes = capture_header->used_bytes;
  if (bytes > PACK_MAX_CAPTURE_BYTES) return;
  uint8_t *entry = (uint8_t *)scratch->capture + bytes;
  capture_copy_to(scratch->capture, bytes);
  if (append(scratch->path, file->user, entry, pack_write(entry, name, scratch->capture, bytes)))
    capture_remove_file();
}

void packing_put_away(void) {
  const struct capture_home *file = capture_home();
  if (!file || capture_header->file_error || sys_is_restricted()) return;
  int saved_errno = errno;
  uint64_t mask = sys_block_signals();
  size_t room = sizeof(struct scratch) + PACK_MAX_CAPTURE_BYTES +
                pack_entry_room(file->path, PACK_MAX_CAPTURE_BYTES);
  struct scratch *scratch = sys_map(room);
  if (scratch) {
    put_away(scratch, file);
    sys_unmap(scratch, room);
  }
  sys_restore_signals(mask);
  errno = saved_errno;
}

void packing_take_back(void) {
  const struct capture_home *file = capture_home();
  if (!file || !file->is_removed) return;
  int saved_errno = errno;
  uint64_t mask = sys_block_signals();
  capture_restore_file();
  sys_restore_signals(mask);
  errno = saved_errno;
}
