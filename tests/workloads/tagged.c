/* tagged THREADS TAGS LIVE ROUNDS: prints the CPU time of a round, which pushes one of TAGS tags,
 * replaces one of the thread's LIVE blocks (none if LIVE is 0) and pops. Threads share ROUNDS. */
#include <memspy.h>
#include <stdlib.h>

#include "workload.h"

static long threads, tags, live, rounds;
static char (*names)[24];

static void *work(void *index) {
  uint64_t state = (uintptr_t)index + 1;
  void **blocks = calloc(live, sizeof *blocks);
  for (long i = 0; i < rounds / threads; i++) {
    MEMSPY_SCOPE(names[i % tags]);
    if (!live) continue;
    state = next_random(state);
    void **slot = &blocks[random_below(state, live)];
    free(*slot);
    *slot = malloc(random_size(state));
  }
  return blocks;
}

int main(int argc, char **argv) {
  if (argc != 5) errx(2, "usage: tagged THREADS TAGS LIVE ROUNDS");
  threads = atol(argv[1]);
  tags = atol(argv[2]);
  live = atol(argv[3]);
  rounds = atol(argv[4]);
  names = calloc(tags, sizeof *names);
  for (long i = 0; i < tags; i++) snprintf(names[i], sizeof *names, "op%ld", i);

  double start_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
  run_threads(threads, work);
  print_measured((now_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / rounds);
}
