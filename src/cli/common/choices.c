#include "cli/common/choices.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/number.h"
#include "cli/common/cli.h"
#include "features/growth/model.h"

int64_t choice_number(const char *option, const char *text, int64_t least) {
  char *end;
  errno = 0;
  int64_t number = strtoll(text, &end, 10);
  if (errno || end == text || end[strspn(end, " \t\r\n")] || number < least)
    cli_fail("%s takes a whole number from %lld up, not '%s'", option, (long long)least, text);
  return number;
}

size_t choice_rows(const char *text) {
  return strcasecmp(text, "all") == 0 ? SIZE_MAX : (size_t)choice_number("--top", text, 1);
}

int64_t choice_size(const char *option, const char *text) {
  int64_t bytes;
  const char *fault = number_size_fault(text, &bytes);
  if (fault) cli_fail("%s '%s' is not a size: %s", option, text, fault);
  return bytes;
}

static bool is_spelling(const char *text, const char *word) {
  for (; *word; text++, word++)
    if (tolower((unsigned char)*text) != *word && !(*word == '-' && (*text == '_' || *text == ' ')))
      return false;
  return !*text;
}

int choice_word(const char *option, const char *text, const char *const *words, int count) {
  for (int i = 0; i < count; i++)
    if (is_spelling(text, words[i])) return i;
  struct arena arena = cli_arena();
  struct buffer list = {.arena = &arena};
  for (int i = 0; i < count; i++)
    buffer_printf(&list, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", words[i]);
  cli_fail("%s takes %s, not '%s'", option, list.text, text);
}

bool choice_matches_space(const char *pattern, const char *name) {
  return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

const char *choice_other_spaces(struct arena *arena, const struct report *report,
                                const char *pattern) {
  const char *names[16];
  size_t count = 0;
  for (size_t i = 0; i < report->process_count; i++) {
    for (size_t j = 0; j < report->processes[i].space_count; j++) {
      const char *name = report->processes[i].spaces[j].name;
      if (choice_matches_space(pattern, name)) return NULL;
      size_t at = 0;
      while (at < count && strcmp(names[at], name) != 0) at++;
      if (at == count && count < COUNT_OF(names)) names[count++] = name;
    }
  }
  struct buffer list = {.arena = arena};
  for (size_t i = 0; i < count; i++) buffer_printf(&list, "%s%s", i ? ", " : "", names[i]);
  return count ? list.text : "none";
}

void choice_keep_processes(struct report *report, const char *path, int64_t pid, int64_t rank) {
  size_t kept = 0;
  bool has_rank = false;
  for (size_t i = 0; i < report->process_count; i++) {
    const struct report_process *process = &report->processes[i];
    if (rank >= 0 && process->rank != rank) continue;
    has_rank = true;
    if (pid < 0 || process->pid == pid) report->processes[kept++] = *process;
  }
  if (!kept)
    cli_fail("the run in %s has no process with %s %lld", path, has_rank ? "pid" : "rank",
             (long long)(has_rank ? pid : rank));
  report->process_count = kept;
}

static struct report_timeline *timeline_with_spaces(struct arena *arena,
                                                    const struct report_timeline *whole,
                                                    const char *pattern) {
  struct report_timeline *timeline = ARENA_NEW(arena, struct report_timeline, 1);
  *timeline = (struct report_timeline){whole->interval_ns, whole->point_count};
  for (size_t i = 0; i < whole->series_count; i++)
    if (choice_matches_space(pattern, whole->series[i].space))
      *ARENA_APPEND(arena, timeline->series, timeline->series_count) = whole->series[i];
  return timeline;
}

struct report_process choice_with_spaces(struct arena *arena, const struct report_process *whole,
                                         const char *pattern) {
  struct report_process process = *whole;
  if (!pattern) return process;
  process.spaces = NULL;
  process.growth = NULL;
  process.space_count = process.growth_count = 0;
  for (size_t i = 0; i < whole->space_count; i++)
    if (choice_matches_space(pattern, whole->spaces[i].name))
      *ARENA_APPEND(arena, process.spaces, process.space_count) = whole->spaces[i];
  if (whole->timeline) process.timeline = timeline_with_spaces(arena, whole->timeline, pattern);
  if (whole->leaks) process.leaks = ARENA_NEW(arena, struct report_leak, whole->leak_count + 1);
  process.leak_count = 0;
  for (size_t i = 0; whole->leaks && i < whole->leak_count; i++)
    if (choice_matches_space(pattern, whole->leaks[i].space))
      process.leaks[process.leak_count++] = whole->leaks[i];
  for (size_t i = 0; i < whole->growth_count; i++)
    if (choice_matches_space(pattern, whole->growth[i].space))
      *ARENA_APPEND(arena, process.growth, process.growth_count) = whole->growth[i];
  return process;
}
