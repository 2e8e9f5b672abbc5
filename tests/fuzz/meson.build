# The command line's code as an archive, from which a target takes only what it calls.
fuzz_cli = static_library(
  'fuzz_cli',
  cli_sources,
  include_directories: includes,
  c_args: cli_args,
  dependencies: cli_dependencies,
)

foreach target : ['capture', 'options', 'saved']
  executable(
    'fuzz_' + target,
    ['fuzz_' + target + '.c', 'fuzz.c'],
    include_directories: includes,
    dependencies: cli_dependencies + dependency('jansson'),
    link_with: [fuzz_cli, report_library],
    link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=arena_alloc,--wrap=arena_extend'],
  )
endforeach
