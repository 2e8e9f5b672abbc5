// Programs that leak, and healthy ones that look as if they did. A comment of the form "LEAK name"
// marks the line that a test expects.
#include <fcntl.h>
#include <memspy.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { KIB = 1 << 10, MIB = 1 << 20, THREADS = 32 };

static void *blocks[20000];

static void *make(const char *op, size_t bytes) {
  MEMSPY_SCOPE(op);
  return malloc(bytes);
}

static void healthy_steps(int count) {
  for (int i = 0; i < count; i++) {
    free(make("train", MIB));
    memspy_step();
  }
}

/* A second of work that keeps 50 MiB. */
static void ramp(void) {
  for (int i = 0; i < 100; i++) {
    free(malloc(3 * MIB));
    blocks[i] = malloc(MIB / 2);  // LEAK ramp
    usleep(10000);
  }
}

static void free_blocks(void) {
  for (void **block = blocks; *block; block++) free(*block);
}

SCENARIO(after_the_last_step) {
  healthy_steps(1000);
  for (int i = 0; i < 200; i++) make("eval", MIB / 2);
}

/* Each of the eight keeps little more than two of the widest windows of samples. */
SCENARIO(slight_leaks) {
  for (int i = 0; i < 150; i++) {
    for (int j = 0; j < 500; j++) free(make("work", 1 + (size_t)random() % 8000));
#define KEEP(op)              \
  {                           \
    MEMSPY_SCOPE(op);         \
    blocks[0] = malloc(8000); \
  }
    KEEP("a")  // LEAK slight
    KEEP("b")
    KEEP("c")
    KEEP("d")
    KEEP("e")
    KEEP("f")
    KEEP("g")
    KEEP("h")
    memspy_step();
  }
}

SCENARIO(tagged_by_request) {
  for (int i = 0; i < 2000; i++) {
    char id[32];
    snprintf(id, sizeof id, "id-%d", i);
    MEMSPY_SCOPE("request");
    make(id, 64 * KIB);
    memspy_step();
  }
}

SCENARIO(ramp_and_teardown) {
  ramp();
  free_blocks();
}

SCENARIO(ramp_and_kill) {
  ramp();
  raise(SIGKILL);
}

SCENARIO(ramp_and_idle) {
  ramp();
  sleep(2);
}

SCENARIO(load_and_wait) {
  for (int i = 0; i < 100; i++) blocks[i] = malloc(MIB / 2);
  sleep(2);
}

SCENARIO(load_and_work) {
  ramp();
  for (int i = 0; i < 100000; i++) free(malloc(4000));
}

SCENARIO(brief_ramp) {
  sleep(1);
  for (int i = 0; i < 64; i++) blocks[i] = malloc(MIB);
}

SCENARIO(temporary_outlives_the_mark) {
  for (int i = 0; i < 12; i++) {
    void *scratch = malloc(80 * MIB);
    blocks[i] = malloc(4 * MIB);  // LEAK step
    if (i % 3 == 0) free(scratch);
    memspy_step();
    if (i % 3 != 0) free(scratch);
  }
}

SCENARIO(two_causes) {
  for (int i = 0; i < 30; i++) {
    blocks[2 * i] = malloc(3 * MIB);  // LEAK larger
    blocks[2 * i + 1] = malloc(MIB);  // LEAK smaller
    memspy_step();
  }
}

