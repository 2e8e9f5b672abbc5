report_sources += files(
  'analyse.c',
)
