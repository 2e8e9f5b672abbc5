cli_sources += files(
  'choices.c',
  'cli.c',
  'output.c',
  'proc.c',
  'scratch.c',
)
