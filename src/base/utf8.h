/* Keeps names that came from the watched program from being anything but text. */
#pragma once

#include "base/arena.h"

/* The longest length up to `limit` that does not split a character. */
size_t utf8_cut(const char *text, size_t limit);

/* Each returns `text` itself when nothing has to change. utf8_valid spells invalid bytes as \xNN;
 * utf8_printable also spells out what a terminal would obey. */
const char *utf8_valid(struct arena *arena, const char *text);
const char *utf8_printable(struct arena *arena, const char *text);

/* Steps over a character and gives the ASCII that it stands for, in lower case: any script's digit
 * as that digit, any blank as a space, a full-width sign as its plain form. Others give '?', and
 * the end of the text gives 0 and is not passed. */
char utf8_next_plain(const char **text);

/* Terminal columns of printable text. */
size_t utf8_width(const char *text);

/* Printable text of at most `columns`, with "..." for its middle if it is too long. */
const char *utf8_fit(struct arena *arena, const char *text, size_t columns);
