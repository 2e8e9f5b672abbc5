cli_sources = files('main.c')
subdir('common')
subdir('load')
subdir('symbols')
subdir('show')
subdir('watch')
subdir('run')
subdir('dry_run')
subdir('dry_run/confine')
subdir('report')
subdir('diff')
subdir('check')
subdir('fit')
subdir('top')
subdir('export')
subdir('name_frames')

cli_dependencies = [
  dependency('jansson'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('ncursesw'),
  dependency('zlib'),
  cc.find_library('iberty', has_headers: 'libiberty/demangle.h'), # for its demanglers
  cc.find_library('m'),
]

libdir_from_bindir = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libdir'),
  check: true,
).stdout().strip()
bindir_from_libdir = run_command(
  'realpath',
  '--canonicalize-missing',
  '--no-symlinks',
  '--relative-to=' + get_option('prefix') / get_option('libdir'),
  get_option('prefix') / get_option('bindir'),
  check: true,
).stdout().strip()
configure_file(
  output: 'bindir.h',
  configuration: {'MEMSPY_BINDIR_FROM_LIBDIR': '"@0@"'.format(bindir_from_libdir)},
)
cli_args = [
  # A capture or a JSON report may hold any number: sums must wrap, not be undefined.
  '-fwrapv',
  '-DMEMSPY_VERSION="@0@"'.format(meson.project_version()),
  '-DMEMSPY_LIBDIR_FROM_BINDIR="@0@"'.format(libdir_from_bindir),
]
