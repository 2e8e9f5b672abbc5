/* One pass over a text looks at each name and each URL for a secret that follows. The text may be
 * shell, JSON, YAML or code, nested and cut, so nothing is parsed in full. Where the end of a value
 * is in doubt, more is masked. */
#include "base/secrets.h"

#include <string.h>

#include "base/secret_names.h"
#include "base/utf8.h"

#define MASK "***"
#define CUT "..."
#define BLANKS " \t\r\n"

enum {
  MIN_TOKEN_AS_USER = 20, /* https://TOKEN@host has a longer "user" than people choose */
  MAX_PLAIN_KEY = 24,
  UNMARKED_CUT = 199, /* older job files cut a command here, and did not mark it */
};

/* A secret. `start` is NULL for none. */
struct span {
  const char *start, *end;
};

struct scan {
  const char *text;
  enum secrets_text kind;
  bool is_one_value; /* an argument that is no script: a value that it starts with fills it */
  bool in_url;
  char in_literal;         /* of source: the quote that is open */
  enum secrecy next_value; /* the text ended with an option, whose value is the next argument */
  bool next_is_login;
};

struct output {
  char *at, *end;
  bool is_cut;
};

static bool is_in(char c, const char *set) { return c && strchr(set, c); }
static bool is_alphanumeric(char c) { return secrecy_is_letter(c) || secrecy_is_digit(c); }
static bool is_in_name(char c) { return is_alphanumeric(c) || is_in(c, "_-."); }
static const char *skip_blanks(const char *at) { return at + strspn(at, BLANKS); }

static const char *skip_name(const char *at) {
  while (is_in_name(*at)) at++;
  return at;
}

/* The length of the quote at `at`, with the backslashes that nest it in another string, or 0. */
static size_t quote_length(const char *at) {
  size_t backslashes = strspn(at, "\\");
  return is_in(at[backslashes], "\"'") ? backslashes + 1 : 0;
}

/* Where the string that `quote` opened closes, or the end of the text. */
static const char *closing_quote(const char *at, const char *quote, size_t length) {
  for (; *at && strncmp(at, quote, length) != 0; at++) {
    size_t escape_length = length > 1 ? quote_length(at) : *at == '\\' && at[1] ? 2 : 0;
    if (escape_length) at += escape_length - 1;
  }
  return at;
}

/* A shell joins 'a'"b" and 'a'\''b' into one word. */
static struct span quoted_value(const char *at) {
  size_t length = quote_length(at);
  struct span value = {at + length, closing_quote(at + length, at, length)};
  while (*value.end && *(at = value.end + length) != ',') {
    if (*at == '\\' && at[1] && quote_length(at + 2)) at += 2;
    if (!is_in(*at, "\"'") || !at[1] || is_in(at[1], BLANKS ",;)]}") || length > 1) break;
    value.end = closing_quote(at + 1, at, 1);
  }
  return value;
}

static const char *end_of_brackets(const char *at) {
  int depth = 0;
  do {
    if (is_in(*at, "\"'") && !*(at = closing_quote(at + 1, at, 1))) break;
    depth += is_in(*at, "[{") - is_in(*at, "]}");
  } while (*++at && depth);
  return at;
}

/* A quote that opens inside the word, and closes later, keeps blanks in it. */
static const char *end_of_word(const char *start, const char *stops) {
  const char *at = start;
  for (; *at && !is_in(*at, stops); at++) {
    if (*at == '\\' && at[1]) {
      at++;
    } else if (is_in(*at, "\"'") && is_alphanumeric(at[1]) && strchr(at + 1, *at)) {
      at = strchr(at + 1, *at);
    }
  }
  while (at > start + 1 && is_in(at[-1], "\"';\\")) at--;
  return at;
}

static bool is_option(const char *word) {
  if (*word != '-') return false;
  return word[1] == '-' || (secrecy_is_letter(word[1]) && (!word[2] || is_in(word[2], BLANKS)));
}

