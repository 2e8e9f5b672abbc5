preload_sources += files(
  'allocators.c',
  'api.c',
  'api_totals.c',
  'arena.c',
  'attach.c',
  'methods.c',
  'nodes.c',
  'runs.c',
  'scripts.c',
)
python_scripts += files('_memspy_for_onnxruntime.py')