SCENARIO(mappings) {
  for (int i = 0; i < 30; i++) {
    CHECK(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    blocks[i] = malloc(8 * KIB); /* what keeps track of it */
    memspy_step();
  }
}

SCENARIO(shared_memory) {
  for (int i = 0; i < 30; i++) {
    int fd = memfd_create("batch", 0);
    CHECK(fd >= 0 && ftruncate(fd, 3 * MIB) == 0);
    CHECK(mmap(NULL, 3 * MIB, PROT_WRITE, MAP_SHARED, fd, 0) != MAP_FAILED);
    close(fd);
    memspy_step();
  }
}

/* The floor of the heap swings by far more than the leak ever reaches. */
SCENARIO(small_leak_under_noise) {
  void *batch = NULL;
  for (unsigned i = 0, seed = 1; i < 40; i++) {
    void *next = make("batch", (1 + rand_r(&seed) % 64) * (size_t)MIB);
    free(batch);
    batch = next;
    make("log", 8 * KIB);
    memspy_step();
  }
}

static void hand_over(bool with_noise) {
  void *batch = NULL;
  unsigned seed = 1;
  for (int i = 0; i < 10000; i++) blocks[i] = make("warm", 2560);
  for (int i = 0; i < 10000; i++) {
    free(blocks[i]);
    blocks[i] = make("refresh", 2560);
    if (i % 100) continue;
    void *next = with_noise ? make("batch", (1 + rand_r(&seed) % 64) * (size_t)MIB) : NULL;
    free(batch);
    batch = next;
    memspy_step();
  }
}

SCENARIO(one_op_takes_over) { hand_over(false); }

SCENARIO(one_op_takes_over_under_noise) { hand_over(true); }

SCENARIO(flushed_buffer) {
  for (int i = 0; i < 95; i++) {
    if (i % 20 == 0) free_blocks(), memset(blocks, 0, sizeof blocks);
    blocks[i % 20] = make("buffer", MIB);
    memspy_step();
  }
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares its first argument */
#define EACH_STEP(i, count) for (int i = 0; i < (count); i++, memspy_step())

static void leak_at_the_end(int steps) {
  healthy_steps(1000 - steps);
  EACH_STEP(i, steps) blocks[i] = malloc(MIB);  // LEAK late
}

SCENARIO(late_start) { leak_at_the_end(20); }

SCENARIO(last_steps) { leak_at_the_end(5); }

SCENARIO(cache_fills) { EACH_STEP(i, 100) if (i < 80) blocks[i] = malloc(MIB); }

SCENARIO(beside_a_saw) {
  void *batch[30] = {0};
  EACH_STEP(i, 100) {
    for (int j = 0; i % 30 == 0 && j < 30; j++) free(batch[j]);
    batch[i % 30] = malloc(4 * MIB);
    blocks[i] = malloc(128 * KIB);  // LEAK beside
  }
}

__attribute__((noinline)) static void get(void **block, size_t bytes) { *block = malloc(bytes); }

SCENARIO(through_a_helper) {
  void *batch = NULL;
  unsigned seed = 1;
  EACH_STEP(i, 100) {
    free(batch);
    get(&batch, (1 + rand_r(&seed) % 64) * (size_t)MIB);
    get(&blocks[i], 128 * KIB);  // LEAK helper
  }
}

SCENARIO(growing_buffer) {
  for (size_t i = 1; i <= 100; i++) {
    *blocks = realloc(*blocks, i * MIB);  // LEAK buffer
    usleep(10000);
  }
}

/* Each line holds the buffer for a few steps, and then nothing. */
SCENARIO(buffer_of_two_lines) {
  for (size_t i = 1; i <= 100; i++) {
    if (i / 7 % 2) blocks[0] = realloc(blocks[0], i * MIB + 1);
    if (i / 7 % 2 == 0) blocks[0] = realloc(blocks[0], i * MIB);  // LEAK moving
    memspy_step();
  }
}

SCENARIO(small_blocks_after_loading) {
  for (int i = 0; i < 4000; i++) blocks[i] = malloc(10000);
  for (int i = 0; i < 100 * 40; i++) {
    blocks[4000 + i] = malloc(10000);  // LEAK small
    if (i % 40 == 0) usleep(10000);
  }
}

/* Both lines are sampled, and the cache replaces twenty times as much as the other keeps. */
SCENARIO(beside_a_busy_cache) {
  void **cache = calloc(1000, sizeof *cache);
  unsigned seed = 1;
  EACH_STEP(i, 400) {
    blocks[i] = malloc(50 * KIB);  // LEAK sampled
    for (int j = 0; j < 50; j++) {
      void **entry = &cache[rand_r(&seed) % 1000];
      free(*entry);
      *entry = malloc(20 * KIB);
    }
  }
}

SCENARIO(slight) {
  *blocks = memset(malloc(128 * MIB), 1, 128 * MIB);
  EACH_STEP(i, 10) blocks[1 + i] = malloc(64 * KIB);
}

enum { QUEUED = 3000 };
static size_t block_bytes;

static void *consume(void *unused) {
  for (int i = 0; i < QUEUED; i++) {
    free(blocks[i]);
    if (i % 50 == 0) usleep(10000);
  }
  return unused;
}

/* The consumer starts only once all blocks wait, so that their number is known. */
static void queue_up(void) {
  for (int i = 0; i < QUEUED; i++) {
    blocks[i] = malloc(block_bytes);  // LEAK queue
    if (i % 100 == 0) usleep(5000);
  }
  pthread_t consumer;
  CHECK(!pthread_create(&consumer, NULL, consume, NULL) && !pthread_join(consumer, NULL));
  usleep(500000);
}

SCENARIO(queue_of_small_blocks) { block_bytes = 32 * KIB, queue_up(); }

SCENARIO(queue_of_large_blocks) { block_bytes = 128 * KIB, queue_up(); }

static void build_up(void) {
  for (int i = 0; i < 200; i++) {
    blocks[i] = malloc(256 * KIB);
    usleep(4000);
  }
}

SCENARIO(built_for_a_child) {
  build_up();
  pid_t child = fork();
  if (!child) _exit((int)sleep(1));
  CHECK(waitpid(child, NULL, 0) == child);
}

SCENARIO(built_beside_a_child) {
  pid_t child = fork();
  if (!child) _exit(pause());
  build_up();
  sleep(1);
  CHECK(!kill(child, SIGTERM) && waitpid(child, NULL, 0) == child);
}

static sem_t started;

static void *serve(void *waits) {
  char request[512 * KIB];
  memset(request, 1, sizeof request);
  __asm__ volatile("" : : "r"(request) : "memory");
  sem_post(&started);
  if (waits) pause();
  return NULL;
}

static void a_thread_a_step(bool waits, bool joins) {
  sem_init(&started, 0, 0);
  EACH_STEP(i, 100) {
    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, serve, waits ? &started : NULL));  // LEAK thread
    sem_wait(&started);
    if (joins) pthread_join(thread, NULL);
  }
}