/* As -c does for a shell or for Python, also in -lc and -exc. */
static bool takes_script(const char *word, size_t length) {
  return length >= 2 && length <= 5 && *word == '-' && word[1] != '-' && word[length - 1] == 'c';
}

/* The password of `curl -u user:password`. Docker's -u takes two numbers. */
static struct span login_password(struct span login) {
  const char *colon = memchr(login.start, ':', (size_t)(login.end - login.start));
  if (!colon || secrecy_is_digit(*login.start) || colon[1] == '/') return (struct span){0};
  return (struct span){colon + 1, login.end};
}

/* Where the value of the name from `name` to `end` starts, or NULL if it is given none. */
static const char *find_value(const struct scan *scan, const char *name, const char *end) {
  size_t quote = quote_length(end);
  const char *at = skip_blanks(end + quote + (quote && end[quote] == ']'));
  if (*at == '=') {
    if (at[1] == '=') return NULL;
    bool is_empty = at == end && is_in(at[1], BLANKS) && scan->kind != SECRETS_IN_SOURCE;
    return is_empty ? NULL : skip_blanks(at + 1);
  }
  if (scan->kind == SECRETS_IN_NAME) return NULL;
  if (*at == ':') {
    if (is_in(at[1], ":/") || (name > scan->text && name[-1] == '/')) return NULL;
    const char *after_type = skip_blanks(skip_name(at = skip_blanks(at + 1 + (at[1] == '='))));
    bool has_type = scan->kind == SECRETS_IN_SOURCE && !scan->in_literal && *after_type == '=';
    return has_type ? skip_blanks(after_type + 1) : at;
  }
  /* In a list of arguments, or in a call such as setenv("TOKEN", "..."). */
  if (quote && *at == ',' && (*name == '-' || secrecy_is_upper(end[-1]))) {
    at = skip_blanks(at + 1);
    return quote_length(at) && !is_option(at + quote_length(at)) ? at : NULL;
  }
  bool takes_word = *name == '-' || secrecy_is_one_of(name, (size_t)(end - name), "bearer ");
  if (*at == '\\' && at[1] == '\n') at = skip_blanks(at + 1);
  return takes_word && at > end + quote && !is_option(at) ? at : NULL;
}

static struct span value_in_source(const struct scan *scan, const char *at, bool name_is_quoted) {
  if (scan->in_literal && !(name_is_quoted && *at != '\\')) {
    if (*at == scan->in_literal || is_in(*at, "{%")) return (struct span){0};
    if (!quote_length(at)) return (struct span){at, at + strcspn(at, BLANKS "&\"'")};
  }
  at += is_in(*at, "bru") && quote_length(at + 1);
  if (strncmp(at, "\"\"\"", 3) == 0 || strncmp(at, "'''", 3) == 0) at += 2;
  return quote_length(at) ? quoted_value(at) : (struct span){0};
}

static struct span value_at(const struct scan *scan, const char *name, const char *end,
                            const char *at) {
  char before = (char)(name > scan->text ? name[-1] : 0);
  bool name_is_quoted = quote_length(end);
  if (scan->kind == SECRETS_IN_SOURCE) return value_in_source(scan, at, name_is_quoted);
  if (scan->in_url && is_in(before, "?&"))
    return (struct span){at, at + strcspn(at, BLANKS "&\"'")};
  bool starts_text = name == scan->text + strspn(scan->text, "+");
  if (scan->is_one_value && starts_text) return (struct span){at, at + strlen(at)};
  if (quote_length(at)) return quoted_value(at);
  if (is_in(*at, "[{")) return (struct span){at, end_of_word(end_of_brackets(at), BLANKS ",}")};
  if (name_is_quoted) return (struct span){at, end_of_word(at, *end == '"' ? BLANKS ",}" : BLANKS)};
  /* As in -H "X-Api-Key: a b", but not in sh -c "TOKEN=a program". */
  bool starts_script = name - scan->text >= 3 && strncmp(name - 3, "c ", 2) == 0;
  if (is_in(before, "\"'") && !starts_script)
    return (struct span){at, closing_quote(at, name - 1, 1)};
  return (struct span){at, end_of_word(at, BLANKS)};
}

