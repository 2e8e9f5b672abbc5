// new_delete PAIRS LIVE: one thread of churn.c, through C++'s new and delete.
#include <cstdlib>
#include <vector>

#include "workload.h"

int main(int argc, char **argv) {
  if (argc != 3) errx(2, "usage: new_delete PAIRS LIVE");
  std::vector<char *> blocks(atol(argv[2]));
  uint64_t state = 1;
  for (long left = atol(argv[1]); left > 0; left--) {
    state = next_random(state);
    char *&slot = blocks[random_below(state, blocks.size())];
    delete[] slot;
    slot = new char[random_size(state)];
    *slot = 1;
  }
  for (char *block : blocks) delete[] block;
}
