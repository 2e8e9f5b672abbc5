preload_sources += files('native_engines.c')
report_sources += files('engines.c')

subdir('cpython')
subdir('llama')
subdir('onnxruntime')
subdir('torch')