/* The secret that the name from `name` to `end` is, or that it names. */
static struct span secret_by_name(struct scan *scan, const char *name, const char *end) {
  size_t length = (size_t)(end - name);
  bool is_parameter = scan->in_url && name > scan->text && is_in(name[-1], "?&");
  if (scan->kind == SECRETS_IN_NAME && !is_parameter) return (struct span){0};
  if (secrecy_of_word(name, length)) return (struct span){name, end};
  size_t dashes = strspn(name, "-");
  bool is_login = dashes && secrecy_is_one_of(name + dashes, length - dashes, "u user ");
  enum secrecy secrecy = secrecy_of_name(name, length);
  if (!secrecy && !is_login) return (struct span){0};
  if (dashes && !*end) {
    scan->next_value = secrecy;
    scan->next_is_login = is_login;
  }
  if (scan->kind == SECRETS_IN_SOURCE && secrecy_is_one_of(name, length, "key "))
    secrecy = SECRECY_IF_OPAQUE; /* in code, that is a dict's or a sort's */

  const char *at = find_value(scan, name, end);
  if (!at) return (struct span){0};
  size_t scheme = strcspn(at, BLANKS);
  if (at[scheme] && secrecy_is_one_of(at, scheme, "bearer basic token digest apikey "))
    at = skip_blanks(at + scheme);
  struct span value = value_at(scan, name, end, at);
  if (value.start && is_login) return login_password(value);
  bool is_secret = secrecy_covers(secrecy, value.start, (size_t)(value.end - value.start));
  return is_secret ? value : (struct span){0};
}

/* `user` follows the "://". People leave '/', '#' and '@' in passwords unescaped. */
static struct span secret_of_url(const struct scan *scan, const char *user) {
  const char *end = user + strcspn(user, scan->is_one_value ? "\"" : BLANKS "\""),
             *colon = user + strcspn(user, ":/@");
  if (colon >= end || *colon == '/' || *user == '[') return (struct span){0};
  const char *sign = memchr(colon, '@', (size_t)(end - colon));
  const char *after_digits = colon + 1 + strspn(colon + 1, "0123456789");
  if (*colon == ':' && after_digits > colon + 1 && is_in(*after_digits, "/,' "))
    return (struct span){0}; /* a port */
  if (!sign) {
    bool is_cut =
        !*end && (end - scan->text == UNMARKED_CUT || strcmp(end - strlen(CUT), CUT) == 0);
    return is_cut ? (struct span){colon + 1, end} : (struct span){0};
  }
  for (const char *at = sign; at < end && !is_in(*at, ",'"); at++) {
    if (*at == '@') sign = at;
    if (*at == '/' && memchr(sign, '.', (size_t)(at - sign))) break;
  }
  if (colon - user >= MIN_TOKEN_AS_USER) return (struct span){user, sign};
  return *colon == ':' ? (struct span){colon + 1, sign} : (struct span){0};
}

/* user:password@host, as proxies and database drivers take it. An image's digest looks alike. */
static struct span secret_of_address(const char *colon) {
  const char *end = colon + strcspn(colon, BLANKS "/\"'");
  const char *sign = memrchr(colon, '@', (size_t)(end - colon));
  if (!sign || strncmp(sign, "@sha256:", strlen("@sha256:")) == 0) return (struct span){0};
  return (struct span){colon + 1, sign};
}

/* The inside of the ['...'] at `at`, unless it is a plain word. */
static struct span secret_of_old_key(const char *at) {
  const char *end = closing_quote(at + 2, "'", 1);
  size_t plain = strspn(at + 2, "abcdefghijklmnopqrstuvwxyz_");
  if (at + 2 + plain == end && plain <= MAX_PLAIN_KEY) return (struct span){0};
  return (struct span){at + 1, end + (*end != 0)};
}

