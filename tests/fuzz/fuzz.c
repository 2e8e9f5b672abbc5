#include "fuzz.h"

#include <jansson.h>
#include <string.h>

#include "features/screen/text.h"
#include "report/render/json.h"
#include "report/render/text.h"

/* ASan cannot see the edges of blocks inside an arena's chunk. So the linker sends the arena's
 * callers here, where each block comes from malloc. */
enum { MEMORY_CAP_BYTES = 256 << 20 };
static void **blocks;
static size_t block_count, total_bytes;

void *fuzz_alloc(struct arena *arena, size_t count,
                 size_t item_bytes) __asm__("__wrap_arena_alloc");
void *fuzz_extend(struct arena *arena, void *items, size_t count,
                  size_t item_bytes) __asm__("__wrap_arena_extend");

void *fuzz_alloc(struct arena *arena, size_t count, size_t item_bytes) {
  (void)arena;
  REQUIRE(count <= (MEMORY_CAP_BYTES - total_bytes) / GREATER(item_bytes, 1));
  total_bytes += count * item_bytes;
  if (!(block_count & (block_count - 1))) {
    void **larger = realloc(blocks, (2 * block_count + 1) * sizeof *blocks);
    REQUIRE(larger);
    blocks = larger;
  }
  return blocks[block_count++] = calloc(1, GREATER(count * item_bytes, 1));
}

void *fuzz_extend(struct arena *arena, void *items, size_t count, size_t item_bytes) {
  if (count & (count - 1)) return items;
  void *larger = fuzz_alloc(arena, GREATER(2 * count, 1), item_bytes);
  return count ? memcpy(larger, items, count * item_bytes) : larger;
}

static void exhausted(struct arena *arena) {
  (void)arena;
  abort();
}

struct arena *fuzz_arena(void) {
  static struct arena arena = {.exhausted = exhausted};
  arena_free(&arena);
  while (block_count) free(blocks[--block_count]);
  total_bytes = 0;
  return &arena;
}

void fuzz_render(struct arena *arena, const struct report *report) {
  struct buffer json = {.arena = arena}, text = {.arena = arena};
  report_write_json(&json, report);
  json_error_t error;
  json_t *parsed = json_loadb(json.text, json.length, JSON_REJECT_DUPLICATES, &error);
  if (!parsed) warnx("line %d: %s", error.line, error.text);
  REQUIRE(parsed);
  json_decref(parsed);

  for (size_t i = 0; i < report->process_count; i++) {
    struct page page = {.out = &text, .top_rows = 10};
    screen_write(&page, &report->processes[i], SCREEN_LINES);
  }
  for (size_t i = 0; i < text.length; i++)
    REQUIRE(text.text[i] == '\n' || (unsigned char)text.text[i] >= ' ');
}
