preload_sources += files(
  'api.c',
  'calls.c',
  'check.c',
  'frames.c',
  'interpreter.c',
  'layouts.c',
  'objects.c',
  'sleepers.c',
  'stacks.c',
)
