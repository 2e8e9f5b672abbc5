#include "engines/cpython/keepers/count.h"

#include <string.h>

#include "engines/cpython/api/api.h"
#include "engines/cpython/keepers/garbage.h"
#include "features/keepers/record.h"
#include "record/ledger/space.h"
#include "record/threads/guard.h"

enum {
  /* Garbage is younger than most of what was imported, so the youngest objects mostly have it all.
   * All are looked at if one in MUCH_GARBAGE of those is garbage. */
  YOUNG_OBJECTS = 30000,
  MUCH_GARBAGE = 2,
  MAX_LINES = 256,
};

/* The blocks of one space with one Python stack. */
static struct line {
  uint64_t site;
  uint32_t space, holder;
  int64_t bytes, largest_bytes;
} lines[MAX_LINES];
static int64_t space_bytes[SPACE_MAX_SPACES];

/* Two lines that share a slot wear each other down, which leaves the larger. */
static void add_block(struct block block, uint32_t holder) {
  uint32_t space = space_row_by_id(site_row(block.site))->space->id;
  struct line *line = &lines[(site_python(block.site) * 7 + space) % MAX_LINES];
  space_bytes[space] += block.weight;
  if (line->space != space || site_python(line->site) != site_python(block.site)) {
    if ((line->bytes -= block.weight) >= 0) return;
    *line = (struct line){block.site, space};
  }
  line->bytes += block.weight;
  if (block.weight > line->largest_bytes)
    line->largest_bytes = block.weight, line->site = block.site, line->holder = holder;
}

static bool is_much_garbage(void) {
  size_t count = 0;
  for (uint32_t id = 1; id < graph.count; id++) count += graph.nodes[id].state == STATE_GARBAGE;
  return count > graph.count / MUCH_GARBAGE;
}

static void save(const struct space *space, bool at_exit) {
  static char cycle[KEEPER_CHAIN_BYTES];
  struct line most = {0};
  for (const struct line *line = lines; line < lines + MAX_LINES; line++)
    if (line->space == space->id && line->bytes > most.bytes) most = *line;
  garbage_describe_cycle(most.holder, cycle);
  struct garbage_count count = {space_bytes[space->id], LOAD(space->record->live_bytes), most.site,
                                space->id, python_api.collects && !python_api.collects()};
  GUARDED(guard) keepers_save_garbage(&count, cycle, at_exit);
}

void count_garbage(bool at_exit) {
  if (!garbage_classify(YOUNG_OBJECTS) && is_much_garbage()) {
    graph_clear(GRAPH_MAX_NODES);
    garbage_classify(GRAPH_MAX_NODES / 3);
  }
  if (graph.is_cut_short) return;
  memset(lines, 0, sizeof lines);
  memset(space_bytes, 0, sizeof space_bytes);
  garbage_each_block(1, add_block);
  const struct space *space;
  for (uint32_t id = 0; (space = space_by_id(id)); id++) save(space, at_exit);
}
