preload_sources += files(
  'apart.c',
  'arrays.c',
  'code.c',
  'dlsym.c',
  'driver.c',
  'emulated.c',
  'hooks.c',
  'launch.c',
  'lookup.c',
  'memory.c',
  'runtime.c',
  'targets.c',
)
