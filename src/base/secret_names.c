/* A name is judged by its words, so that "tokenizer" and "keyword" say nothing. In machine learning
 * tokens and keys are mostly not secrets, so those two words count in full only where they end a
 * name, or follow a word such as "api". */
#include "base/secret_names.h"

#include <string.h>

enum {
  MIN_OPAQUE_BYTES = 12, /* longer than counts, and than most settings with digits or capitals */
  MIN_TOKEN_BYTES = 16,  /* after a service's prefix */
};

/* These may also end a longer word, as in PGPASSWORD. */
static const char SECRET_ENDINGS[] =
    "password passwords passwd passcode passphrase secret secrets credential credentials apikey "
    "apikeys "
    "accesskey secretkey privatekey authkey licensekey masterkey requirepass masterauth "
    "authorization ";
static const char SECRET_IF_LAST[] =
    "key pass pw pwd auth cookie creds pat jwt bearer sig signature ";
static const char SECRET_IF_ISSUED[] = "token tokens key keys ";
static const char ISSUERS[] = "api access auth bearer hf hub private refresh session ";
/* Before the last word, these make it a count or a part of a vocabulary. */
static const char PLAIN_QUALIFIERS[] =
    "max min num n per new eos bos pad unk sep cls mask stop start end image special sort "
    "forward backward single multi ";
/* As the last word, these say that the value is about a secret and is not one. */
static const char PLAIN_SUBJECTS[] =
    "file files path dir folder name names type mode format env var stdin size length len count "
    "url uri endpoint column field py json yaml txt ";
static const char TOKEN_PREFIXES[] =
    "hf_ sk- sk_live_ ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- nvapi- AKIA ASIA AIza "
    "eyJ ";

struct word {
  const char *text;
  size_t length;
};

static bool ends_with(struct word word, const char *ending, size_t length) {
  if (word.length < length) return false;
  for (size_t i = 0; i < length; i++)
    if ((word.text[word.length - length + i] | 0x20) != ending[i]) return false;
  return true;
}

static bool matches(struct word word, const char *list, bool whole) {
  for (size_t length; *list; list += length + 1) {
    length = strcspn(list, " ");
    if ((!whole || length == word.length) && ends_with(word, list, length)) return true;
  }
  return false;
}

bool secrecy_is_one_of(const char *word, size_t length, const char *list) {
  return matches((struct word){word, length}, list, true);
}

/* A word is a run of letters, which also ends inside "apiKey" and "APIKey". */
static struct word next_word(const char *at, const char *end) {
  while (at < end && !secrecy_is_letter(*at)) at++;
  const char *start = at;
  while (at < end && secrecy_is_upper(*at)) at++;
  if (at - start > 1 && at < end && secrecy_is_lower(*at))
    return (struct word){start, (size_t)(at - 1 - start)};
  while (at < end && secrecy_is_lower(*at)) at++;
  return (struct word){start, (size_t)(at - start)};
}

enum secrecy secrecy_of_name(const char *name, size_t length) {
  const char *end = name + length;
  struct word last = {name}, before = {name};
  enum secrecy found = SECRECY_NONE;
  for (struct word word; (word = next_word(last.text + last.length, end)).length;) {
    before = last;
    last = word;
    bool needs_issuer = matches(word, SECRET_IF_ISSUED, true);
    if (matches(word, SECRET_ENDINGS, false) || (needs_issuer && matches(before, ISSUERS, true)))
      found = SECRECY_ALWAYS;
    if (!found && matches(word, SECRET_IF_ISSUED, false)) found = SECRECY_IF_OPAQUE;
  }
  if (matches(last, PLAIN_SUBJECTS, true) || matches(before, "no ", true) ||
      (length == 3 && memcmp(name, "PWD", 3) == 0))
    return SECRECY_NONE;
  if (!matches(last, SECRET_IF_LAST, true) && !matches(last, "token ", false)) return found;
  return matches(before, PLAIN_QUALIFIERS, true) ? GREATER(found, SECRECY_IF_OPAQUE)
                                                 : SECRECY_ALWAYS;
}

/* Long, and neither a number nor made of plain words. */
static bool is_opaque(const char *value, size_t length, size_t min_length) {
  bool has_letter = false, has_other = false;
  for (size_t i = 0; i < length; i++) {
    has_letter |= secrecy_is_letter(value[i]);
    has_other |= secrecy_is_digit(value[i]) || secrecy_is_upper(value[i]);
  }
  return length >= min_length && has_letter && has_other;
}

bool secrecy_covers(enum secrecy secrecy, const char *value, size_t length) {
  if (secrecy == SECRECY_IF_OPAQUE) return is_opaque(value, length, MIN_OPAQUE_BYTES);
  return secrecy && length && !secrecy_is_one_of(value, length, "true false none null ");
}

/* Words and separators follow the same prefixes in names such as hf_llama2_7b_chat_model. */
bool secrecy_of_word(const char *word, size_t length) {
  size_t run = 0, prefix_length;
  bool has_opaque_run = false;
  for (size_t i = 0; i < length && !has_opaque_run; i++) {
    run = secrecy_is_letter(word[i]) || secrecy_is_digit(word[i]) ? run + 1 : 0;
    has_opaque_run =
        run >= MIN_TOKEN_BYTES && is_opaque(word + i + 1 - MIN_TOKEN_BYTES, MIN_TOKEN_BYTES, 0);
  }
  for (const char *prefix = TOKEN_PREFIXES; has_opaque_run && *prefix;
       prefix += prefix_length + 1) {
    prefix_length = strcspn(prefix, " ");
    if (strncmp(word, prefix, prefix_length) == 0) return true;
  }
  return false;
}
