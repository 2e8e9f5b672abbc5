/* Any bytes are either refused as a capture, or give a report. */
#include <string.h>

#include "fuzz.h"
#include "report/report.h"

enum { MAX_RECORDS = 4096 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
  struct arena *arena = fuzz_arena();
  struct report_process process;
  void *capture = memcpy(malloc(GREATER(bytes, 1)), data, bytes);
  const char *problem = report_read(arena, capture, bytes, &process);
  free(capture); /* the model must keep no pointer into it */
  if (!problem) fuzz_render(arena, &(struct report){&process, 1});
  return 0;
}

/* Fills `starts` with the offsets of the header, of each record, and of their end. */
static size_t split(const uint8_t *data, size_t bytes, size_t starts[MAX_RECORDS + 1]) {
  size_t count = 0;
  starts[0] = 0;
  struct capture_record record = {.bytes = sizeof(struct capture_header)};
  while (count < MAX_RECORDS && record.bytes >= CAPTURE_ALIGNMENT &&
         record.bytes <= bytes - starts[count]) {
    starts[count + 1] = starts[count] + record.bytes;
    if (bytes - starts[++count] < sizeof record) break;
    memcpy(&record, data + starts[count], sizeof record);
  }
  return count;
}

static size_t resize(uint8_t *data, uint64_t bytes) {
  memcpy(data + offsetof(struct capture_header, used_bytes), &bytes, sizeof bytes);
  memcpy(data + offsetof(struct capture_header, file_bytes), &bytes, sizeof bytes);
  return bytes;
}

static size_t below(unsigned *seed, size_t limit) { return (size_t)rand_r(seed) % limit; }

/* Blind changes mostly break the chain of records, and so test only the first check. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t capacity, unsigned seed) {
  static const int64_t edges[] = {0, 1, 2, -1, -2, INT32_MAX, UINT32_MAX, INT64_MAX, INT64_MIN};
  static size_t starts[MAX_RECORDS + 1];
  size_t count = split(data, bytes, starts);
  if (count < 2 || below(&seed, 16) == 0) return LLVMFuzzerMutate(data, bytes, capacity);
  size_t index = below(&seed, count), start = starts[index], length = starts[index + 1] - start;
  size_t choice = below(&seed, 8), width = below(&seed, 2) ? 4 : 8;
  if (choice == 0 && index) {
    memmove(data + start, data + start + length, bytes - start - length);
    return resize(data, bytes - length);
  }
  if (choice == 1 && index && bytes + length <= capacity) {
    memmove(data + start + length, data + start, bytes - start);
    return resize(data, bytes + length);
  }
  /* A long record keeps its counts and ids at the front. */
  if (below(&seed, 2)) length = LESSER(length, 128);
  if (choice < 5) {
    memcpy(data + start + below(&seed, length / width) * width,
           &edges[below(&seed, COUNT_OF(edges))], width);
  } else {
    LLVMFuzzerMutate(data + start + below(&seed, length / 8) * 8, 8, 8);
  }
  return bytes;
}