/* Looks at what starts at `*at`, and moves past it. A secret may lie further on. */
static struct span step(struct scan *scan, const char **at) {
  const char *start = (*at)++;
  if (scan->kind == SECRETS_IN_OLD_CHAIN)
    return strncmp(start, "['", 2) == 0 ? secret_of_old_key(start) : (struct span){0};
  if (is_in_name(*start)) return secret_by_name(scan, start, *at = skip_name(start));
  /* In the name of a file that caches a URL, one slash is left of the two. */
  if (strncmp(start, ":/", 2) == 0 && start > scan->text && is_alphanumeric(start[-1])) {
    scan->in_url = true;
    return secret_of_url(scan, start + 2 + (start[2] == '/'));
  }
  if (*start == ':' && scan->kind == SECRETS_IN_COMMAND && !scan->in_url)
    return secret_of_address(start);
  if (is_in(*start, BLANKS)) scan->in_url = false;
  return (struct span){0};
}

static void follow_literals(struct scan *scan, const char *at, const char *end) {
  for (; at < end; at++) {
    if (!is_in(*at, "\"'") || (at > scan->text && at[-1] == '\\')) continue;
    if (!scan->in_literal || scan->in_literal == *at) scan->in_literal ^= *at;
  }
}

/* `output` has room for CUT beyond its end. */
static void put(struct output *output, const char *text, size_t length) {
  if (output->is_cut) return;
  size_t room = (size_t)(output->end - output->at);
  output->is_cut = length > room;
  output->at = mempcpy(output->at, text, output->is_cut ? utf8_cut(text, room) : length);
  stpcpy(output->at, output->is_cut ? CUT : "");
}

static void put_text(struct output *output, const char *text) { put(output, text, strlen(text)); }

/* Copies the text up to the end of its last secret, and returns the rest. */
static const char *put_secrets(struct output *output, struct scan *scan) {
  const char *copied = scan->text;
  for (const char *at = copied;
       *at && !output->is_cut && at - copied <= output->end - output->at;) {
    const char *from = at;
    struct span secret = step(scan, &at);
    if (secret.start && secret.start < secret.end) {
      put(output, copied, (size_t)(secret.start - copied));
      put_text(output, scan->kind == SECRETS_IN_OLD_CHAIN ? "*" : MASK);
      copied = at = secret.end;
    }
    follow_literals(scan, from, at);
  }
  return copied;
}

const char *secrets_mask(struct arena *arena, const char *text, enum secrets_text kind) {
  if (kind == SECRETS_IN_NAME && !strstr(text, ":/")) return text;
  size_t room = strlen(text) * strlen(MASK);
  char *masked = arena_alloc(arena, room + sizeof CUT, 1);
  struct output output = {masked, masked + room};
  const char *rest = put_secrets(&output, &(struct scan){text, kind});
  put_text(&output, rest);
  return rest == text ? text : masked;
}

void secrets_mask_name(char *out, size_t capacity, const char *name) {
  struct output output = {out, out + capacity - sizeof CUT};
  *out = 0;
  put_text(&output, put_secrets(&output, &(struct scan){name, SECRETS_IN_NAME}));
}

void secrets_mask_arguments(char *out, size_t capacity, char *const *arguments) {
  struct output output = {out, out + capacity - sizeof CUT};
  struct scan last = {""};
  *out = 0;
  for (char *const *at = arguments; at && *at && !output.is_cut; at++) {
    if (at > arguments) put_text(&output, " ");
    size_t length = strlen(*at);
    struct scan scan = {*at, SECRETS_IN_COMMAND, !takes_script(last.text, strlen(last.text))};
    const char *password =
        last.next_is_login ? login_password((struct span){*at, *at + length}).start : NULL;
    if (!is_option(*at) && secrecy_covers(last.next_value, *at, length)) password = *at;
    if (password) {
      /* As in --api-key A B. What may be a path or a model's name is an operand. */
      scan.next_value =
          last.next_value && at[1] && !strpbrk(at[1], "/.=") ? SECRECY_IF_OPAQUE : SECRECY_NONE;
      put(&output, *at, (size_t)(password - *at));
      put_text(&output, MASK);
    } else {
      put_text(&output, put_secrets(&output, &scan));
    }
    last = scan;
  }
}
