/* How the engine's Python scripts get its functions, through ctypes. It is not a public API. */
#include "common/hook.h"
#include "engines/torch/watch/torch.h"

HOOK void *memspy_python_torch(void);

void *memspy_python_torch(void) { return torch_python_functions(); }
