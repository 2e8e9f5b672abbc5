#include "cli/dry_run/confine/account.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "cli/common/cli.h"

enum { LINE_BYTES = 1024, MAX_LINES = 6 };

struct lines {
  char text[MAX_LINES][LINE_BYTES];
  size_t count;
  bool has_more;
};

static struct {
  struct lines notes, refusals, stops;
  bool has_child;
} * account;

void account_open(void) {
  account = mmap(NULL, sizeof *account, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (account == MAP_FAILED) cli_fail("cannot confine the job: %s", strerror(errno));
}

void account_add_child(void) { account->has_child = true; }

bool account_has_child(void) { return account->has_child; }

static void add(struct lines *lines, const char *format, va_list arguments) {
  char line[LINE_BYTES];
  (void)vsnprintf(line, sizeof line, format, arguments);
  for (size_t i = 0; i < lines->count; i++)
    if (strcmp(lines->text[i], line) == 0) return;
  lines->has_more = lines->count == MAX_LINES;
  if (!lines->has_more) memcpy(lines->text[lines->count++], line, sizeof line);
}

void account_note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add(&account->notes, format, arguments);
  va_end(arguments);
}

void account_refuse(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add(&account->refusals, format, arguments);
  va_end(arguments);
}

void account_stop(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  add(&account->stops, format, arguments);
  va_end(arguments);
}

bool account_is_stopped(void) { return account->stops.count > 0; }

void account_say(void) {
  for (size_t i = 0; i < account->notes.count; i++) cli_say("%s", account->notes.text[i]);
  for (size_t i = 0; i < account->refusals.count; i++)
    cli_say("refused: %s", account->refusals.text[i]);
  if (account->refusals.has_more) cli_say("more was refused than is listed here");
  if (account_is_stopped()) cli_say("%s", account->stops.text[0]);
}
