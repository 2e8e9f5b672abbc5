/* The engines whose Python scripts call functions in C. */
#include "engines/cpython/api/scripts.h"

extern const struct script_functions jax_functions, servers_functions;

const struct script_functions *const script_functions[] = {&jax_functions, &servers_functions,
                                                           NULL};