SCENARIO(waiting_threads) { a_thread_a_step(true, false); }

SCENARIO(ended_threads) { a_thread_a_step(false, false); }

SCENARIO(joined_threads) { a_thread_a_step(false, true); }

static void map_files(bool writes) {
  healthy_steps(1);
  int fd = open("/proc/self/exe", O_RDONLY);
  size_t page_bytes = (size_t)getpagesize();
  EACH_STEP(i, 100) for (size_t at = 0; at < MIB; at += 4 * page_bytes) {
    volatile char *pages =
        mmap(NULL, 4 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);  // LEAK file
    CHECK(pages != MAP_FAILED);
    for (size_t page = 0; page < 4; page++) {
      char first = pages[page * page_bytes];
      if (writes) pages[page * page_bytes] = first;
    }
  }
}

SCENARIO(written_files) { map_files(true); }

SCENARIO(read_files) { map_files(false); }

static void make_segments(int kept) {
  char name[64];
  for (int i = 0; i < 50 + kept; i++) {
    snprintf(name, sizeof name, "/memspy-test-%d-%d", getpid(), i - kept);
    shm_unlink(name);
    if (i >= 50) continue;
    snprintf(name, sizeof name, "/memspy-test-%d-%d", getpid(), i);
    int fd = shm_open(name, O_CREAT | O_EXCL | O_RDWR, 0600);
    CHECK(fd >= 0 && ftruncate(fd, 256 * KIB) == 0);
    void *pages = mmap(NULL, 256 * KIB, PROT_WRITE, MAP_SHARED, fd, 0);  // LEAK segment
    munmap(memset(pages, 1, 256 * KIB), 256 * KIB);
    close(fd);
    memspy_step();
  }
}

SCENARIO(never_unlinked) { make_segments(50); }

SCENARIO(unlinked_segments) { make_segments(3); }

SCENARIO(never_removed) {
  int ids[50];
  EACH_STEP(i, 50) {
    CHECK((ids[i] = shmget(IPC_PRIVATE, 256 * KIB, 0600)) >= 0);
    shmdt(memset(shmat(ids[i], NULL, 0), 1, 256 * KIB));  // LEAK system
  }
  for (int i = 0; i < 50; i++) shmctl(ids[i], IPC_RMID, NULL);
}

SCENARIO(own_system_calls) {
  EACH_STEP(i, 50) {
    long pages = syscall(SYS_mmap, NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset((void *)pages, 1, MIB);
    usleep(3000);
  }
}

static pthread_barrier_t barrier;
static bool frees_neighbours;

static void *work(void *slot) {
  size_t me = (size_t)((void **)slot - blocks);
  for (int i = 0; i < 20; i++) {
    blocks[me] = make("work", KIB);
    pthread_barrier_wait(&barrier);
    if (frees_neighbours) free(blocks[(me + 1) % THREADS]);
    if (pthread_barrier_wait(&barrier)) memspy_step();
    pthread_barrier_wait(&barrier);
  }
  return NULL;
}

static void in_threads(void *(*run)(void *)) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, run, &blocks[i]));
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

SCENARIO(threads_leak) { in_threads(work); }

SCENARIO(threads_pass_blocks_on) {
  frees_neighbours = true;
  in_threads(work);
}

/* What a compiler does: it only ever adds to its memory, and leaves the rest to the exit. */
SCENARIO(tool) { ramp(); }
