// touched SIZE KIND: programs whose RSS follows SIZE in different ways. Each prints its peak in
// KiB.
//
//   holes  steps that leave malloc with holes, which the next and larger blocks do not fit
//   nodes  no steps, and only blocks of a few bytes
//   cliff  steps of 1 MiB for each unit, but beyond size 50 it takes 200 MiB and never ends
//   picky  the same, but beyond size 50 it exits with 3
//   short  the same, but beyond size 50 it writes into ./meminfo that little is left, and hangs
//   spike  the same, but the sixth step needs four times as much
//   flat   the same, but it grows no more beyond size 4
//   dips   up to size 4 it needs 30 MiB more, and beyond that 10 MiB and a twentieth as much
//   turns  a forward pass whose activations grow up to size 4, and a backward pass that grows on
#include <memspy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

static void *fill(size_t bytes) {
  void *volatile block = malloc(bytes);
  CHECK(block);
  memset(block, 1, bytes);
  return block;
}

static void leave_holes(size_t size) {
  void **blocks = fill(3 * size * sizeof *blocks);
  for (size_t i = 0; i < 2 * size; i++) blocks[i] = fill(i % 2 ? 100000 : 70000);
  for (size_t i = 0; i < 2 * size; i += 2) free(blocks[i]);
  for (size_t i = 0; i < 2 * size; i += 2) blocks[i] = fill(120000);
  for (size_t i = 0; i < 2 * size; i++) free(blocks[i]);
  free(blocks);
}

static void run_pass(enum memspy_phase phase, enum memspy_role role, size_t bytes) {
  memspy_phase_begin(phase);
  void *block = fill(bytes);
  memspy_block_role(block, role);
  free(block);
  memspy_phase_end(phase);
}

static void run_steps(size_t size, const char *kind) {
  for (int step = 1; step <= 8; step++) {
    if (strcmp(kind, "holes") == 0) {
      leave_holes(size);
    } else if (strcmp(kind, "flat") == 0) {
      free(fill((size < 4 ? size : 4) << 20));
    } else if (strcmp(kind, "turns") == 0) {
      run_pass(MEMSPY_FORWARD, MEMSPY_ACTIVATIONS, (size < 4 ? size : 4) << 21);
      run_pass(MEMSPY_BACKWARD, MEMSPY_GRADIENTS, size << 20);
    } else if (strcmp(kind, "dips") == 0) {
      free(fill((size <= 4 ? 30 + size : 10 + size / 20) << 20));
    } else {
      free(fill((step == 6 && strcmp(kind, "spike") == 0 ? 4 : 1) * (size << 20)));
    }
    memspy_step();
  }
}

static void use_up_the_machine(void) {
  FILE *meminfo = fopen("meminfo", "r+");
  CHECK(meminfo && fputs("MemAvailable: 0000001 kB", meminfo) >= 0 && fclose(meminfo) == 0);
  pause();
}

int main(int argc, char **argv) {
  CHECK(argc == 3);
  size_t size = strtoul(argv[1], NULL, 10);
  if (size > 50 && strcmp(argv[2], "picky") == 0) return 3;
  if (size > 50 && strcmp(argv[2], "cliff") == 0 && fill(200 << 20)) pause();
  if (size > 50 && strcmp(argv[2], "short") == 0) use_up_the_machine();
  if (strcmp(argv[2], "nodes") == 0) {
    for (size_t i = 0; i < size; i++) fill(8);
  } else {
    run_steps(size, argv[2]);
  }
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status))
    if (strncmp(line, "VmHWM:", 6) == 0) printf("%ld\n", strtol(line + 6, NULL, 10));
}
