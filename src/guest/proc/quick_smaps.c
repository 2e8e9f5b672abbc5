#include "guest/proc/quick_smaps.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sys.h"

enum {
  MAX_SPARSENESS = 32, /* smaps skips empty address space faster */
  TOLERANCE = 100,     /* one part in this many of RSS */
};

struct taker {
  struct presence *scratch;
  smaps_visitor *visit;
  void *context;
  int pagemap;
  bool failed;
  int64_t address_bytes_left;
  struct rss_counters found;
  struct smaps_area previous;
};

/* "size resident shared ...", in pages. */
struct rss_counters quick_smaps_counters(void) {
  char text[128], *at = text;
  sys_read_file("/proc/thread-self/statm", text, sizeof text);
  (void)strtoll(at, &at, 10);
  int64_t resident = strtoll(at, &at, 10), shared = strtoll(at, &at, 10);
  return (struct rss_counters){(resident - shared) * getpagesize(), shared * getpagesize()};
}

/* The kernel is asked anew, since a filter may have been installed without libc. */
struct quick_smaps_limits quick_smaps_limits(void) {
  return (struct quick_smaps_limits){sys_status_number("\nVmSwap:") != 0,
                                     sys_may_be_filtered() || sys_status_number("\nSeccomp:") != 0};
}

static bool may_scan(struct taker *taker, const struct smaps_area *area) {
  taker->address_bytes_left -= (int64_t)(area->end - area->start);
  taker->failed |= taker->address_bytes_left < 0;
  return !taker->failed;
}

/* The pages of a file's area, and the private copies among them. */
static struct rss_counters scan_file(struct taker *taker, const struct smaps_area *area) {
  struct rss_counters pages = {0};
  if (!may_scan(taker, area)) return pages;
  uint64_t *entries = taker->scratch->entries;
  size_t page_bytes = (size_t)getpagesize(), end = area->end / page_bytes;
  for (size_t at = area->start / page_bytes; at < end; at += PRESENCE_MAX_PAGES) {
    size_t count = LESSER(end - at, PRESENCE_MAX_PAGES), bytes = count * sizeof *entries;
    taker->failed |=
        syscall(SYS_pread64, taker->pagemap, entries, bytes, at * sizeof *entries) != (long)bytes;
    for (size_t i = 0; i < count; i++) {
      if (!(entries[i] >> PAGEMAP_PRESENT_BIT)) continue;
      *(entries[i] >> PAGEMAP_FILE_BIT & 1 ? &pages.file_bytes : &pages.anonymous_bytes) +=
          (int64_t)page_bytes;
    }
  }
  return pages;
}

/* A library's private pages are in its data, and in the area before, which the loader wrote and
 * then closed. */
static int64_t scan_library(struct taker *taker, const struct smaps_area *area) {
  const struct smaps_area *before = &taker->previous;
  if (!area->writable) return 0;
  bool was_relocated = before->inode == area->inode && !before->writable && !before->executable;
  return scan_file(taker, area).anonymous_bytes +
         (was_relocated ? scan_file(taker, before).anonymous_bytes : 0);
}

static void count_area(const struct smaps_area *listed, const char *name, void *context) {
  struct taker *taker = context;
  if (taker->failed) return;
  struct smaps_area area = *listed;
  struct rss_counters pages = {0};
  struct dl_find_object object;
  if (smaps_has_file(&area) && _dl_find_object((void *)area.start, &object) == 0) {
    pages.anonymous_bytes = scan_library(taker, &area);
    area.lacks_file_pages = true;
  } else if (smaps_has_file(&area) && area.accessible) {
    pages = scan_file(taker, &area);
  } else if (area.accessible && strncmp(name, "[v", 2) != 0 && may_scan(taker, &area)) {
    pages.anonymous_bytes = presence_in_core(taker->scratch, area.start, area.end);
  }
  area.is_quick = true;
  area.anonymous_bytes = pages.anonymous_bytes;
  area.resident_bytes = pages.anonymous_bytes + pages.file_bytes;
  taker->found.anonymous_bytes += pages.anonymous_bytes;
  taker->found.file_bytes += pages.file_bytes;
  taker->previous = area;
  taker->visit(&area, name, taker->context);
}

struct quick_smaps quick_smaps_read(struct smaps_buffers *buffers, struct presence *scratch,
                                    smaps_visitor *visit, void *context) {
  struct rss_counters before = quick_smaps_counters();
  int64_t rss_bytes = before.anonymous_bytes + before.file_bytes;

  struct taker taker = {scratch, visit, context,
                        .pagemap = sys_open("/proc/thread-self/pagemap", O_RDONLY, 0),
                        .address_bytes_left = MAX_SPARSENESS * rss_bytes};
  if (taker.pagemap < 0) return (struct quick_smaps){0};
  int error = smaps_read(SMAPS_WITHOUT_COUNTS, buffers, count_area, &taker);
  sys_close(taker.pagemap);

  /* mincore also counts pages that were only read, and the kernel's counters may lag. Either makes
   * the two totals disagree, and the result is then discarded. */
  struct rss_counters after = quick_smaps_counters();
  int64_t found = taker.found.anonymous_bytes, slack = rss_bytes / TOLERANCE;
  int64_t library_bytes = after.file_bytes - taker.found.file_bytes;
  bool agrees = found >= LESSER(before.anonymous_bytes, after.anonymous_bytes) - slack &&
                found <= GREATER(before.anonymous_bytes, after.anonymous_bytes) + slack &&
                library_bytes >= -slack;
  return (struct quick_smaps){GREATER(library_bytes, 0), agrees && !error && !taker.failed};
}
