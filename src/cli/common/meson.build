cli_sources += files(
  'choices.c',
  'cli.c',
  'command.c',
  'filter.c',
  'gpu_choice.c',
  'output.c',
  'proc.c',
  'scratch.c',
)
