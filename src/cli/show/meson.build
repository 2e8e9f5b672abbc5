cli_sources += files(
  'regrouped.c',
  'html.c',
  'ranks.c',
  'rows.c',
  'show.c',
  'since.c',
  'views.c',
)

# Turns its input into the bytes of a C array, for html.c to include.
embed = ['sh', '-c', 'cat "$@" | od -An -v -tu1 | sed "s/[0-9][0-9]*/&,/g"', 'embed', '@INPUT@']
# The others need text.js as they load. page.js runs at once, and needs them all.
page_scripts = [
  files('html/text.js', 'html/flame.js', 'html/table.js', 'html/tables.js'),
  html_sources,
  files('html/page.js'),
]
script = custom_target(input: page_scripts, output: 'script.js', command: ['cat', '@INPUT@'], capture: true)
cli_sources += [
  custom_target(input: script, output: 'script.inc', command: embed, capture: true),
  custom_target(input: 'html/style.css', output: 'style.inc', command: embed, capture: true),
]
