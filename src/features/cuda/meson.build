record_sources += files(
  'record.c',
  'record_devices.c',
  'record_kernels.c',
  'record_memory.c',
  'record_refusals.c',
)
report_sources += files(
  'analyse.c',
  'fields.c',
  'model_labels.c',
  'read.c',
  'section.c',
  'text.c',
)
html_sources += files(
  'page.js',
)
