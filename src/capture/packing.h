/* Moves this process's capture into its run's pack (capture/pack.h). Both functions are safe in a
 * signal handler, and preserve errno. */
#pragma once

/* Call it when the process has marked its end. It does nothing unless the capture is small, the
 * folder is crowded and the process has one thread. The capture stays mapped. */
void packing_put_away(void);

/* The process goes on after all, as after an exec that failed: it gets its own file back. */
void packing_take_back(void);
