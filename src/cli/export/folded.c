/* Folded stacks: "outer;inner 123". The format has no escapes, so what would be syntax in a name
 * is replaced. */
#include <inttypes.h>
#include <string.h>
#include <uthash.h>

#include "cli/export/export.h"

static void add_name(struct buffer *out, const char *name) {
  size_t start = out->length;
  buffer_puts(out, name);
  char *copy = out->text + start;
  for (char *at = copy; (at = strchr(at, ';'));) *at = ':';
  /* flamegraph.pl reads "layer 3 4096" as the two counts of a differential graph. */
  char *space = strrchr(copy, ' ');
  if (space && !space[1 + strspn(space + 1, "0123456789.")]) *space = '_';
}

static const char *stack_text(struct arena *arena, const struct sample *sample, bool is_predicted) {
  struct buffer text = {.arena = arena};
  if (is_predicted) buffer_puts(&text, "(predicted by a dry run);");
  for (size_t i = 0; i < sample->frame_count; i++) {
    if (i) buffer_puts(&text, ";");
    add_name(&text, sample->frames[i].name);
  }
  if (sample->has_sampled_frames) buffer_puts(&text, ";(sampled)");
  return text.text;
}

struct folded {
  const char *stack;
  int64_t value;
  UT_hash_handle hh;
};

/* Samples that differ only in their labels, which this format lacks, become one line. */
void export_folded(struct buffer *out, const struct profile *profile, enum sample_value value) {
  struct folded *all = NULL, *line;
  for (size_t i = 0; i < profile->sample_count; i++) {
    if (!profile->samples[i].values[value]) continue;
    const char *stack = stack_text(out->arena, &profile->samples[i], profile->process->dry_run);
    HASH_FIND_STR(all, stack, line);
    if (!line) {
      line = ARENA_NEW(out->arena, struct folded, 1);
      line->stack = stack;
      HASH_ADD_KEYPTR(hh, all, stack, strlen(stack), line);
    }
    line->value += profile->samples[i].values[value];
  }
  for (line = all; line; line = line->hh.next)
    buffer_printf(out, "%s %" PRId64 "\n", line->stack, line->value);
  HASH_CLEAR(hh, all);
}
