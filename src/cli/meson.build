cli_sources = files(
  'binary.c',
  'budgets.c',
  'check.c',
  'child.c',
  'choices.c',
  'cli.c',
  'demangle.c',
  'diff.c',
  'export.c',
  'export_folded.c',
  'export_pprof.c',
  'export_profile.c',
  'export_prometheus.c',
  'export_trace.c',
  'functions.c',
  'home.c',
  'html.c',
  'load.c',
  'main.c',
  'measure.c',
  'output.c',
  'ranks.c',
  'report.c',
  'rows.c',
  'run.c',
  'runs.c',
  'runtimes.c',
  'saved.c',
  'saved_cuda.c',
  'saved_fields.c',
  'saved_resident.c',
  'saved_stacks.c',
  'saved_tensors.c',
  'saved_time.c',
  'selection.c',
  'show.c',
  'symbolise.c',
  'top.c',
  'top_find.c',
  'top_frame.c',
  'verdict.c',
  'views.c',
  'watchable.c',
)
cli_dependencies = [
  dependency('jansson'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('ncursesw'),
  dependency('zlib'),
  cc.find_library('stdc++'), # for its demangler
]

# Each becomes the bytes of a C array, for html.c to include.
html_embed = generator(
  find_program('sh'),
  arguments: ['-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'],
  output: '@PLAINNAME@.inc',
  capture: true,
)
cli_sources += html_embed.process(
  'html/flame.js',
  'html/page.js',
  'html/resident.js',
  'html/style.css',
  'html/table.js',
  'html/tables.js',
  'html/text.js',
  'html/timeline.js',
)

libdir_from_bindir = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
cli_args = [
  # A capture or a JSON report may hold any number: sums must wrap, not be undefined.
  '-fwrapv',
  '-DMEMSPY_VERSION="@0@"'.format(meson.project_version()),
  '-DMEMSPY_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
]
