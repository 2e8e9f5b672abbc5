cli_sources += files(
  'diff.c',
  'failures.c',
  'line_pairs.c',
  'lines.c',
  'pairs.c',
  'roles.c',
)
