/* How the engine's Python script gets its functions, through ctypes. It is not a public API. */
#include "common/hook.h"
#include "engines/onnxruntime/watch/onnxruntime.h"

HOOK void *memspy_python_onnxruntime(void);

void *memspy_python_onnxruntime(void) { return ort_python_functions(); }
