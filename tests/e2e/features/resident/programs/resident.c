/* Heaps and mappings whose resident pages are known. Each scenario writes now.json. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <memspy.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { MIB = 1 << 20, BLOCKS = 100000 };

static void *blocks[BLOCKS];

static long argument(int index) { return strtol(scenario_argv[index], NULL, 10); }

static long rss_bytes(void) {
  char text[2048] = "";
  int fd = open("/proc/thread-self/smaps_rollup", O_RDONLY);
  if (fd < 0) return -1; /* as under gVisor, where no test asks for it */
  CHECK(read(fd, text, sizeof text - 1) > 0 && close(fd) == 0);
  return strtol(strstr(text, "Rss:") + 4, NULL, 10) * 1024;
}

static void *touched(const char *op, size_t bytes) {
  MEMSPY_SCOPE(op);
  return memset(malloc(bytes), 1, bytes);
}

/* Writes NAME.json, and the kernel's RSS before and after that to NAME.rss. */
static void report_as(const char *name) {
  char path[32], text[64];
  long before = rss_bytes();
  (void)snprintf(path, sizeof path, "%s.json", name);
  CHECK(memspy_report(path) == 0);
  int length = snprintf(text, sizeof text, "%ld %ld", before, rss_bytes());
  (void)snprintf(path, sizeof path, "%s.rss", name);
  int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  CHECK(write(fd, text, length) == length && close(fd) == 0);
}

static void report(void) { report_as("now"); }

/* Prints RSS before and after a trim. */
static void report_and_trim(void) {
  report();
  long before = rss_bytes();
  malloc_trim(0);
  long after = rss_bytes();
  report_as("trimmed");
  printf("%ld %ld\n", before, after);
}

/* Arguments: the size of a block, and one in how many is kept. */
static void *scatter(void *unused) {
  long bytes = argument(2), every = argument(3), count = 64L * MIB / bytes;
  if (count > BLOCKS) count = BLOCKS;
  touched("weights", 8 * MIB);
  for (long i = 0; i < count; i++) blocks[i] = touched(i % every ? "scratch" : "cache", bytes);
  touched("cache", bytes);
  for (long i = 0; i < count; i++)
    if (i % every) free(blocks[i]);
  return unused;
}

