preload_sources += files(
  'classes.c',
  'dynamic.c',
  'environment.c',
  'objects.c',
  'own_stack.c',
  'patch.c',
  'symbols.c',
)
