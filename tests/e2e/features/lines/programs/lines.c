// Blocks of every space from known lines. A comment such as "line: weights" marks one for the
// tests.
#include <memspy.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

#define MIB ((size_t)1 << 20)
#define FRAME __attribute__((noinline))

// The functions leave their blocks here. One that returned its block would be a wrapper.
static _Thread_local void *volatile kept;

FRAME static void weights(size_t bytes) {
  kept = malloc(bytes);  // line: weights
}

FRAME static void scratch(size_t bytes) {
  kept = malloc(bytes);  // line: scratch
}

FRAME static void region(size_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  kept = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);  // line: region
}

FRAME static void pooled(size_t at, size_t bytes) {
  memspy_pool_alloc("arena", (void *)at, bytes);  // line: pooled
  kept = NULL;
}

FRAME static void name(size_t length) {
  static char text[256];
  memset(text, 'x', length);
  text[length] = 0;
  kept = strdup(text);  // line: name
}

FRAME static void token(size_t length) {
  static const char text[] = "a token that is long enough for any of the lengths that are asked";
  kept = strndup(text, length);  // line: token
}

SCENARIO(spaces) {
  weights(4 * MIB);
  memspy_op_push("tagged");
  weights(2 * MIB);
  for (volatile size_t i = 1; i <= 3; i++) {
    scratch(i * MIB);
    free(kept);
  }
  memspy_op_pop();
  region(8 * MIB);
  CHECK(munmap((char *)kept + MIB, 3 * MIB) == 0);
  pooled(4096, 100);
  pooled(8192, 50);
  memspy_pool_free("arena", (void *)4096);
}

// Both lines allocate through libc, so they share a row. The period of 4,096 bytes divides every
// window's width, and the temporaries come just before each kept block.
SCENARIO(small) {
  for (int i = 0; i < 300000; i++) {
    scratch(3936);
    free(kept);
    name(119);
    token(39);
  }
}

enum { THREADS = 400, BLOCKS = 100 };
static void *handed_over[THREADS][BLOCKS];

static void *make_names(void *row) {
  for (int i = 0; i < BLOCKS; i++) {
    name(199);
    ((void **)row)[i] = kept;
  }
  return NULL;
}

// No thread allocates as much as one window.
SCENARIO(short_threads) {
  for (int i = 0; i < THREADS; i++) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, make_names, handed_over[i]) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    for (int j = 0; j < 5 * BLOCKS; j++) token(39);
  }
  for (int i = 0; i < THREADS; i++)
    for (int j = 0; j < BLOCKS; j++) free(handed_over[i][j]);
}

SCENARIO(grown) {
  void *block = NULL;
  for (size_t bytes = 8; bytes <= MIB; bytes += 8) block = realloc(block, bytes);  // line: grown
  CHECK(!realloc(kept = block, (size_t)1 << 60));
}

SCENARIO(fork) {
  weights(4 * MIB);
  region(2 * MIB);
  for (int i = 0; i < 50000; i++) name(119);
  pid_t child = fork();
  if (!child) {
    scratch(MIB);
    _exit(0);
  }
  CHECK(waitpid(child, NULL, 0) == child);
}

static void *freed_at_exit;

static void tear_down(void) { free(freed_at_exit); }

SCENARIO(teardown) {
  weights(4 * MIB);
  freed_at_exit = kept;
  CHECK(atexit(tear_down) == 0);
}

SCENARIO(killed) {
  weights(4 * MIB);
  CHECK(raise(SIGKILL) == 0);
}
