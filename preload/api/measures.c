/* What memspy.measure calls through ctypes (features/measure/record.h). It is not a public API. */
#include <string.h>

#include "base/buffer.h"
#include "common/hook.h"
#include "features/lines/analyse_frames.h"
#include "features/measure/record.h"
#include "process/self_report.h"
#include "record/threads/guard.h"

HOOK struct measure *memspy_measure_begin(int leaves_out_imports);
HOOK void memspy_measure_stop(struct measure *measure);
HOOK int memspy_measure_read(struct measure *measure, uint32_t index,
                             struct measure_figures *figures, struct measure_site *sites,
                             size_t capacity);
HOOK void memspy_measure_free(struct measure *measure);
HOOK int memspy_measure_places(const uint64_t *sites, size_t count, char *text, size_t *bytes);

struct measure *memspy_measure_begin(int leaves_out_imports) {
  struct measure *measure = NULL;
  GUARDED(guard) measure = measure_begin(leaves_out_imports);
  return measure;
}

void memspy_measure_stop(struct measure *measure) { GUARDED(guard) measure_stop(measure); }

int memspy_measure_read(struct measure *measure, uint32_t index, struct measure_figures *figures,
                        struct measure_site *sites, size_t capacity) {
  bool found = false;
  GUARDED(guard) found = measure_read(measure, index, figures, sites, capacity);
  return found;
}

void memspy_measure_free(struct measure *measure) { GUARDED(guard) measure_free(measure); }

struct places {
  const uint64_t *sites;
  size_t count;
  char *text;
  size_t *bytes;
};

static void add_field(struct buffer *out, const char *text) {
  buffer_puts(out, text ? text : "");
  buffer_add(out, "", 1);
}

static int find_places(struct arena *arena, struct report_process *process, void *context) {
  const struct places *places = context;
  const struct analysis analysis = {arena, process};
  struct buffer out = {.arena = arena};
  for (size_t i = 0; i < places->count; i++) {
    const struct report_place *place = lines_find_place(&analysis, places->sites[i]);
    bool has_line = place && place->file && place->line > 0;
    add_field(&out, has_line ? place->file : NULL);
    add_field(&out, has_line ? arena_printf(arena, "%lld", (long long)place->line) : NULL);
    add_field(&out, has_line ? place->function : NULL);
  }
  if (out.length && out.length <= *places->bytes) memcpy(places->text, out.text, out.length);
  *places->bytes = out.length;
  return 0;
}

/* Gives the file, line and function of each site, each ended by a NUL, and all empty if it has no
 * line. `bytes` comes as the room in `text`, and leaves as the room that it takes. */
int memspy_measure_places(const uint64_t *sites, size_t count, char *text, size_t *bytes) {
  return self_report_with(find_places, &(struct places){sites, count, text, bytes});
}
