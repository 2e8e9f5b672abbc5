record_sources += files(
  'record.c',
  'record_steps.c',
)
report_sources += files(
  '../../device/spec/gpus.c',
  'analyse.c',
  'analyse_verdict.c',
  'fields.c',
  'model.c',
  'read.c',
  'section.c',
  'text.c',
)
html_sources += files('page.js')
