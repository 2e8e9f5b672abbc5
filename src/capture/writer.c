#include "capture/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sys.h"

/* Each segment is a quarter of what came before. 64 KiB is a multiple of every page size. */
enum { FORKED_FIRST_BYTES = 8 << 10, SEGMENT_UNIT = 64 << 10, MAX_SEGMENTS = 48 };

struct capture_header *capture_header;

static struct segment {
  char *start;
  size_t offset, bytes;
} segments[MAX_SEGMENTS];
static size_t segment_count;
static size_t used_bytes; /* also counts what did not fit into the file */
static struct capture_record *pending;

/* The program owns the descriptor table, so the file is opened anew each time it grows. */
static struct capture_home file;
static char draft[PATH_MAX];
static struct stat identity;
static bool is_file;

/* A server may fork thousands of small children. Any other process starts with more room, since it
 * may soon give up the right to open its capture again. */
static size_t first_bytes(const struct capture_header *header) {
  return header->forked ? GREATER(FORKED_FIRST_BYTES, (size_t)getpagesize()) : SEGMENT_UNIT;
}

/* Writing zeros reserves the disk space: a store to a page without any would raise SIGBUS. */
static char *extend_file(int fd, size_t offset, size_t bytes) {
  static char zeros[SEGMENT_UNIT];
  if (lseek(fd, (off_t)offset, SEEK_SET) < 0) return NULL;
  for (size_t done = 0; done < bytes; done += sizeof zeros)
    if ((errno = sys_write_all(fd, zeros, LESSER(bytes, sizeof zeros)))) return NULL;
  return sys_map_file(fd, offset, bytes);
}

static char *grow_file(size_t offset, size_t bytes) {
  int fd = sys_open(file.path, O_RDWR | O_NOFOLLOW, 0);
  if (fd < 0) return NULL;
  struct stat now;
  errno = ESTALE;
  bool same =
      fstat(fd, &now) == 0 && now.st_dev == identity.st_dev && now.st_ino == identity.st_ino;
  char *start = same ? extend_file(fd, offset, bytes) : NULL;
  sys_close(fd);
  return start;
}

/* The file gets its name only once it has a header, so that a kill leaves no empty capture. */
static char *create_file(const struct capture_header *header, const char *folder) {
  memcpy(file.host, header->host, sizeof file.host);
  for (char *slash; (slash = strchr(file.host, '/'));) *slash = '_';
  (void)snprintf(file.path, sizeof file.path, "%s/%s-%d-%" PRIx64 CAPTURE_EXTENSION, folder,
                 file.host, header->pid, header->start_unix_ns);
  bool may_make = !sys_is_restricted() && strcmp(basename(folder), CAPTURE_TEMPORARY_FOLDER) != 0;
  if (may_make && access(folder, F_OK) != 0) sys_make_folders(file.path);
  errno = ENAMETOOLONG;
  if (snprintf(draft, sizeof draft, "%s.new", file.path) >= (int)sizeof draft) return NULL;
  int fd = sys_open(draft, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW, 0600);
  if (fd < 0) return NULL;
  char *start = fstat(fd, &identity) == 0 ? extend_file(fd, 0, first_bytes(header)) : NULL;
  sys_close(fd);
  if (start) {
    memcpy(start, header, sizeof *header);
    if (rename(draft, file.path) == 0) return start;
    sys_unmap(start, first_bytes(header));
  }
  int error = errno;
  unlink(draft);
  errno = error;
  return NULL;
}

