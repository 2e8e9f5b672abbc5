/* Lets one test program hold several scenarios: `program NAME` runs SCENARIO(NAME) { ... }.
 * It supplies main and allocates nothing, so every figure in a report is the scenario's. */
#ifndef TESTS_SCENARIO_H
#define TESTS_SCENARIO_H

#include <string.h>

#include "check.h"

struct scenario {
  const char *name;
  void (*run)(void);
  const struct scenario *next;
};

static const struct scenario *scenarios;
static char **scenario_argv;

#define SCENARIO(name)                                             \
  static void scenario_##name(void);                               \
  __attribute__((constructor)) static void register_##name(void) { \
    static struct scenario self = {#name, scenario_##name, NULL};  \
    self.next = scenarios;                                         \
    scenarios = &self;                                             \
  }                                                                \
  static void scenario_##name(void)

int main(int argc, char **argv) {
  CHECK(argc > 1);
  scenario_argv = argv;
  const struct scenario *scenario = scenarios;
  while (scenario && strcmp(scenario->name, argv[1]) != 0) scenario = scenario->next;
  CHECK(scenario);
  scenario->run();
  return 0;
}

#endif
