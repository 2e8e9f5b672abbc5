project(
  'memspy',
  'c',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'buildtype=debugoptimized', 'warning_level=2'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments('-Wshadow', '-Wmissing-prototypes', '-Wvla', '-Wno-missing-field-initializers'),
  language: 'c',
)
invariants = get_option('invariants')
is_checked_build = get_option('buildtype') == 'debug' or get_option('b_sanitize') != 'none'
if invariants.enabled() or (invariants.auto() and is_checked_build)
  add_project_arguments('-DMEMSPY_INVARIANTS', language: 'c')
endif
# Whatever links the recorder gets a private copy of libgcc's unwinder: see src/guest/proc/unwind.c.
add_project_link_arguments('-static-libgcc', language: 'c')
includes = include_directories('include', 'src')

# meson-python unpacks the data folder at the top of the environment, beside bin, and has no other
# way to put a file there. So a wheel gets the layout of any other install.
wheel = get_option('wheel')
library_dir = wheel ? get_option('datadir') / 'lib' : get_option('libdir')

subdir('src')
subdir('preload')
subdir('src/cli')

report_library = static_library(
  'report',
  report_sources,
  include_directories: includes,
  # A damaged capture may hold any number: sums must wrap, not be undefined.
  c_args: guest_args + ['-fwrapv'],
  gnu_symbol_visibility: 'hidden',
)
record_library = static_library(
  'record',
  record_sources,
  include_directories: includes,
  c_args: guest_args,
  gnu_symbol_visibility: 'hidden',
)

if not get_option('unit_only')
  # Each keeps pages of the library out of the watched program's RSS.
  footprint_args = []
  if cc.get_linker_id() == 'ld.bfd'
    footprint_args += '-Wl,-T,' + meson.current_source_dir() / 'preload/layout.ld'
  endif
  if cc.has_header_symbol('elf.h', 'DT_RELR') # from glibc 2.36, whose loader reads them
    footprint_args += cc.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')
  endif
  # Both are declared here so that they land side by side at the top of the build folder.
  libmemspy = shared_library(
    'memspy',
    preload_sources,
    include_directories: [includes, include_directories('preload')],
    c_args: guest_args + [
      '-DMEMSPY_BUILDING_LIBRARY',
      '-fno-builtin-malloc',
      '-fno-builtin-free',
      # A hook that calls another must reach an allocator ahead of us; clang would inline ours.
      '-fsemantic-interposition',
    ],
    gnu_symbol_visibility: 'hidden',
    link_with: [record_library, report_library],
    link_args: [
      '-Wl,--version-script=' + meson.current_source_dir() / 'preload/exports.map',
      # Lazy binding would run the loader inside a hook, on the program's stack.
      '-Wl,-z,now',
      # Exit handlers and thread destructors point into the library.
      '-Wl,-z,nodelete',
    ] + footprint_args,
    link_depends: ['preload/exports.map', 'preload/layout.ld'],
    install: true,
    install_dir: library_dir,
  )
  # It takes the driver's name only inside a dry run. ldconfig passes over a file without "lib".
  device_library = shared_module(
    'memspy-device',
    device_sources,
    name_prefix: '',
    include_directories: includes,
    c_args: device_args,
    gnu_symbol_visibility: 'hidden',
    link_args: ['-Wl,-soname,libcuda.so.1', '-Wl,-z,nodelete', '-Wl,-z,now'],
    install: true,
    install_dir: library_dir,
  )
  memspy = executable(
    'memspy',
    cli_sources,
    include_directories: includes,
    c_args: cli_args,
    dependencies: cli_dependencies,
    link_with: report_library,
    install: true,
  )

  if wheel
    subdir('wheel')
  else
    subdir('tests/frameworks')
    install_man('docs/reference/memspy.1')
    install_headers('include/memspy.h')
    import('pkgconfig').generate(
      name: 'memspy',
      description: 'Tags and queries for the memspy memory profiler; there is nothing to link',
      variables: ['preload=${prefix}/' + get_option('libdir') / 'libmemspy.so'],
      subdirs: '.',
    )
  endif
endif

if not meson.is_cross_build() # its program runs on the build machine
  subdir('scripts')
endif

cmocka = dependency('cmocka', required: get_option('tests'))
if cmocka.found()
  subdir('tests/unit')
  subdir('tests/e2e/features/cuda')
endif
if get_option('fuzzers')
  subdir('tests/fuzz')
endif
