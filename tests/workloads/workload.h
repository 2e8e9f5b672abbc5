/* What the C workloads share. */
#ifndef TESTS_WORKLOAD_H
#define TESTS_WORKLOAD_H

#include <err.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { MAX_THREADS = 256 };

static inline uint64_t next_random(uint64_t state) {
  return state * 6364136223846793005U + 1442695040888963407U;
}

/* 16 to 1,039 bytes, leaning to the small. */
static inline size_t random_size(uint64_t state) {
  return 16 + ((state >> 20 & 1023) >> (state >> 17 & 3));
}

static inline size_t random_below(uint64_t state, size_t limit) {
  return (state >> 33) * limit >> 31;
}

/* Runs `work` on `count` threads, passing each its index, and waits for them. */
static inline void run_threads(long count, void *(*work)(void *)) {
  pthread_t threads[MAX_THREADS];
  if (count < 1 || count > MAX_THREADS) errx(2, "1 to %d threads", MAX_THREADS);
  for (long i = 0; i < count; i++) {
    if (pthread_create(&threads[i], NULL, work, (void *)i) != 0) errx(1, "cannot start a thread");
  }
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}

static inline double now_ns(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

/* scripts/bench takes this line in place of the time of the whole process. */
static inline void print_measured(double ns) { printf("measured_ns %.2f\n", ns); }

#endif
