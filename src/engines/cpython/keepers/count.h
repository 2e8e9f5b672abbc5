/* Counts the garbage that waits for the cycle collector, by space and by line. */
#pragma once

#include <stdbool.h>

/* With the graph open. It saves what it finds. */
void count_garbage(bool at_exit);
