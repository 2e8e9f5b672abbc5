/* What the report knows of an engine: a framework, a runtime or an interpreter. Features ask all
 * engines, and name none. A member may be NULL. */
#pragma once

#include "report/model/analysis.h"
#include "report/model/place.h"

/* Gives a purpose to the native stacks that pass through `function`, an fnmatch pattern. */
struct stack_rule {
  const char *function;
  /* If it is set, it must match a frame further in: the functions that load a model also allocate
   * its vocabulary and much else. */
  const char *through;
  const char *purpose;
  uint32_t role; /* of those blocks: an enum role, of which 0 is none in particular */
};

/* One stack of an interpreter. */
struct engine_stack {
  struct report_place *frames; /* innermost first; at least one */
  size_t frame_count;
  size_t own;                  /* the index of the user's own frame */
  struct report_source source; /* of that frame */
  bool truncated;              /* the outermost frames are missing */
};

struct report_engine {
  const char *attached; /* how its entry among a process's `attached` begins */
  /* Its own analysis, keys and text. They come after those of all features. */
  const struct report_section *section;

  const char *const *allocators;        /* patterns of functions that only pass a request on */
  const struct stack_rule *stack_rules; /* each of the two lists ends with a NULL */
  /* Draws its conclusions from the ops' stacks, once the command line has named their frames. */
  void (*explain_stacks)(struct arena *arena, struct report_process *process);

  /* Gives the interpreter's stack of a site, or false if the site has none. */
  bool (*find_stack)(const struct analysis *analysis, uint64_t site, struct engine_stack *stack);
  /* One name for all native code of `module`, if that is the interpreter; otherwise NULL. */
  const char *(*name_module)(const struct report_process *process, const char *module);

  /* Its own package, whose lines say less than its layers' and operators' names do. */
  const char *package;
  /* Whether it wrote this source file itself, so that its lines are not the user's. */
  bool (*has_generated)(const char *path);

  /* The part of one of its own tags that is worth showing; any other `name` as it is. */
  const char *(*shorten_tag)(const char *name);
  /* Whether the kernel may be one of its own, whose shape the user does not choose. */
  bool (*has_tuned)(const struct report_process *process, const char *kernel);
  /* Before the verdict on leaks, takes growth that is known to be bounded out of the history. */
  void (*set_growth_aside)(const struct analysis *analysis);
  /* After it and before its advice, says which of the process's leaks are its caches or graphs. */
  void (*explain_leaks)(const struct analysis *analysis);
  /* What to do when a process that runs it keeps many segments of shared memory. */
  const char *segments_remedy;
  /* And when its forks copy the pages that they inherited. */
  const char *copies_remedy;
  /* Parts of the commands of processes that it starts for its own chores. It ends with NULL. */
  const char *const *helper_commands;
};

/* engines/engines.c defines it. It ends with NULL. */
extern const struct report_engine *const engines[];

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument */
#define ENGINES_EACH(engine) \
  for (const struct report_engine *const *next = engines, *engine; (engine = *next++);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether the engine's hooks were at work in the process. */
bool engine_ran(const struct report_engine *engine, const struct report_process *process);
