preload_sources += files(
  'check.c',
  'frames.c',
  'interpreter.c',
  'objects.c',
  'sleepers.c',
  'stacks.c',
  'type_cache.c',
)
