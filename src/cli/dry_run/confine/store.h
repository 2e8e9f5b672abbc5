/* The scratch copy. It is a tree with the same paths as the real one, which it lies over:
 *
 * - What it holds is what the job sees. A folder that is in both trees shows the entries of both.
 * - A real path may be hidden, with all below it. That is for good.
 * - A stand-in is a link that stands for a real file, so that a rename copies no contents.
 *
 * To adopt a real file is to put a stand-in at its path and hide it. The job sees no difference,
 * and the kernel can then rename or remove it within the copy. /dev/shm has a tree of its own, so
 * that shared memory stays memory. Functions that return an int return 0 or an errno value.
 */
#pragma once

#include "cli/dry_run/confine/paths.h"

/* Makes the trees, or ends with cli_fail. */
void store_open(void);
void store_remove(void);
/* The folders that hold them. The second is "" on a machine without /dev/shm. */
const char *store_folder(void);
const char *store_shared_folder(void);

/* Where `path` is, or would be, in the copy. */
bool store_locate(const char *path, char copy[PATH_MAX]);
/* The reverse, in place. False if `path` is not in the copy. */
bool store_strip(char path[PATH_MAX]);

bool store_hides(const char *path);
const struct path_set *store_hidden(void);
/* The real file for which a link with this target stands, or NULL. */
const char *store_stands_for(const char *target);
/* If the job has renamed the real file `path`, makes that its present name. */
void store_follow_rename(char path[PATH_MAX]);

/* Makes the folder `path` and those above it in the copy. */
int store_mirror(const char *path);
/* Adopts whatever is at the real `path`; a folder with all that it holds. */
int store_adopt(const char *path);
/* Puts a copy of the file `real` at `path`, empty unless `with_contents`. */
int store_copy(const char *path, const char *real, bool with_contents);
