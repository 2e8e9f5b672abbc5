/* What a name, or the look of a value, says about whether the value is a secret. */
#pragma once

#include "base/base.h"

enum secrecy {
  SECRECY_NONE,
  SECRECY_IF_OPAQUE, /* --max-tokens, --key-dim, HF_TOKENS: the value decides */
  SECRECY_ALWAYS,    /* --hf-token, db.password, X-Api-Key, clientSecret */
};

enum secrecy secrecy_of_name(const char *name, size_t length);

/* Whether a value that goes by such a name has to be masked. */
bool secrecy_covers(enum secrecy secrecy, const char *value, size_t length);

/* Whether a word is a token by its own prefix, whatever it is called. */
bool secrecy_of_word(const char *word, size_t length);

/* Whether `word` is in `list`, whatever its case. Each word of the list has a space after it. */
bool secrecy_is_one_of(const char *word, size_t length, const char *list);

static inline bool secrecy_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool secrecy_is_lower(char c) { return c >= 'a' && c <= 'z'; }
static inline bool secrecy_is_upper(char c) { return c >= 'A' && c <= 'Z'; }
static inline bool secrecy_is_letter(char c) { return secrecy_is_lower(c) || secrecy_is_upper(c); }
