preload_sources += files('native_engines.c', 'script_functions.c')
report_sources += files('engines.c')

subdir('cpython')
subdir('jax')
subdir('llama')
subdir('onnxruntime')
subdir('servers')
subdir('torch')
