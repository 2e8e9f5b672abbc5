/* The process's report on itself, from a copy of its capture. It takes no lock and calls no
 * malloc. Call these outside a guard. */
#pragma once

#include "report/model/model.h"

/* Builds the model and passes it to `use`. Returns what that returns, or ENOMEM. Keeps errno. */
int self_report_with(int (*use)(struct arena *arena, struct report_process *process, void *context),
                     void *context);

/* The same, for a model that is to be shown: its native frames have names. */
int self_report_named_with(int (*use)(struct arena *arena, struct report_process *process,
                                      void *context),
                           void *context);

/* Whether a report at `path` is JSON. */
bool self_report_is_json(const char *path);

/* Each returns 0 or an errno value. A file gets JSON if its name ends in ".json". */
int self_report_to_descriptor(struct arena *arena, struct report_process *process, int fd);
int self_report_to_file(struct arena *arena, struct report_process *process, const char *path);

/* Replaces %p, %h, %r and %%. With `keep_apart`, it adds the rank and a descendant's pid where the
 * pattern does not tell processes apart. */
char *self_report_expand(struct arena *arena, const char *pattern, bool keep_apart);
