preload_sources += files(
  'dynamic.c',
  'environment.c',
  'objects.c',
  'own_stack.c',
  'patch.c',
  'symbols.c',
)
