#include "symbols/plain_name.h"

#include <string.h>

#include "base/base.h"

struct reading {
  const char *at;
  char *name;
  size_t length;
  const char *last; /* the last identifier, which a constructor repeats */
  size_t last_length;
};

static bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static bool is_among(char letter, const char *letters) { return letter && strchr(letters, letter); }

static bool take(struct reading *reading, const char *prefix) {
  bool is_there = strncmp(reading->at, prefix, strlen(prefix)) == 0;
  if (is_there) reading->at += strlen(prefix);
  return is_there;
}

static void skip_past(struct reading *reading, char letter) {
  reading->at = strchrnul(reading->at, letter);
  if (*reading->at) reading->at++;
}

static void put(struct reading *reading, const char *text, size_t length) {
  length = LESSER(length, PLAIN_NAME_BYTES - 1 - reading->length);
  memcpy(reading->name + reading->length, text, length);
  reading->name[reading->length += length] = 0;
}

static void put_part(struct reading *reading, const char *text) {
  if (reading->length) put(reading, "::", 2);
  put(reading, text, strlen(text));
}

/* "4main". Returns its length, and leaves `at` after it. */
static size_t skip_identifier(struct reading *reading, bool may_have_mark) {
  size_t length = 0;
  while (is_digit(*reading->at) && length < 100000)
    length = length * 10 + (size_t)(*reading->at++ - '0');
  if (may_have_mark) take(reading, "_");
  length = strnlen(reading->at, length);
  reading->at += length;
  return length;
}

/* Rust's older scheme spells signs out. */
static void put_unescaped(struct reading *reading, const char *text, size_t length) {
  static const char *const escapes[][2] = {{"_$LT$", "<"}, {"$LT$", "<"},  {"$GT$", ">"},
                                           {"$RF$", "&"},  {"$C$", ","},   {"$u20$", " "},
                                           {"$u5b$", "["}, {"$u5d$", "]"}, {"_$u7b$", "{"},
                                           {"$u7b$", "{"}, {"$u7d$", "}"}, {"..", "::"}};
  for (struct reading rest = {text}; rest.at < text + length;) {
    size_t i = 0;
    while (i < COUNT_OF(escapes) && !take(&rest, escapes[i][0])) i++;
    if (i < COUNT_OF(escapes)) {
      put(reading, escapes[i][1], strlen(escapes[i][1]));
    } else {
      put(reading, rest.at++, 1);
    }
  }
}

static void read_identifier(struct reading *reading) {
  enum { HASH_LENGTH = 17 }; /* Rust's: "h" and 16 digits */
  size_t length = reading->last_length = skip_identifier(reading, false);
  const char *text = reading->last = reading->at - length;
  if (length == HASH_LENGTH && *text == 'h' && strspn(text + 1, "0123456789abcdef") == length - 1)
    return;
  bool is_anonymous = strncmp(text, "_GLOBAL__N", strlen("_GLOBAL__N")) == 0;
  put_part(reading, is_anonymous ? "(anonymous namespace)" : "");
  if (!is_anonymous) put_unescaped(reading, text, length);
}

/* Goes past the "E" that closes what was just opened. */
static void skip_nested(struct reading *reading) {
  for (int depth = 1; depth && *reading->at;) {
    if (is_digit(*reading->at)) {
      skip_identifier(reading, false);
      continue;
    }
    char letter = *reading->at++;
    if (letter == 'L' && is_among(*reading->at, "abchijlmstxy")) {
      skip_past(reading, 'E'); /* a number */
    } else if (is_among(letter, "SDU") && *reading->at >= 'a') {
      depth += letter == 'U' || (letter == 'D' && *reading->at == 't');
      reading->at++;
    } else if (is_among(letter, "STA")) {
      skip_past(reading, '_');
    } else {
      depth += is_among(letter, "INJXFLZ") - (letter == 'E');
    }
  }
}

/* Returns false at what is no part of a C++ name that it knows. */
static bool read_part(struct reading *reading) {
  static const char *const words[][2] = {
      {"St", "std"},          {"Sa", "std::allocator"}, {"Sb", "std::basic_string"},
      {"Ss", "std::string"},  {"cl", "operator()"},     {"ix", "operator[]"},
      {"nw", "operator new"}, {"na", "operator new[]"}, {"aS", "operator="},
      {"pl", "operator+"},    {"ls", "operator<<"}};
  take(reading, "L");
  if (is_digit(*reading->at)) {
    read_identifier(reading);
    return true;
  }
  if (is_among(*reading->at, "CD") && is_digit(reading->at[1]) && reading->last) {
    put_part(reading, *reading->at == 'D' ? "~" : "");
    put(reading, reading->last, reading->last_length);
    reading->at += 2;
    return true;
  }
  for (size_t i = 0; i < COUNT_OF(words); i++) {
    if (!take(reading, words[i][0])) continue;
    put_part(reading, words[i][1]);
    return true;
  }
  return false;
}

/* Of a lambda, it gives the function that the lambda is in. */
static void read_cpp(struct reading *reading) {
  while (take(reading, "Z")) continue;
  bool is_nested = take(reading, "N");
  if (is_nested) reading->at += strspn(reading->at, "rVKRO");
  if (take(reading, "St")) put_part(reading, "std");
  while (read_part(reading)) {
    while (take(reading, "B")) skip_identifier(reading, false);
    if (take(reading, "I")) {
      put(reading, "<>", 2);
      skip_nested(reading);
    }
    if (!is_nested) return;
  }
}

/* Rust's newer scheme: the identifiers up to the second mention of a crate. */
static void read_rust(struct reading *reading) {
  for (int crates = 0; *reading->at && *reading->at != '.';) {
    if (is_digit(*reading->at)) {
      size_t length = take(reading, "0") ? 0 : skip_identifier(reading, true);
      if (length) put_part(reading, "");
      put(reading, reading->at - length, length);
    } else if (take(reading, "s") || take(reading, "B")) {
      skip_past(reading, '_');
    } else if (take(reading, "N")) {
      if (*reading->at) reading->at++;
    } else if (*reading->at++ == 'C' && ++crates > 1) {
      return;
    }
  }
}

void plain_name(const char *symbol, char name[PLAIN_NAME_BYTES]) {
  struct reading reading = {symbol, name};
  *name = 0;
  if (take(&reading, "_Z")) {
    read_cpp(&reading);
  } else if (take(&reading, "_R") && is_among(*reading.at, "NMXYI")) {
    read_rust(&reading);
  }
  if (reading.length) return;
  /* A compiler's copy of a function, as in "load.isra.0". Go's "main.run" is a whole name. */
  static const char *const suffixes[] = {".isra.",      ".part.",     ".cold",
                                         ".constprop.", ".lto_priv.", "@"};
  size_t length = strlen(symbol);
  for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
    const char *at = strstr(symbol, suffixes[i]);
    if (at) length = LESSER(length, (size_t)(at - symbol));
  }
  put(&reading, symbol, length);
}
