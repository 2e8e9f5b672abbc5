/* A route's pattern is the program's own text, but it may have put a secret into it: a webhook's
 * only guard is often a token in its path. */
#pragma once

/* Replaces with "***" each token of a well-known kind, and the value of each variable of the
 * environment that is named like a secret. Call it with the GIL, under which Python changes those.
 */
void patterns_mask(char *pattern);
