/* Each device has one context, and each thread a current one. */
#pragma once

/* The device of the thread's context, or -1 if it has none. */
int contexts_current(void);
/* As the runtime does before most calls: gives the thread the first device's context, unless it has
 * one. Returns its device, or -1 if none is visible. */
int contexts_enter(void);
