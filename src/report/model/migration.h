/* The only place where anything is inferred from spelling. It serves captures and reports that an
 * earlier release saved without the facts, so its names are those of that time and never change. */
#pragma once

#include "report/model/model.h"

/* Gives a kind and a source to each space, and an id to each warning, that has none. */
void migrate_process(struct arena *arena, struct report_process *process);

/* "aten::add" was an operator, and a dotted name a layer. The tag at the top of a path has a
 * TAG_USER above it. */
enum tag_kind migrate_tag_kind(enum tag_kind above, const char *name);
void migrate_path(struct arena *arena, struct report_path *path);
tag_role migrate_tag_role(enum tag_kind kind, const char *name);

/* The id of a warning, from its wording. */
const char *migrate_warning(const char *text);
