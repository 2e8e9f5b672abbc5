record_sources += files(
  'record.c',
  'record_looks.c',
  'record_reads.c',
  'record_steps.c',
  'record_waiting.c',
)
report_sources += files(
  'analyse.c',
  'analyse_largest.c',
  'analyse_round.c',
  'analyse_steps.c',
  'fields.c',
  'model.c',
  'model_replay.c',
  'read.c',
  'section.c',
  'text.c',
)
html_sources += files('page.js')
