// For a build with a sanitizer: correct use of the heap, and faults that it must still find.
#include <memspy.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "scenario.h"

SCENARIO(correct) {
  std::thread([] {
    MEMSPY_SCOPE("work");
    std::vector<char> bytes(100000, 1);
    free(realloc(calloc(10, 10), 1000));
    printf("%zu\n", bytes.size());
  }).join();
}

SCENARIO(overflow) {
  volatile size_t bytes = 100;
  volatile char *block = static_cast<char *>(malloc(bytes));
  block[bytes] = 1;
  free(const_cast<char *>(block));
}

SCENARIO(leak) {
  std::thread([] { CHECK(malloc(123456)); }).join();  // NOLINT(*Malloc)
}
