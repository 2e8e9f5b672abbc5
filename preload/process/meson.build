preload_sources += files(
  'children.c',
  'exit_report.c',
  'fork.c',
  'jump.c',
  'process.c',
  'sandbox.c',
  'sanitizer.c',
  'self_report.c',
  'shutdown.c',
  'threads.c',
  'wait.c',
)
