/* The sites that grow, how much of each a search has reached, and the verdict on who keeps it. */
#pragma once

#include "engines/cpython/keepers/walk/graph.h"

struct suspect;

/* How much of the program a search has looked at, to its end and with all native blocks behind. */
enum coverage { SAW_SOME, SAW_VARIABLES, SAW_ALL };

/* Lists the suspects, which the other functions need. Returns false without memory. */
bool suspects_open(void);
/* Saves the answers. */
void suspects_close(bool at_exit);

/* 0 if they are not worth a search now. */
int64_t suspects_time_deserved(void);

/* NULL if the site is not a suspect. */
struct suspect *suspects_find(uint64_t site);
/* `owned` is the NODE_OWNED of one of the suspect's blocks. */
void suspects_count_reached(struct suspect *suspect, struct node *owned, bool is_guessed);
void suspects_count_garbage(uint64_t site, int64_t bytes);
void suspects_forget_reached(void);
/* Whether what has been counted accounts for nearly all of the growth. */
bool suspects_are_explained(void);

/* These come after a search, in this order. */
void suspects_find_chains(void);
void suspects_judge(enum coverage coverage, bool at_exit);
/* Whether much of the growth has a chain that takes many steps to come to its keeper. */
bool suspects_have_long_ways(void);
/* A window of the latest items may be met before the list of them all, and leave it the rest.
 * Returns the container of the largest suspect that this may have happened to, or 0. */
uintptr_t suspects_find_rival(void);
