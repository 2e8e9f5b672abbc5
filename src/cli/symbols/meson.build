cli_sources += files(
  'binary.c',
  'demangle.c',
  'functions.c',
  'runtimes.c',
  'signature.c',
  'symbolise.c',
)
