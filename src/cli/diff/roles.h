/* What changed in the roles and phases of a space. */
#pragma once

#include "report/render/json_writer.h"
#include "report/render/page.h"

/* Whether both runs told roles apart, and either held a model. A space may be empty, for one that
 * its run lacks. */
bool diff_has_roles(const struct report_space *old, const struct report_space *new);

void diff_write_roles(struct page *page, const struct report_space *old,
                      const struct report_space *new);

/* The keys "roles" and "phases". */
void diff_put_roles(struct json_writer *json, struct arena *arena, const struct report_space *old,
                    const struct report_space *new);
