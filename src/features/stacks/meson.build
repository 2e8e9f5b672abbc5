record_sources += files(
  'record.c',
  'record_modules.c',
)
report_sources += files(
  'analyse.c',
  'analyse_names.c',
  'analyse_runtimes.c',
  'fields.c',
  'model.c',
  'read.c',
  'section.c',
  'text.c',
)
html_sources += files(
  'page.js',
)
