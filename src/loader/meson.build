preload_sources += files(
  'dynamic.c',
  'environment.c',
  'own_stack.c',
  'symbols.c',
)
