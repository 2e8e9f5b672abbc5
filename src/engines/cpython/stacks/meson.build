record_sources += files(
  'record.c',
  'record_names.c',
)
