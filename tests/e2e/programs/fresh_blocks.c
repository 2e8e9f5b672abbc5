/* Hands the pool functions blocks that nothing has written to. */
#include <memspy.h>
#include <stdlib.h>

int main(void) {
  char *range = malloc(100), *block = malloc(10);
  memspy_pool_reserve("ranges", range, 100);
  memspy_pool_alloc("blocks", block, 10);
  free(block);
  free(range);
}
