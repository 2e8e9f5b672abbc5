/* Replaces secrets with "***" in texts that end up in captures and reports, which people share.
 * Masking a second time changes nothing, so a reader masks whatever it is given. All of this is
 * safe inside the watched program. */
#pragma once

#include "base/arena.h"

enum secrets_text {
  /* Any text: the password of a URL, and the secrets in its query. */
  SECRETS_IN_NAME,
  /* Also the value of whatever is named like a secret, in the syntax of options, shells, JSON and
   * HTTP headers, and tokens with the prefix of a well-known service. */
  SECRETS_IN_COMMAND,
  /* The same for a line of source, where only string literals can be secrets. */
  SECRETS_IN_SOURCE,
  /* For chains of references that were stored with unchecked keys. No evidence is left, so only a
   * key that is a plain word stays, and the others become [*]. */
  SECRETS_IN_OLD_CHAIN,
};

/* Returns `text` itself if it holds none. `text` may have been cut in the middle of a secret. */
const char *secrets_mask(struct arena *arena, const char *text, enum secrets_text kind);

/* The same for SECRETS_IN_NAME, without an arena. What does not fit is left out for "...". */
void secrets_mask_name(char *out, size_t capacity, const char *name);

/* Joins `arguments`, which may be NULL, with spaces and masks them. Knowing where each ends, it
 * also masks the whole of a secret with spaces in it. What does not fit is left out for "...". */
void secrets_mask_arguments(char *out, size_t capacity, char *const *arguments);
