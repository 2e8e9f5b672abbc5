/* What memspy.measure calls through ctypes (features/measure/record.h). It is not a public API. */
#include <string.h>

#include "base/buffer.h"
#include "common/hook.h"
#include "features/measure/analyse.h"
#include "features/measure/record.h"
#include "features/measure/text.h"
#include "process/self_report.h"
#include "record/threads/guard.h"

HOOK struct measure *memspy_measure_begin(int leaves_out_imports);
HOOK void memspy_measure_stop(struct measure *measure);
HOOK int memspy_measure_read(struct measure *measure, uint32_t index,
                             struct measure_figures *figures, struct measure_site *sites,
                             size_t capacity);
HOOK void memspy_measure_free(struct measure *measure);
HOOK int memspy_measure_explain(const struct measure_figures *figures,
                                const struct measure_site *sites, const struct measure_cell *cells,
                                char *text, size_t *bytes);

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

struct question {
  const struct measure_figures *figures;
  const struct measure_site *sites;
  const struct measure_cell *cells;
  char *text;
  size_t *bytes;
};

static int answer(struct arena *arena, struct report_process *process, void *context) {
  const struct question *question = context;
  struct measured measured =
      measure_analyse(&(struct analysis){arena, process}, question->figures, question->sites);
  struct buffer out = {.arena = arena};
  measure_write(&out, &measured, question->cells);
  if (out.length <= *question->bytes) memcpy(question->text, out.text, out.length);
  *question->bytes = out.length;
  return 0;
}

/* `bytes` comes as the room in `text`, and leaves as the room that the answer takes. */
int memspy_measure_explain(const struct measure_figures *figures, const struct measure_site *sites,
                           const struct measure_cell *cells, char *text, size_t *bytes) {
  return self_report_with(answer, &(struct question){figures, sites, cells, text, bytes});
}
