/* Follows a dry run through its captures, while it runs. */
#pragma once

#include "cli/watch/watch.h"

/* Starts a thread that says on stderr how far the job has come. */
void progress_start(const struct watch *watch);
/* Call once the command has ended. Waits for a while for ranks that it has left behind, which end
 * by themselves within a step, and then stops any thread. */
void progress_finish(const struct watch *watch);
