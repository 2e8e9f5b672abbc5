cli_sources += files(
  'jobs.c',
  'json.c',
  'json_fields.c',
  'load.c',
  'own.c',
  'packs.c',
  'runs.c',
  'selection.c',
)