/* A folder needs no descriptor, which may be what ran out. */
static void mark_as_lost(const struct capture_header *header, const char *folder) {
  int length = snprintf(file.path, sizeof file.path, "%s/" CAPTURE_LOST_NAME, folder,
                        header->origin_unix_ns, header->pid);
  if (length >= (int)sizeof file.path || sys_is_restricted()) return;
  int fd = sys_open(file.path, O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (fd >= 0) {
    sys_close(fd);
  } else {
    mkdir(file.path, 0700);
  }
}

bool capture_open(const struct capture_header *header, const char *folder) {
  while (segment_count > 0) {
    segment_count--;
    sys_unmap(segments[segment_count].start, segments[segment_count].bytes);
  }
  struct capture_header first = *header;
  memcpy(first.magic, CAPTURE_MAGIC, sizeof first.magic);
  first.version = CAPTURE_VERSION;
  first.used_bytes = used_bytes = sizeof first;
  first.file_bytes = first_bytes(header);

  char *start = *folder ? create_file(&first, folder) : NULL;
  is_file = start;
  file.user = identity.st_uid;
  file.is_removed = false;
  if (!start) {
    first.file_error = *folder ? errno : 0;
    /* A name that was taken means that someone else writes there, so nothing more is added. */
    if (*folder && errno != EEXIST) mark_as_lost(header, folder);
    if (!(start = sys_map(first_bytes(header)))) return false;
    memcpy(start, &first, sizeof first);
  }
  segments[segment_count++] = (struct segment){start, 0, first_bytes(header)};
  capture_header = (struct capture_header *)start;
  return true;
}

bool capture_is_file(void) { return is_file; }

const struct capture_home *capture_home(void) { return is_file ? &file : NULL; }

void capture_remove_file(void) {
  if (!file.is_removed) file.is_removed = unlink(file.path) == 0;
}

static int move_to(int fd) {
  int error = fstat(fd, &identity) == 0 ? 0 : errno;
  for (size_t i = 0; i < segment_count && !error; i++)
    error = sys_write_all(fd, segments[i].start, segments[i].bytes);
  for (size_t i = 0; i < segment_count && !error; i++)
    if (!sys_map_file_over(segments[i].start, fd, segments[i].offset, segments[i].bytes))
      error = errno;
  return error || rename(draft, file.path) == 0 ? error : errno;
}

void capture_restore_file(void) {
  int fd = sys_open(draft, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW, 0600);
  int error = fd < 0 ? errno : move_to(fd);
  if (fd >= 0) sys_close(fd);
  if (fd >= 0 && error) unlink(draft);
  file.is_removed = error;
  STORE(capture_header->file_error, error);
}

static bool add_segment(size_t offset, size_t needed) {
  if (segment_count == MAX_SEGMENTS) return false;
  size_t bytes = ROUND_UP(GREATER(needed, offset / 4), SEGMENT_UNIT);
  char *start = NULL;
  if (is_file && !capture_header->file_error) {
    if ((start = grow_file(offset, bytes))) {
      STORE(capture_header->file_bytes, offset + bytes);
    } else {
      STORE(capture_header->file_error, errno); /* the exit report can still be whole */
    }
  }
  if (!start && !(start = sys_map(bytes))) return false;
  segments[segment_count] = (struct segment){start, offset, bytes};
  PUBLISH(segment_count, segment_count + 1);
  return true;
}

static void *place(const struct segment *segment, uint32_t type, size_t bytes) {
  pending = (struct capture_record *)(segment->start + (used_bytes - segment->offset));
  *pending = (struct capture_record){type, (uint32_t)bytes};
  return pending;
}

/* Goes on to a new segment if the last one has no room for `bytes`. */
static bool make_room(size_t bytes) {
  const struct segment *last = &segments[segment_count - 1];
  size_t end = last->offset + last->bytes;
  if (used_bytes + bytes <= end) return true;
  if (!add_segment(end, bytes)) return false;
  if (used_bytes < end) {
    place(last, RECORD_PADDING, end - used_bytes);
    capture_commit();
  }
  return true;
}

void capture_reserve(void) {
  if (is_file && capture_header->file_bytes < SEGMENT_UNIT) make_room(SEGMENT_UNIT);
}

void *capture_begin(uint32_t type, size_t bytes) {
  bytes = ROUND_UP(bytes, CAPTURE_ALIGNMENT);
  return make_room(bytes) ? place(&segments[segment_count - 1], type, bytes) : NULL;
}

void capture_commit(void) {
  PUBLISH(used_bytes, used_bytes + pending->bytes);
  if (used_bytes <= capture_header->file_bytes) PUBLISH(capture_header->used_bytes, used_bytes);
}

/* Writers carry on meanwhile. Whole words are read, so no counter is torn. */
__attribute__((no_sanitize("thread"))) static void copy_words(uint64_t *to, const void *from,
                                                              size_t bytes) {
  const volatile uint64_t *words = from;
  for (size_t i = 0; i < bytes / sizeof *to; i++) to[i] = words[i];
}

void capture_copy_to(uint64_t *copy, size_t bytes) {
  for (size_t i = 0, count = ACQUIRE(segment_count); i < count && segments[i].offset < bytes; i++)
    copy_words(copy + segments[i].offset / sizeof *copy, segments[i].start,
               LESSER(segments[i].bytes, bytes - segments[i].offset));
  struct capture_header *header = (struct capture_header *)copy;
  header->used_bytes = header->file_bytes = bytes;
}

const void *capture_copy(struct arena *arena, size_t *bytes) {
  *bytes = ACQUIRE(used_bytes);
  uint64_t *copy = arena_alloc(arena, *bytes, 1);
  capture_copy_to(copy, *bytes);
  return copy;
}

void capture_each_segment(void (*visit)(const void *start, size_t bytes, void *context),
                          void *context) {
  for (size_t i = 0, count = ACQUIRE(segment_count); i < count; i++)
    visit(segments[i].start, segments[i].bytes, context);
}
