/* Decides when the program's variables are worth a look, which names the blocks in the log. Call
 * these inside a guard, with no lock held. */
#pragma once

#include "features/log/format.h"

/* What an interpreter does for the log. Absent from a program that links the recorder alone. */
extern const struct lifetimes_host {
  void (*look_soon)(void); /* at the program's variables, for lifetimes_set_variable */
  bool (*is_looking_soon)(void);
} lifetimes_host __attribute__((weak));

void lifetimes_end_look(int64_t cost_ns);

/* A block was born, which brought its space to `level_bytes`. */
void life_looks_see_birth(const struct capture_lifetime *life, bool is_watched);
void life_looks_see_tick(void);
/* A round begins. This one may be called under a lock. */
void life_looks_see_round(void);
void life_looks_restart(void);
