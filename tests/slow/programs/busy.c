/* Threads allocate under ever new tags, free each other's blocks and come and go, until killed.
 * Each counts a call in the shared file argv[1] once before making it and once after. */
#include <fcntl.h>
#include <memspy.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

enum { THREADS = 4, SLOTS = 1024, TAGS = 500, CALLS_PER_THREAD = 5000 };

struct counts {
  _Atomic uint64_t allocs, allocated_bytes, frees, freed_bytes;
};

static struct { struct counts begun, ended; } * shared;
static size_t *_Atomic slots[SLOTS];

static size_t *allocate(size_t bytes) {
  shared->begun.allocs++;
  shared->begun.allocated_bytes += bytes;
  size_t *block = malloc(bytes);
  shared->ended.allocs++;
  shared->ended.allocated_bytes += bytes;
  CHECK(block);
  *block = bytes;
  return block;
}

static void release(size_t *block) {
  if (!block) return;
  size_t bytes = *block;
  shared->begun.frees++;
  shared->begun.freed_bytes += bytes;
  free(block);
  shared->ended.frees++;
  shared->ended.freed_bytes += bytes;
}

static void *work(void *seed) {
  for (int i = 0; i < CALLS_PER_THREAD; i++) {
    char name[16];
    (void)snprintf(name, sizeof name, "op%d", rand_r(seed) % TAGS);
    size_t limit = rand_r(seed) % 50 ? 500 : 300000;
    memspy_op_push(name);
    size_t *block = allocate(sizeof *block + rand_r(seed) % limit);
    memspy_op_pop();
    release(atomic_exchange(&slots[rand_r(seed) % SLOTS], block));
  }
  return NULL;
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[1], O_RDWR), 0);
  CHECK(shared != MAP_FAILED);
  CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
  pthread_t threads[THREADS];
  unsigned seeds[THREADS];
  for (unsigned turn = 0;; turn++) {
    unsigned i = turn % THREADS;
    if (turn >= THREADS) CHECK(pthread_join(threads[i], NULL) == 0);
    seeds[i] = (unsigned)strtoul(argv[2], NULL, 10) * 1000 + turn;
    CHECK(pthread_create(&threads[i], NULL, work, &seeds[i]) == 0);
    memspy_step();
  }
}
