report_sources += files(
  'text.c',
  'text_holders.c',
  'text_page.c',
  'text_roles.c',
  'text_spaces.c',
  'text_table.c',
)
html_sources += files('page.js')
