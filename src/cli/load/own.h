/* --own: the installed packages and libraries whose frames count as the user's. */
#pragma once

#include "report/model/model.h"

/* The entry for a command's table of options. */
#define OWN_OPTION \
  { "own", 'w', "PACKAGES", "count these installed packages or libraries as your own code" }

/* Takes one --own, with commas between names. Call it before anything is loaded. */
void own_add(const char *packages);

/* All of them, with commas between; or NULL. */
const char *own_packages(void);

/* A JSON report has its lines chosen already. Ends the program with one line if --own was given. */
void own_refuse_saved(const char *path);

/* Says on stderr which names are in no stack of any of these runs. */
void own_check(const struct report *runs, size_t count);
