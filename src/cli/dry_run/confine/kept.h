/* The few files that the job really writes: its captures, and new downloads. */
#pragma once

#include "base/base.h"

/* The job may add entries that match `pattern` to `folder`, and add to what is below such entries.
 * Neither text is copied. What was there before stays as it is. */
void kept_allow(const char *folder, const char *pattern);
/* The job may do as it likes below `folder`. */
void kept_own(const char *folder);
/* Those folders one by one, then NULL. They need not exist. */
const char *kept_folder(size_t index);

/* Whether the job may really make `path`, which does not exist. It then owns it, unless it is only
 * a folder on the way to an allowed one. */
bool kept_claim(const char *path, bool is_folder);
bool kept_owns(const char *path);
