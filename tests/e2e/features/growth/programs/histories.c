// histories ROUNDS HAS_STEPS TEARS_DOWN ACTOR...: plays a history that test_histories.py made up.
// An actor is KIND,FROM,TO,BYTES,BLOCKS,PERIOD,VARIES. The nth allocates on the line marked SLOT n.
#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "memspy.h"

enum { SLOTS = 6, MAX_BLOCKS = 1 << 17, ROUND_US = 20000, LOAD_US = 500, DENSE_BYTES = 16 << 20 };

static long wall_us, cpu_us;

/* memspy reads this too, so a history of an hour takes a moment, on any machine. */
int clock_gettime(clockid_t clock, struct timespec *now) {
  if (clock == CLOCK_REALTIME) return (int)syscall(SYS_clock_gettime, clock, now);
  long us = clock == CLOCK_PROCESS_CPUTIME_ID ? cpu_us : 1000000 + wall_us;
  *now = (struct timespec){us / 1000000, us % 1000000 * 1000};
  return 0;
}

/* Nor may memspy ask the kernel how long the program really waited for a CPU. */
long syscall(long number, ...) {
  static long (*real)(long, ...);
  long with[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; i++) with[i] = va_arg(list, long);
  va_end(list);
  if (number == SYS_openat && strstr((const char *)with[1], "/schedstat")) return -1;
  if (!real) real = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
  return real(number, with[0], with[1], with[2], with[3], with[4], with[5]);
}

static unsigned seed = 1;

/* The machine is busy, so work takes up to three times as long by the wall clock. */
static void work(long us) {
  cpu_us += us;
  wall_us += us + us * (rand_r(&seed) % 200) / 100;
}

static struct actor {
  long from, to, bytes, blocks, period, varies, count;
  char kind;
  void *kept[MAX_BLOCKS];
} actors[SLOTS];

__attribute__((noinline)) static void put(struct actor *actor, long at, long bytes) {
  void *volatile *block = &actor->kept[at];
  CHECK(at < MAX_BLOCKS);
  void *old = *block;
  if (actor->varies) bytes = bytes / 2 + rand_r(&seed) % bytes;
  /* The sizes differ so that the compiler keeps the calls apart. */
  if (actor == &actors[0]) *block = malloc(bytes);      // SLOT 0
  if (actor == &actors[1]) *block = malloc(bytes + 1);  // SLOT 1
  if (actor == &actors[2]) *block = malloc(bytes + 2);  // SLOT 2
  if (actor == &actors[3]) *block = malloc(bytes + 3);  // SLOT 3
  if (actor == &actors[4]) *block = malloc(bytes + 4);  // SLOT 4
  if (actor == &actors[5]) *block = malloc(bytes + 5);  // SLOT 5
  CHECK(*block);
  free(old);
}

static void empty(struct actor *actor, long count) {
  for (long at = 0; at < count && at < MAX_BLOCKS; at++)
    free(actor->kept[at]), actor->kept[at] = NULL;
  actor->count = 0;
}

/* Each size is sampled densely until many bytes have gone through it. */
static void use_up_dense_samples(struct actor *actor) {
  for (long bytes = 32; bytes < actor->bytes; bytes += bytes / 16)
    for (long i = 0; i < DENSE_BYTES / bytes; i++) put(actor, 0, bytes);
}

static void act(struct actor *actor, long round) {
  long capacity = (actor->to - actor->from) * actor->blocks;
  if (round < actor->from || (actor->kind == 't' && round > actor->from)) return;
  if (actor->kind == 'i' && round == actor->from) wall_us += actor->period * 1000000;
  if (actor->kind == 's' && (round - actor->from) % actor->period == 0) empty(actor, actor->count);
  if (actor->kind == 't') use_up_dense_samples(actor);
  if (actor->kind == 'b') put(actor, 0, ++actor->count * actor->bytes * actor->blocks);
  for (long i = 0; i < actor->blocks; i++) {
    if (actor->kind == 'l' || actor->kind == 's') put(actor, actor->count++, actor->bytes);
    if (actor->kind == 'c') put(actor, actor->count++ % capacity, actor->bytes);
    if (actor->kind == 'r') put(actor, rand_r(&seed) % capacity, actor->bytes);
    if (actor->kind == 't') put(actor, 0, 1 + rand_r(&seed) % actor->bytes);
    if (actor->kind == 'n') put(actor, i, 1 + rand_r(&seed) % actor->bytes);
    if (actor->kind == 'o' && round == actor->from) put(actor, i, actor->bytes), work(LOAD_US);
  }
}

int main(int argc, char **argv) {
  CHECK(argc >= 4 && argc <= 4 + SLOTS);
  mallopt(M_MMAP_MAX, 0); /* these two only save time */
  mallopt(M_TRIM_THRESHOLD, INT_MAX);
  long rounds = strtol(argv[1], NULL, 10);
  struct actor *end = actors + argc - 4;
  for (struct actor *at = actors; at < end; at++) {
    char *text = argv[4 + (at - actors)];
    at->kind = *text++;
    long *fields[] = {&at->from, &at->to, &at->bytes, &at->blocks, &at->period, &at->varies};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
      *fields[i] = strtol(text + 1, &text, 10);
  }
  for (long round = 0; round < rounds; round++) {
    void *volatile scratch = malloc(200000 + rand_r(&seed) % 2000000);
    for (struct actor *at = actors; at < end; at++) act(at, round);
    work(ROUND_US);
    free(scratch);
    if (*argv[2] == '1') memspy_step();
  }
  for (struct actor *at = actors; at < end; at++)
    if (at->kind == 'i') act(at, rounds);
  for (struct actor *at = actors; at < end && *argv[3] == '1'; at++) empty(at, MAX_BLOCKS);
}
