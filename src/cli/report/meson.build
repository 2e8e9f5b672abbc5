cli_sources += files(
  'report.c', 'target.c',
)
