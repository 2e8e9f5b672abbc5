#include "features/resident/model.h"

#include <string.h>

#include "base/buffer.h"
#include "base/number.h"

enum { FRESH_NS = 100000000 }; /* a measurement on request is this old at most when it is shown */

const char *stranded_label(struct arena *arena, const struct report_stranded *stranded) {
  return report_op_label(arena,
                         &(struct report_op){.path = stranded->path, .library = stranded->library});
}

const char *owner_op_label(struct arena *arena, const struct report_owner *owner) {
  if (!owner->path.depth && !owner->library) return "(not seen)";
  return report_op_label(arena, &(struct report_op){.path = report_without_helpers(owner->path),
                                                    .library = owner->library});
}

const char *owner_label(struct arena *arena, const struct report_owner *owner) {
  return owner->place.file ? report_place_label(arena, &owner->place)
                           : owner_op_label(arena, owner);
}

const char *owners_file_label(struct arena *arena, const char *path) {
  const char *model = strstr(path, "/models--"), *end = model ? strstr(model, "/blobs/") : NULL;
  if (!end) return basename(path);
  model += strlen("/models--");
  const char *gap = strstr(model, "--");
  if (!gap || gap > end) return arena_printf(arena, "%.*s", (int)(end - model), model);
  return arena_printf(arena, "%.*s/%.*s", (int)(gap - model), model, (int)(end - gap - 2), gap + 2);
}

bool owners_is_same_file(const char *path, const char *kept) {
  if (strncmp(kept, "...", 3) != 0) return strcmp(path, kept) == 0;
  size_t length = strlen(path), kept_length = strlen(kept + 3);
  return length >= kept_length && strcmp(path + length - kept_length, kept + 3) == 0;
}

int64_t moment_age_ns(const struct report_process *process, struct report_occasion moment) {
  if (moment.at_exit) return 0;
  if (process->duration_ns < 0 || moment.at_ns < 0) return REPORT_UNMEASURED;
  return GREATER(process->duration_ns - moment.at_ns, 0);
}

const char *moment_text(struct arena *arena, const struct report_process *process,
                        struct report_occasion moment) {
  if (moment.at_exit) return "at the end";
  if (moment.at_ns < 0) return "(time unknown)";
  int64_t age_ns = moment_age_ns(process, moment);
  bool running = process->state == STATE_RUNNING;
  struct number at = number_time(moment.at_ns);
  if (running && moment.on_request && age_ns >= 0 && age_ns < FRESH_NS) return "now";
  if (age_ns >= 0)
    return arena_printf(arena, "at %s (%s %s)", at.text, number_time(age_ns).text,
                        running ? "ago" : "before the end");
  if (moment.active_ns <= moment.at_ns)
    return arena_printf(arena, "at %s (the last measurement)", at.text);
  return arena_printf(arena, "at %s (at least %s %s)", at.text,
                      number_time(moment.active_ns - moment.at_ns).text,
                      running ? "ago" : "before the end");
}

const char *holes_describe(struct arena *arena, const struct report_holes *holes) {
  struct number reserved = number_bytes(holes->reserved_bytes);
  if (!holes->count) return arena_printf(arena, "nothing free of %s reserved", reserved.text);
  struct number free_bytes = number_bytes(holes->free_bytes);
  if (holes->count == 1)
    return arena_printf(arena, "%s free of %s reserved, in one hole", free_bytes.text,
                        reserved.text);
  return arena_printf(arena, "%s free of %s reserved, in %s holes of at most %s", free_bytes.text,
                      reserved.text, number_count(holes->count).text,
                      number_bytes(holes->largest_free_bytes).text);
}
