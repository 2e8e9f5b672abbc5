#include "guest/local.h"

/* On other processors, dlopen may refuse thread-local data with so large an alignment. */
#ifdef __x86_64__
THREAD_LOCAL _Alignas(64) struct local local;
#else
THREAD_LOCAL struct local local;
#endif
