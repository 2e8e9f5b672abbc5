/* A temporary folder for one run of a command. */
#pragma once

/* Makes the folder at the first call. It goes at exit, with all that it holds. */
const char *scratch_folder(void);
/* For an end that skips the exit handlers. Does nothing if there is no folder. */
void scratch_remove(void);
