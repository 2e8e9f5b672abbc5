cli_sources += files(
  'choices.c',
  'cli.c',
  'command.c',
  'filter.c',
  'output.c',
  'proc.c',
  'scratch.c',
)
