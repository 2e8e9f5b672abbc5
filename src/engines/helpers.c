/* The processes that engines start for their own chores, by a part of their command. None of them
 * does the user's work, however large it is. */
#include "features/job/analyse.h"

const char *const engine_helpers[] = {"multiprocessing.resource_tracker", /* CPython */
                                      "/_inductor/compile_worker/",       /* PyTorch */
                                      NULL};
