/* blocks STEPS HIGH_STEP: each step holds three blocks of 1 MiB, and one step 40 MiB more. */
#include <memspy.h>
#include <stdlib.h>

enum { MIB = 1 << 20 };

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  void *volatile lasting = malloc(2 * MIB);
  for (long step = 1; step <= strtol(argv[1], NULL, 10); step++) {
    void *volatile blocks[3];
    free(blocks[0] = malloc(MIB / 2)); /* gone before any peak */
    memspy_op_push("work");
    for (int i = 0; i < 3; i++) blocks[i] = malloc(MIB);
    memspy_op_pop();
    if (step == strtol(argv[2], NULL, 10)) {
      void *volatile large = malloc(40 * MIB);
      free(large);
    }
    for (int i = 0; i < 3; i++) free(blocks[i]);
    memspy_step();
  }
  free(lasting);
  return 0;
}
