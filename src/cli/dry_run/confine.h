/* Keeps a job whose results are garbage from doing damage. The job sees its files as they are, but
 * what it makes, changes and removes goes to a scratch copy, and it reaches only loopback and
 * the servers that it has started itself.
 *
 * A process of ours traces the job to that end, so nothing else can trace it.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"

struct confine_options {
  /* Both are absolute and exist. The job really writes only new files named as captures in the
   * first, which may be any folder of the user's, and anything in the second, which is ours. */
  const char *capture_folder, *own_folder;
  bool network; /* other hosts may be reached, and the hubs' download caches may grow */
};

/* Call once, before any thread starts. Sets hubs and trackers to offline in the environment, and
 * opens a descriptor that must stay open until confine_enter. Ends with cli_fail on trouble. */
void confine_prepare(struct arena *arena, const struct confine_options *options);

/* Call in the child, last before its exec; a vfork's child will do. If the machine cannot confine
 * it, the child exits with EXIT_TROUBLE instead of returning, and confine_finish says why. */
void confine_enter(void);

/* Call once the child has ended. Ends what is left of the job, removes the scratch copy, and says
 * on stderr what was thrown away or refused. Returns false, having said why, if the job could not
 * be confined or had to be stopped: there is no verdict then, and the status is EXIT_TROUBLE. */
bool confine_finish(void);
