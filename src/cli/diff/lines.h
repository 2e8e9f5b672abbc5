/* What changed between two readings of a space, by line. A difference that sampling alone could
 * make is no change. A space that one run lacks is passed as an empty one. */
#pragma once

#include "report/model/sum.h"
#include "report/render/json_writer.h"
#include "report/render/page.h"

/* Whether both runs took lines. */
bool diff_has_lines(const struct report_space *old, const struct report_space *new);

/* The most by which sampling may set two estimates of the same bytes apart. */
int64_t diff_noise(const struct report_space *old, int64_t old_bytes,
                   const struct report_space *new, int64_t new_bytes);

/* `sort` is a figure in bytes. Returns whether any line changed. */
bool diff_write_lines(struct page *page, const struct report_space *old,
                      const struct report_space *new, enum figure sort);
/* Writes the key "lines". */
void diff_put_lines(struct json_writer *json, struct arena *arena, const struct report_space *old,
                    const struct report_space *new, enum figure sort);

/* Writes "key": {"old", "new", "change"}. */
void diff_put_sides(struct json_writer *json, const char *key, int64_t old, int64_t new);
