/* Which system calls stop for the tracer, and what it does at each. The kernel's filter is built
 * from the same tables, so the two cannot disagree. */
#pragma once

#include "cli/dry_run/confine/call.h"

/* The position of an argument, such that 0 stands for none. */
#define ARG(index) ((index) + 1)

struct rule {
  long number;
  void (*handle)(struct call *call, const struct rule *rule);
  /* The descriptor and the path that name a file, and those of a second one. */
  uint8_t fd, path, fd2, path2;
  uint8_t flags;
  bool stays_at_link; /* if the path ends in one */
  /* The call stops only if the lower half of this argument has one of these bits, or for
   * `unless`, none of them. */
  uint8_t only_if, unless;
  uint32_t bits;
};

static inline uint64_t rule_argument(const struct call *call, uint8_t position) {
  return position ? call->asked.args[position - 1] : 0;
}

/* Each ends with a rule that has no handler. */
extern const struct rule file_rules[], descriptor_rules[], network_rules[], signal_rules[];

/* The event's message at a call of another architecture, whose numbers mean other things. */
enum { RULES_FOREIGN = 1 };

const struct rule *rules_find(long number);
/* Installs the filter on this thread and all that it starts. Sets errno on failure. */
bool rules_enforce(void);
