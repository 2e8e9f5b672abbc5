/* Decides when Python's objects are worth a look, and saves what the engine finds there. Call
 * these inside a guard. */
#pragma once

#include "features/keepers/format.h"

/* What the engine does for the recorder. Each of the first two only asks for a job, and says if it
 * will run. */
struct keepers_host {
  bool (*search_soon)(void);
  bool (*count_garbage_soon)(void);
  bool (*is_importing)(void); /* the calling thread */
};
/* Absent from a program that links the recorder alone. */
extern const struct keepers_host keepers_host __attribute__((weak));

/* Something has been found to grow steadily, or has doubled since. The search itself is put off. */
void keepers_want_search(void);

struct keeper_answer {
  uint64_t site;
  int64_t live_bytes; /* the site's, at the search */
  enum keeper_kind kind;
  const char *chain;
};

enum { KEEPERS_SEARCH_LIMIT_NS = 800000000 };

/* At exit the locals are gone, so an answer counts only if its site holds more than at the last. */
void keepers_save_answer(const struct keeper_answer *answer, bool at_exit);
void keepers_end_search(int64_t cost_ns);
bool keepers_may_search_at_exit(void);
/* The most time that a search for this site may take. Beyond the budget, that is 0 if the site has
 * an answer. */
int64_t keepers_grant_search(uint64_t site);

void keepers_save_garbage(const struct garbage_count *count, const char *cycle, bool at_exit);
void keepers_end_count(int64_t cost_ns);
/* Whether the last count found much, and none of that has been freed. */
bool keepers_garbage_remains(void);
