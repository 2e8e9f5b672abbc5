record_sources += files('record.c')
report_sources += files(
  'analyse_advice.c',
  'analyse_cgroup.c',
  'analyse_main.c',
  'analyse_rows.c',
  'analyse_ties.c',
  'fields.c',
  'model.c',
  'read.c',
  'section.c',
  'text.c',
  'text_table.c',
)
html_sources += files('page.js')