static void on_thread(void *(*run)(void *)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

SCENARIO(scattered) {
  scatter(NULL);
  report_and_trim();
}

SCENARIO(scattered_on_thread) {
  on_thread(scatter);
  report_and_trim();
}

SCENARIO(untrimmed) {
  scatter(NULL);
  free(malloc(4 << 20)); /* the work goes on, so nothing was freed for the exit */
}

/* The blocks of `scattered 1000 4`, with those that stay allocated first. */
SCENARIO(together) {
  for (int i = 0; i < 16384; i++) touched("cache", 1000);
  for (int i = 0; i < 49152; i++) blocks[i] = touched("scratch", 1000);
  for (int i = 0; i < 49152; i++) free(blocks[i]);
  report_and_trim();
}

/* Freeing a large block raises glibc's threshold, so that later ones come from the heap. */
SCENARIO(large_blocks) {
  free(malloc(4 * MIB));
  for (int i = 0; i < 48; i++) blocks[i] = touched("scratch", MIB);
  touched("cache", 2 * MIB);
  for (int i = 0; i < 48; i++) free(blocks[i]);
  report();
}

/* Small blocks wait in glibc's fast bins, and a trim only merges them into the arena's top. */
static void *free_small_blocks(void *unused) {
  static void *small[4 * BLOCKS];
  for (int i = 0; i < 4 * BLOCKS; i++) small[i] = touched("scratch", 100);
  for (int i = 0; i < 4 * BLOCKS; i++) free(small[i]);
  return unused;
}

SCENARIO(thread_top) {
  on_thread(free_small_blocks);
  report_and_trim();
}

/* No block fits the holes of those before it, which small blocks keep apart. */
static void *leave_holes(void *unused) {
  for (int i = 0; i < 40; i++) {
    void *block = touched("scratch", MIB + (size_t)i * 4096);
    CHECK((blocks[i] = realloc(malloc(2 * MIB), 100)));
    free(block);
  }
  return unused;
}

static void *free_one_block(void *unused) {
  free(touched("scratch", 65536));
  return unused;
}

/* Arguments: 1 if a thread leaves the holes, or 0 if main does. */
SCENARIO(holes_beside_a_thread) {
  CHECK(mallopt(M_MMAP_THRESHOLD, 16 * MIB));
  on_thread(argument(2) ? leave_holes : free_one_block);
  if (!argument(2)) leave_holes(NULL);
  report();
}

/* Arguments: the size of a block. */
SCENARIO(dense) {
  for (int i = 0; i < 4 * BLOCKS; i++) touched("dense", argument(2));
  report();
}

SCENARIO(untouched) {
  volatile char *block = calloc(256, MIB);
  for (int i = 0; i < 16 * MIB; i += 512) block[i] = 1;
  for (int i = 64 * MIB; i < 128 * MIB; i += 512) CHECK(block[i] == 0);
  report();
}

static void *use_stack(void *unused) {
  char frame[4 * MIB];
  memset(frame, 1, sizeof frame);
  report();
  return unused;
}

SCENARIO(parts) {
  static char data[12 * MIB];
  const int both = PROT_READ | PROT_WRITE;
  memset(data, 1, sizeof data);
  touched("heap", 40 * MIB);
  memset(mmap(NULL, 64 * MIB, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 20 * MIB);
  memset(mmap(NULL, 4 * MIB, both, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 1, 4 * MIB);
  long unseen = syscall(SYS_mmap, NULL, 6 * MIB, both, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset((void *)unseen, 1, 6 * MIB);
  int fd = open("my weights.bin", O_RDWR | O_CREAT, 0600);
  CHECK(write(fd, data, 10 * MIB) == 10 * MIB);
  CHECK(mmap(NULL, 10 * MIB, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0) != MAP_FAILED);
  on_thread(use_stack);
}

SCENARIO(peak) {
  for (int mib = 1; mib <= 64; mib *= 2) free(touched("batch", (size_t)mib * MIB));
}

SCENARIO(reset) {
  free(touched("load", 64 * MIB));
  memspy_reset();
  free(touched("batch", 40 * MIB));
}

SCENARIO(waits) {
  scatter(NULL);
  puts("ready");
  fflush(stdout);
  pause();
}

SCENARIO(forked) {
  touched("weights", 32 * MIB);
  if (fork() == 0) {
    report();
    _exit(0);
  }
  CHECK(wait(NULL) > 0);
}

static void *churn(void *seed) {
  unsigned state = (unsigned)(uintptr_t)seed;
  for (void *kept[64] = {0};;) {
    void **slot = &kept[rand_r(&state) % 64];
    size_t bytes = (size_t)1 << rand_r(&state) % 22;
    free(*slot);
    *slot = touched("churn", bytes);
    munmap(mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), bytes);
  }
  return NULL;
}

SCENARIO(racing) {
  pthread_t thread;
  for (uintptr_t i = 1; i <= 3; i++) CHECK(pthread_create(&thread, NULL, churn, (void *)i) == 0);
  for (int i = 0; i < 30; i++) report();
}

/* Large enough for the quick count at exit. Argument: MiB of pages that are only read. */
SCENARIO(large) {
  touched("weights", 30 * MIB);
  const volatile char *zeros = calloc(argument(2) + 1, MIB);
  for (long i = 0; i < argument(2) * MIB; i += 512) CHECK(zeros[i] == 0);
  scenario_parts();
}

SCENARIO(filtered) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) == 0);
  scatter(NULL);
  report_and_trim();
}

SCENARIO(vast) {
  char *start =
      mmap(NULL, 1L << 37, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  CHECK(start != MAP_FAILED);
  memset(start + (1L << 36), 1, 70 * MIB);
}

SCENARIO(few_mib) { touched("weights", 2 * MIB); }

/* It ends with no room left under its limit on data. */
SCENARIO(at_its_limit) {
  touched("weights", 8 * MIB);
  CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){MIB, MIB}) == 0);
  CHECK(mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
}
