/* Memory that the heap's figures miss. Each scenario prints the kernel's figures at the moment that
 * matters: the lines of /proc/self/status and smaps_rollup. */
#include <fcntl.h>
#include <malloc.h>
#include <memspy.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { MIB = 1 << 20, BOTH = PROT_READ | PROT_WRITE };

static void print_file(const char *path) {
  char text[8192];
  int fd = open(path, O_RDONLY);
  ssize_t bytes = read(fd, text, sizeof text);
  CHECK(bytes > 0 && write(STDOUT_FILENO, text, (size_t)bytes) == bytes && close(fd) == 0);
}

static void print_kernels_figures(void) {
  print_file("/proc/self/status");
  print_file("/proc/self/smaps_rollup");
}

static char *map(const char *op, int fd, size_t bytes, int flags) {
  MEMSPY_SCOPE(op);
  char *start = mmap(NULL, bytes, BOTH, flags, fd, 0);  // LINE: map
  CHECK(start != MAP_FAILED && (fd < 0 || close(fd) == 0));
  return start;
}

static int sized(int fd, size_t bytes) {
  CHECK(ftruncate(fd, (off_t)bytes) == 0);
  return fd;
}

static char *map_file(const char *op, size_t bytes) {
  return map(op, sized(open(op, O_RDWR | O_CREAT, 0600), bytes), bytes, MAP_PRIVATE);
}

static void read_pages(const volatile char *start, size_t bytes) {
  for (size_t i = 0; i < bytes; i += 4096) CHECK(start[i] == 0);
}

static void *touched(const char *op, size_t bytes) {
  MEMSPY_SCOPE(op);
  return memset(malloc(bytes), 1, bytes);
}

/* The peak has the file and its converted copy, and the heap does not fall from it. */
SCENARIO(converts_a_file) {
  char *file = map_file("weights", 96 * MIB);
  read_pages(file, 96 * MIB);
  touched("copy", 48 * MIB);
  CHECK(munmap(file, 96 * MIB) == 0);
  print_kernels_figures();
}

/* As an allocator that is built into a library does. */
SCENARIO(discards_pages) {
  char *arena = map("arena", -1, 1024 * MIB, MAP_PRIVATE | MAP_ANONYMOUS);
  memset(arena, 1, 100 * MIB);
  CHECK(madvise(arena, 100 * MIB, MADV_DONTNEED) == 0);
  print_kernels_figures();
}

SCENARIO(frees_small_blocks) {
  static void *blocks[100000];
  for (int i = 0; i < 100000; i++) blocks[i] = touched("batch", 1000);
  for (int i = 100000; i-- > 0;) free(blocks[i]);
  print_kernels_figures();
}

/* No single unmap is a noticeable share of the peak. */
SCENARIO(unmaps_small_segments) {
  static char *batches[200];
  for (int i = 0; i < 200; i++)
    batches[i] =
        memset(map("batch", sized(memfd_create("batch", 0), MIB), MIB, MAP_SHARED), 1, MIB);
  for (int i = 0; i < 200; i++) CHECK(munmap(batches[i], MIB) == 0);
  print_kernels_figures();
}

/* The temporaries use up the time for readings of RSS long before the peak. */
SCENARIO(gathers_beside_temporaries) {
  static void *kept[230];
  for (int i = 0; i < 230; i++) {
    kept[i] = touched("kept", MIB);
    for (int j = 0; j < 100; j++) free(malloc(MIB + (size_t)j * 4096));
  }
  for (int i = 0; i < 230; i++) free(kept[i]);
  print_kernels_figures();
}

/* RSS is highest when most of the queue has been freed, but hardly higher than when it was full. */
SCENARIO(drains_a_queue) {
  static void *queue[100000];
  for (int i = 0; i < 100000; i++) queue[i] = touched("queue", 2000);
  for (int i = 0; i < 70000; i++) free(queue[i]);
  char *index = memset(map("index", -1, 40 * MIB, MAP_PRIVATE | MAP_ANONYMOUS), 1, 40 * MIB);
  CHECK(munmap(index, 40 * MIB) == 0);
  for (int i = 70000; i < 100000; i++) free(queue[i]);
  malloc_trim(0);
  print_kernels_figures();
}

SCENARIO(small) { print_kernels_figures(); }

SCENARIO(execs_when_large) {
  touched("parent", 100 * MIB);
  execl(scenario_argv[0], scenario_argv[0], "small", NULL);
  CHECK(0);
}

SCENARIO(killed) {
  free(touched("batch", 100 * MIB));
  print_kernels_figures();
  CHECK(raise(SIGKILL) == 0);
}

SCENARIO(writes_weights) {
  char *file = map_file("model.safetensors", 64 * MIB);
  read_pages(file, 64 * MIB);
  memset(file, 1, 40 * MIB);
  print_kernels_figures();
}

/* Argument: whether the segments are written here. */
SCENARIO(keeps_batches) {
  for (int i = 0; i < 40; i++) {
    char *batch = map("batch", sized(memfd_create("batch", 0), 2 * MIB), 2 * MIB, MAP_SHARED);
    if (*scenario_argv[2] == '1') memset(batch, 1, 2 * MIB);
  }
  print_kernels_figures();
}

SCENARIO(each_kind_of_sharing) {
  char name[64];
  (void)snprintf(name, sizeof name, "/memspy-test-%d", getpid());
  int fd = sized(shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600), 8 * MIB);
  CHECK(shm_unlink(name) == 0);
  char *named = memset(map("named", fd, 8 * MIB, MAP_SHARED), 1, 8 * MIB);
  CHECK(munmap(named, 2 * MIB) == 0);
  memset(map("anonymous", -1, 4 * MIB, MAP_SHARED | MAP_ANONYMOUS), 1, 4 * MIB);
  MEMSPY_SCOPE("system v");
  (void)unshare(CLONE_NEWIPC); /* where that is allowed, the segment gets id 0 */
  int id = shmget(IPC_PRIVATE, 5 * MIB, 0600);
  void *kept = shmat(id, NULL, 0), *brief = shmat(id, NULL, 0);
  CHECK(shmctl(id, IPC_RMID, NULL) == 0 && shmdt(brief) == 0);
  memset(kept, 1, 5 * MIB);
  print_kernels_figures();
}

SCENARIO(reserves) {
  memset(map("arena", -1, 1024 * MIB, MAP_PRIVATE | MAP_ANONYMOUS), 1, 30 * MIB);
  memset(map("table", -1, 50 * MIB, MAP_PRIVATE | MAP_ANONYMOUS), 1, 50 * MIB);
  touched("weights", 40 * MIB);
  MEMSPY_SCOPE("replay");
  char *replay = calloc(512, MIB);
  free(touched("batch", MIB));
  memset(replay, 1, 20 * MIB);
}

SCENARIO(shares_with_a_child) {
  touched("weights", 60 * MIB);
  if (fork() == 0) {
    touched("own", 20 * MIB);
    print_kernels_figures();
    _exit(0);
  }
  CHECK(wait(NULL) > 0);
}

/* Argument: a file to map. */
SCENARIO(maps) { map("load", open(scenario_argv[2], O_RDONLY), 2 * MIB, MAP_PRIVATE); }
