# The emulated GPU, which `memspy dry-run` preloads after libmemspy.so.
device_sources = files(
  '../loader/dynamic.c',
  '../loader/objects.c',
  '../loader/patch.c',
  'api.c',
  'books.c',
  'contexts.c',
  'cublas.c',
  'cudnn.c',
  'spec/gpus.c',
  'kernels.c',
  'machine.c',
  'memory.c',
  'memory_mapped.c',
  'memory_runtime.c',
  'nccl.c',
  'nvml.c',
  'properties.c',
  'ranges.c',
  'streams.c',
  'unknown.c',
  'unknown_imports.c',
)
device_args = [
  '-Wno-unused-parameter', # CUDA dictates them
  '-fsemantic-interposition', # the runtime's calls of the driver must pass memspy's hooks
]
