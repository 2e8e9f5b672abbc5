cli_sources += files(
  'dry_run.c',
  'emulation.c',
  'progress.c',
)
