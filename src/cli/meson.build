cli_sources = files(
  'child.c',
  'cli.c',
  'home.c',
  'load.c',
  'main.c',
  'output.c',
  'report.c',
  'run.c',
  'show.c',
  'watchable.c',
)
cli_dependencies = []

libdir_from_bindir = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
cli_args = [
  '-DMEMSPY_VERSION="@0@"'.format(meson.project_version()),
  '-DMEMSPY_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
]
