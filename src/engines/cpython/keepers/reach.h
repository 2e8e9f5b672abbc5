/* Walks from the roots that it is given, and counts each suspect's block for the first way to it.
 */
#pragma once

#include "engines/cpython/keepers/walk/graph.h"

/* Begins a walk in an empty graph. */
void reach_begin(void);

/* Gives an address a node that nothing is reached through, unless it has one. Returns the node's
 * id, or 0 without room. */
uint32_t reach_hold(uintptr_t address, enum label label, const void *name);
/* The edges that are followed next start at node `id`, or with 0 at none. */
void reach_from(uint32_t id);
void reach_follow(struct edge edge);

/* `open` follows the edges of some variables. What they hold, and its attributes, keep those short
 * names, as in module.Class.registry, however the walk comes to them later. This does not walk any
 * further. */
void reach_name_first(void (*open)(void));

/* Walks on from the edges that were followed, except through large structures that show no sign of
 * a suspect. */
void reach_likely(void);
/* Walks through those too, until the growth is explained. */
void reach_rest(void);
/* Walks through the native blocks behind the objects that were reached, or only behind those
 * in a container that leads to a suspect. */
void reach_by_guessing(bool only_promising);
