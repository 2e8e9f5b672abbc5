record_sources += files(
  'record.c',
  'record_tally.c',
)
report_sources += files('analyse.c', 'text.c')
