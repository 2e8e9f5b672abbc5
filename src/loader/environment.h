/* The program's arguments and environment, which the hooks may need before libc has them. */
#pragma once

char **environment_arguments(void);
char **environment_now(void);

/* Like putenv, for a constructor. It does nothing in a setuid program, or if memspy was opened by
 * dlopen, when other threads may be reading the environment. */
void environment_put(const char *assignment);
