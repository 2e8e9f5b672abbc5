report_sources += files('engines.c')

subdir('cpython')
subdir('llama')
subdir('onnxruntime')
subdir('torch')
