/* Searches forwards from the program's variables for the blocks of the sites that grow. */
#pragma once

#include <stdbool.h>

/* With the graph open. It saves what it finds. */
void search_for_keepers(bool at_exit);
