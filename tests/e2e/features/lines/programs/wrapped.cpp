// Blocks that come through wrappers with names that say nothing, and blocks that do not. Each line
// that the report should name ends with the MiB that it holds.
#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#define FRAME __attribute__((noinline))
#ifdef LIBRARY
void *arena;
extern "C" void engine_open(size_t bytes) { arena = memset(malloc(bytes), 1, bytes); }
#else
extern "C" void engine_open(size_t bytes);

static void *volatile kept;
constexpr size_t MIB = 1 << 20;

FRAME static void *grab(size_t bytes) { return memset(malloc(bytes), 1, bytes); }
FRAME static float *floats(size_t count) {
  return (float *)memset(malloc(4 * count), 1, 4 * count);
}

struct Grid {
  void *cells;
  FRAME explicit Grid(size_t bytes) : cells(memset(malloc(bytes), 1, bytes)) {}
};

struct Session {
  std::vector<char> buffer = std::vector<char>(9 * MIB, 1);
};

// It has two places, so it is no wrapper, though its callers choose the sizes.
FRAME static void attend(size_t scale) {
  kept = memset(malloc(2 * scale * MIB), 1, 2 * scale * MIB);  // holds 10
  kept = memset(malloc(3 * scale * MIB), 1, 3 * scale * MIB);  // holds 15
}

// Nor is this, whatever its name.
FRAME static void test_malloc() {
  kept = memset(malloc(11 * MIB), 1, 11 * MIB);  // holds 11
}

int main() {
  kept = grab(2 * MIB);        // holds 2
  kept = floats(3 * MIB / 4);  // holds 3
  kept = floats(4 * MIB / 4);  // holds 4
  kept = Grid(5 * MIB).cells;  // holds 5
  kept = Grid(6 * MIB).cells;  // holds 6
  engine_open(7 * MIB);        // holds 7
  engine_open(8 * MIB);        // holds 8
  kept = new Session;          // holds 9
  attend(1);
  attend(4);
  test_malloc();
}
#endif
