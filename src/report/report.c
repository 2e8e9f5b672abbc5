#include "report/report.h"

#include <string.h>

#include "report/analyse/advice.h"
#include "report/model/section.h"
#include "report/read/reader.h"

const char *report_check_header(const struct capture_header *header, size_t bytes) {
  if (bytes == 0) return "it is empty";
  if (memcmp(header->magic, CAPTURE_MAGIC, LESSER(bytes, sizeof header->magic)) != 0)
    return "it is not a memspy capture";
  if (bytes >= offsetof(struct capture_header, state) && header->version > CAPTURE_VERSION)
    return "it was written by a newer memspy; upgrade to read it";
  if (bytes < sizeof *header || bytes < header->file_bytes) return "it is truncated";
  if (header->version == 0 || header->state > CAPTURE_REPLACED ||
      header->used_bytes < sizeof *header || header->used_bytes > header->file_bytes ||
      header->used_bytes % CAPTURE_ALIGNMENT)
    return "its header is damaged";
  return NULL;
}

const char *report_read(struct arena *arena, const void *capture, size_t bytes,
                        struct report_process *process) {
  return report_read_with(arena, capture, bytes, (struct report_choices){0}, process);
}

const char *report_read_with(struct arena *arena, const void *capture, size_t bytes,
                             struct report_choices choices, struct report_process *process) {
  const char *problem = report_check_header(capture, bytes);
  if (problem) return problem;
  struct reader reader = {.arena = arena, .header = capture, .process = process};
  reader_read_core(&reader);
  SECTIONS_EACH(section) {
    if (section->read && !reader.damaged) section->read(&reader);
  }
  if (reader.damaged) return "its records are damaged";
  advice_give(arena, process);
  SECTIONS_CALL(analyse, &(struct analysis){arena, process, choices});
  return NULL;
}
