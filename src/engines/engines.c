/* The engines that the report knows. A new one needs its own folder, and a line here. */
#include "report/model/engine.h"

extern const struct report_engine cpython_engine, jax_engine, llama_engine, onnxruntime_engine,
    torch_engine;

const struct report_engine *const engines[] = {&cpython_engine,     &jax_engine,   &llama_engine,
                                               &onnxruntime_engine, &torch_engine, NULL};
