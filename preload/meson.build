preload_sources += files(
  'startup.c',
)

subdir('heap')
subdir('symbols')
subdir('process')
subdir('openmp')
subdir('arrow')
subdir('python')
subdir('torch')
subdir('loader')
subdir('onnxruntime')
subdir('nvtx')
subdir('cuda')
subdir('api')
